"""Affine codes: ``value = (code - zero_point) * scale``, as in ONNX, LiteRT and Arm NN.

Below each public function is one that validates its arguments into a Request. `@entry` turns that
into a function which also runs the request, and returns its results.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_codes, as_data, is_untyped
from .._inputs.missing import apply_decoder_mask, apply_encoder_mask
from .._inputs.operands import DECODING, ENCODING, AffineArguments, Operands, as_ranges, values_side
from .._inputs.options import (
    PerAxis,
    TypeLike,
    as_axes,
    as_block_sizes,
    as_encoding,
    as_flag,
    as_type,
    result_type,
)
from .._inputs.shapes import blocks_along
from .._inputs.tensors import torch_type_name
from .._model.messages import shown
from .._model.operation import OUTPUT_AFFINE, SOURCE, TARGET, Form, Kind, Operand, Operation, Side
from .._model.request import Request
from .._model.types import (
    CODES,
    DECODABLE,
    DECODED,
    E8M0,
    FLOAT32,
    FLOAT64,
    SCALES,
    Array,
    Data,
    ElementType,
    element_type,
    working_type,
)
from .._run.entry import entry

AS_CODES = "convert it to the type that it was quantized to"
_REENCODING = AffineArguments(OUTPUT_AFFINE, ("new_scale", "new_zero_point"))


class AffineCodes(NamedTuple):
    """What `quantize_dynamic` returns, in the order that `dequantize` takes.

    >>> ann.quantize_dynamic([0, 510], "uint8").scale
    array(2., dtype=float32)
    """

    codes: Array
    scale: Array
    zero_point: Array


class AffineParams(NamedTuple):
    """What `affine_params` returns, in the order that `quantize` takes.

    >>> ann.affine_params([-1, 1], "int8", symmetric=True).zero_point
    array(0, dtype=int8)
    """

    scale: Array
    zero_point: Array


def quantize(
    x: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    dtype: TypeLike = None,
    *,
    axis: PerAxis = None,
    block_size: PerAxis = None,
    rounding: str = "half_even",
    limits: tuple[int, int] | None = None,
    nan: float | None = None,
    add_offset: ArrayLike | None = None,
    fill_value: ArrayLike | None = None,
    valid_range: ArrayLike | None = None,
    out: Out = None,
) -> Array:
    """``clamp(round((x - add_offset) / scale) + zero_point, limits)``, as codes of type `dtype`.

    `scale`, `zero_point` and `add_offset` are single values, or have the data's rank with length 1
    where they are shared. With `axis` they may be a vector along it; with `block_size` too, they
    have one value for each block of that axis. Tuples for those two give tiles. `rounding` is
    "half_even", "half_away" or "floor". The arithmetic is float64 if float32 cannot hold every
    value of the data's type, or if `dequantize` would decode in float64.

    A value beyond the codes saturates. With `add_offset` or `valid_range`, which mark stored data,
    it raises ValueError instead, unless `limits` is given.

    A NaN raises ValueError, unless the type has NaN or one of two options names a code for it.
    `nan` only replaces it. `fill_value` reserves the code, so that `dequantize` can restore it.
    If it lists several codes, all are reserved, and NaN gets the first.

    >>> ann.quantize([-1.0, 0.25, 0.75, 100.0], 0.5, 1, "int8")
    array([ -1,   1,   3, 127], dtype=int8)
    >>> ann.quantize([[2, 4], [6, 8]], [1, 2], dtype="uint8", axis=0)
    array([[2, 4],
           [3, 4]], dtype=uint8)
    >>> ann.quantize([280.5, np.nan], 0.01, dtype="int16", add_offset=273.15, fill_value=-32768)
    array([   735, -32768], dtype=int16)
    """
    data = x if type(x) is ndarray else as_data(x, "x")
    return _quantize(
        data,
        scale,
        zero_point,
        dtype,
        axis,
        block_size,
        rounding,
        limits,
        nan,
        add_offset,
        fill_value,
        valid_range,
        out,
    )


@entry(
    ndarray,
    x=SOURCE,
    scale=Operand.OUTPUT_SCALE,
    zero_point=Operand.OUTPUT_OFFSET,
    add_offset=Operand.OUTPUT_ADD_OFFSET,
    out=TARGET,
)
def _quantize(
    x: Data,
    scale: object,
    zero_point: object,
    dtype: object,
    axis: object,
    block_size: object,
    rounding: object,
    limits: object,
    nan: object,
    add_offset: object,
    fill_value: object,
    valid_range: object,
    out: object,
) -> Request[Data]:
    if dtype is None and (
        isinstance(zero_point, str | type | np.dtype) or torch_type_name(zero_point)
    ):
        raise TypeError(
            f"zero_point is {shown(zero_point)}; dtype comes after it, so pass dtype= by name"
        )
    operands = Operands(x.shape, x, out)
    element = result_type(dtype, operands.out, DECODABLE, None)
    output = operands.add_affine(ENCODING, element, scale, zero_point, axis, block_size, add_offset)
    encoding = as_encoding(element, rounding, limits, nan)
    if add_offset is not None or fill_value is not None or valid_range is not None:
        has_add_offset = add_offset is not None
        output, encoding = apply_encoder_mask(
            output, encoding, fill_value, valid_range, has_add_offset
        )
    working = working_type(x.dtype)
    if working is FLOAT32:  # the decoder must see the parameters that the encoder used
        parameters = {Operand.OUTPUT_SCALE: scale, Operand.OUTPUT_ADD_OFFSET: add_offset}
        working = _get_decoding_type(operands, element, parameters)
    return operands.request(Operation(Kind.MAP, values_side(x), output, encoding, working=working))


def dequantize(
    codes: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    *,
    axis: PerAxis = None,
    block_size: PerAxis = None,
    dtype: TypeLike = None,
    add_offset: ArrayLike | None = None,
    fill_value: ArrayLike | None = None,
    valid_range: ArrayLike | None = None,
    out: Out = None,
) -> Array:
    """``(codes - zero_point) * scale + add_offset``, and NaN for missing data.

    A code is missing if it is `fill_value`, or one of them, or outside the pair `valid_range`. The
    other parameters take the same forms as in `quantize`.

    Without `add_offset`, the arithmetic and the result are float32, but float64 for 32-bit codes
    unless `scale` is NumPy float32. With it they are float64, unless it and `scale` are both NumPy
    float32 and the codes have at most 16 bits, as in xarray. `dtype` or `out` chooses another
    result; a float64 one makes the arithmetic float64 too.

    >>> ann.dequantize(np.array([0, 128, 255], np.uint8), 0.5, 128)
    array([-64. ,   0. ,  63.5], dtype=float32)
    >>> ann.dequantize(np.int16([735, -32768]), 0.01, add_offset=273.15, fill_value=-32768)
    array([280.5,   nan])
    """
    data = codes if type(codes) is ndarray else as_codes(codes, "codes", zero_point, fill_value)
    return _dequantize(
        data, scale, zero_point, axis, block_size, dtype, add_offset, fill_value, valid_range, out
    )


def decoding(operands: Operands, source: Side, dtype: object, usual: ElementType) -> Request[Data]:
    """Codes to floats. The work and the result are `usual`, but a float64 result widens both."""
    result = result_type(dtype, operands.out, DECODED, usual)
    working = FLOAT64 if result is FLOAT64 else usual
    return operands.request(Operation(Kind.MAP, source, Side(result), working=working))


def _get_decoding_type(
    operands: Operands, element: ElementType, parameters: dict[Operand, object]
) -> ElementType:
    """The working type of `dequantize`. `parameters` has the scale and then the add_offset."""
    scale_type, offset_type = (operands.get_parameter_type(*each) for each in parameters.items())
    _, add_offset = parameters.values()
    if add_offset is None:
        return FLOAT32 if element.size <= 2 or scale_type is FLOAT32 else FLOAT64
    return FLOAT32 if element.size <= 2 and scale_type is offset_type is FLOAT32 else FLOAT64


@entry(
    ndarray,
    codes=SOURCE,
    scale=Operand.INPUT_SCALE,
    zero_point=Operand.INPUT_OFFSET,
    add_offset=Operand.INPUT_ADD_OFFSET,
    out=TARGET,
)
def _dequantize(
    codes: Data,
    scale: object,
    zero_point: object,
    axis: object,
    block_size: object,
    dtype: object,
    add_offset: object,
    fill_value: object,
    valid_range: object,
    out: object,
) -> Request[Data]:
    operands = Operands(codes.shape, codes, out)
    element = DECODABLE.require(codes.dtype, "codes", AS_CODES)
    source = operands.add_affine(DECODING, element, scale, zero_point, axis, block_size, add_offset)
    if fill_value is not None or valid_range is not None:
        source = apply_decoder_mask(source, fill_value, valid_range)
    parameters = {Operand.INPUT_SCALE: scale, Operand.INPUT_ADD_OFFSET: add_offset}
    return decoding(operands, source, dtype, _get_decoding_type(operands, element, parameters))


def requantize(
    codes: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    new_scale: ArrayLike,
    new_zero_point: ArrayLike = 0,
    dtype: TypeLike = None,
    *,
    rounding: str = "half_even",
    out: Out = None,
) -> Array:
    """`dequantize`, then `quantize`, in one pass. The type stays unless `dtype` or `out` differs.

    >>> ann.requantize(np.array([0, 128, 255], np.uint8), 0.5, 128, 1.0, 0, "int8")
    array([-64,   0,  64], dtype=int8)
    """
    if dtype is None and out is None and type(codes) is not ndarray and is_untyped(codes):
        raise TypeError("dtype is missing, and Python integers have no type to keep; pass dtype=")
    data = codes if type(codes) is ndarray else as_codes(codes, "codes", zero_point)
    return _requantize(data, scale, zero_point, new_scale, new_zero_point, dtype, rounding, out)


@entry(
    ndarray,
    codes=SOURCE,
    scale=Operand.INPUT_SCALE,
    zero_point=Operand.INPUT_OFFSET,
    new_scale=Operand.OUTPUT_SCALE,
    new_zero_point=Operand.OUTPUT_OFFSET,
    out=TARGET,
)
def _requantize(
    codes: Data,
    scale: object,
    zero_point: object,
    new_scale: object,
    new_zero_point: object,
    dtype: object,
    rounding: object,
    out: object,
) -> Request[Data]:
    operands = Operands(codes.shape, codes, out)
    old = DECODABLE.require(codes.dtype, "codes", AS_CODES)
    source = operands.add_affine(DECODING, old, scale, zero_point)
    new = result_type(dtype, operands.out, CODES, old if old in CODES.members else None)
    output = operands.add_affine(_REENCODING, new, new_scale, new_zero_point)
    return operands.request(Operation(Kind.MAP, source, output, as_encoding(new, rounding)))


def _is_symmetric(symmetric: object, element: ElementType) -> bool:
    if as_flag(symmetric, "symmetric") and element.lowest == 0:
        raise ValueError(
            f"symmetric is True, but {element} has no negative codes; use a signed dtype"
        )
    return bool(symmetric) or element.is_minifloat


def _as_scale_type(scale_dtype: object, element: ElementType) -> ElementType:
    scale_type = FLOAT32 if scale_dtype is None else as_type(scale_dtype, SCALES, "scale_dtype")
    if scale_type is E8M0 and not element.is_minifloat:
        raise ValueError(
            f"scale_dtype is {E8M0}, which is for float codes, but dtype is {element}; "
            "use float16, bfloat16 or float32"
        )
    return scale_type


def quantize_dynamic(
    x: ArrayLike,
    dtype: TypeLike = None,
    *,
    symmetric: bool = False,
    axis: PerAxis = None,
    block_size: PerAxis = None,
    scale_dtype: TypeLike = "float32",
    out: Out = None,
) -> AffineCodes:
    """Quantize with parameters that fit the data: `minmax`, `affine_params` and `quantize`.

    There is one pair of parameters for the array, for each index along `axis`, or for each block of
    `block_size` elements along it. Tuples for those two give tiles.

    `scale_dtype` is float32, float16 or bfloat16, and the codes are found with the scale as it is
    returned. A scale too large for float16 raises ValueError. With float codes it may be
    float8_e8m0fnu, which gives OCP's MX formats.

    >>> codes, scale, zero_point = ann.quantize_dynamic([[0, 51], [-127, 128]], "uint8", axis=0)
    >>> ann.dequantize(codes, scale, zero_point)
    array([[   0.,   51.],
           [-127.,  128.]], dtype=float32)
    """
    data = x if type(x) is ndarray else as_data(x, "x")
    return _quantize_dynamic(data, dtype, symmetric, axis, block_size, scale_dtype, out)


@entry(AffineCodes, x=SOURCE, out=TARGET)
def _quantize_dynamic(
    x: Data,
    dtype: object,
    symmetric: object,
    axis: object,
    block_size: object,
    scale_dtype: object,
    out: object,
) -> Request[Data]:
    operands = Operands(x.shape, x, out)
    element = result_type(dtype, operands.out, CODES, None)
    blocks = blocks_along(as_axes(axis, x.ndim), x.ndim, as_block_sizes(block_size, axis))
    output = Side(element, Form.AFFINE, blocks, scale_type=_as_scale_type(scale_dtype, element))
    is_symmetric = _is_symmetric(symmetric, element)
    working = working_type(x.dtype)
    return operands.request(
        Operation(Kind.DERIVE, values_side(x), output, symmetric=is_symmetric, working=working)
    )


def affine_params(ranges: ArrayLike, dtype: TypeLike, *, symmetric: bool = False) -> AffineParams:
    """The scale and zero point that spread each (min, max), widened to hold 0, over `dtype`.

    `symmetric` makes the zero point 0; float codes always are.

    >>> ann.affine_params([-10, 500], "uint8")
    AffineParams(scale=array(2., dtype=float32), zero_point=array(5, dtype=uint8))
    """
    return _affine_params(ranges, dtype, symmetric)


@entry(AffineParams, ranges=Operand.RANGES)
def _affine_params(ranges: object, dtype: object, symmetric: object) -> Request[Data]:
    element = result_type(dtype, None, CODES, None)
    values = as_ranges(ranges)
    items = values.shape[:-1]
    output = Side(element, Form.AFFINE, (1,) * len(items))
    input_side = Side(element_type(values.dtype) or FLOAT32)  # whose largest value bounds the codes
    settling = Operation(
        Kind.SETTLE, input_side, output, symmetric=_is_symmetric(symmetric, element)
    )
    return Request(settling, items, {Operand.RANGES: values}, {}, {Operand.RANGES: "ranges"})
