"""Variables that are packed by the CF conventions, as in netCDF and zarr files."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_array, as_data, as_out, is_untyped
from .._inputs.options import TypeLike, result_type
from .._model.types import DECODED, TYPES, Array, Data, DType, Family, element_type
from .._native.memory import retry_after_release
from .._native.settings import IeeeMode
from .._ops.affine import dequantize, quantize
from .._ops.minmax import minmax
from .cf_attributes import Attributes, Packing, read_packing

_CODES = Family(
    "integer codes",
    tuple(TYPES[f"{kind}{bits}"] for bits in (8, 16, 32) for kind in ("int", "uint")),
)


class CfCodes(NamedTuple):
    """What `quantize_cf` returns, in the order that `dequantize_cf` takes.

    >>> ann.quantize_cf([0, 254], "uint8").attributes
    {'scale_factor': np.float64(1.0), 'add_offset': np.float64(0.0), '_FillValue': np.uint8(255)}
    """

    codes: Array
    attributes: dict[Any, Any]


def _map_chunks(function: Callable[[Array], Array], data: Data, dtype: DType) -> Data:
    if isinstance(data, np.ndarray):
        return function(data)
    result: Data = data.map_blocks(function, meta=np.empty((0,) * data.ndim, dtype))
    return result


def _view_chunk(dtype: DType, chunk: Array) -> Array:
    array = as_array(chunk, "codes")
    return array.view(dtype.newbyteorder("=").newbyteorder(array.dtype.byteorder))


def _view_as(data: Data, dtype: DType) -> Data:
    """The same bits, as integers of the other signedness."""
    return data if data.dtype == dtype else _map_chunks(partial(_view_chunk, dtype), data, dtype)


def _get_affine_arguments(packing: Packing) -> dict[str, Any]:
    """For `quantize` and `dequantize`. The types of the parameters select the working type."""
    is_float32 = packing.decoded_dtype == np.float32
    real = np.float32 if is_float32 else np.float64
    add_offset = packing.add_offset
    # Adding -0 changes nothing. It selects float64, and allows a scale of 0.
    if add_offset is None and (not is_float32 or packing.scale == 0):
        add_offset = real(-0.0)
    return {
        "scale": real(1) if packing.scale is None else packing.scale,
        "add_offset": add_offset,
        "fill_value": packing.fills or None,
        "valid_range": packing.valid_range,
    }


@retry_after_release
def _decode_with_numpy(packing: Packing, dtype: DType, chunk: Array) -> Array:
    stored = as_array(chunk, "codes")
    with IeeeMode():
        values = stored.astype(dtype if dtype == np.float64 else packing.decoded_dtype)
        if packing.scale is not None:
            values *= packing.scale
        if packing.add_offset is not None:
            values += packing.add_offset
        for fill in packing.fills:
            values[stored == fill] = np.nan
        if packing.valid_range:
            values[(stored < packing.valid_range[0]) | (stored > packing.valid_range[1])] = np.nan
        return values.astype(dtype, copy=False)


def _decode_without_kernel(data: Data, packing: Packing, dtype: TypeLike, out: Out) -> Data:
    """Floats, 64-bit integers and variables that are not packed, for which there is no kernel."""
    output = None if out is None else as_out(out)
    result_dtype = packing.decoded_dtype
    if dtype is not None or output is not None:
        result_dtype = result_type(dtype, output, DECODED, None).dtype
    decode = partial(_decode_with_numpy, packing, result_dtype)
    if output is None:
        return _map_chunks(decode, data, result_dtype)
    if not isinstance(data, np.ndarray):
        raise TypeError("out is given, but a Dask result is lazy; use result.store(out)")
    if output.shape != (1,) * (output.ndim - data.ndim) + data.shape:
        raise ValueError(f"out has shape {output.shape}, but the result has shape {data.shape}")
    output[...] = decode(data)
    return cast(Array, out)


def dequantize_cf(
    codes: ArrayLike, attributes: Attributes, *, dtype: TypeLike = None, out: Out = None
) -> Array:
    """The values of a netCDF or zarr variable, from its stored data and its attributes.

    It obeys `scale_factor`, `add_offset`, `_FillValue`, `missing_value`, `valid_range`,
    `valid_min`, `valid_max` and `_Unsigned`, each of which may be absent. Missing and invalid codes
    become NaN. The result has the type that xarray gives, unless `dtype` or `out` names a float.

    >>> attributes = {"scale_factor": 0.25, "_FillValue": -1, "_Unsigned": "true"}
    >>> ann.dequantize_cf(np.int16([100, -25536, -1]), attributes)
    array([   25., 10000.,    nan])
    """
    data = as_data(codes, "codes")
    if data.dtype.kind not in "iuf" or data.dtype.isbuiltin == 2:  # 2 means a type of ml_dtypes
        raise TypeError(f"codes has type {data.dtype}, which is not a type of netCDF")
    packing = read_packing(attributes, data.dtype)
    if is_untyped(codes) and packing.stored_dtype != data.dtype:
        raise TypeError(
            "codes has no type for _Unsigned to change; pass an array of the stored type"
        )
    data = _view_as(data, packing.stored_dtype)
    is_packed = packing.decoded_dtype.kind == "f" or dtype is not None or out is not None
    if not is_packed or element_type(data.dtype) not in _CODES.members:
        return cast(Array, _decode_without_kernel(data, packing, dtype, out))
    return dequantize(data, dtype=dtype, out=out, **_get_affine_arguments(packing))


def _choose_attributes(data: Data, dtype: DType) -> dict[str, np.generic]:
    """The factors are float64, since float32 arithmetic would add to the error of half a step."""
    ranges: Data = minmax(data, skip_nan=True)
    low, high = map(float, ranges if isinstance(ranges, np.ndarray) else ranges.compute())
    is_signed = dtype.kind == "i"
    limits = np.iinfo(dtype)
    # The offset is the value of code 0, and the fill takes the code that is furthest from 0.
    add_offset = low / 2 + high / 2 if is_signed and low != high else low
    radius = max(high - add_offset, add_offset - low)
    if not math.isfinite(low) or not math.isfinite(high):
        raise ValueError("x holds an infinity, which has no code; replace it with NaN, or clip it")
    if not math.isfinite(radius):
        raise ValueError(f"x runs from {low} to {high}, which needs a signed dtype")
    max_code = limits.max if is_signed else limits.max - 1
    scale = max(radius / max_code, sys.float_info.min) if radius else 1.0
    while math.isinf(scale * max_code + abs(add_offset)) and scale * max_code >= radius > 0:
        scale = math.nextafter(scale, 0)  # so that the outermost code decodes to a finite value
    return {
        "scale_factor": np.float64(scale),
        "add_offset": np.float64(add_offset),
        "_FillValue": dtype.type(limits.min if is_signed else limits.max),
    }


@retry_after_release
def _require_whole_numbers(chunk: Array) -> Array:
    values = as_array(chunk, "x")
    with IeeeMode():
        has_fractions = (np.abs(values - np.rint(values)) > 0).any()
    if has_fractions:
        raise ValueError(
            "x has fractions, which would be lost, since attributes has no scale_factor; "
            "add one, or omit attributes to have them chosen"
        )
    return values


def quantize_cf(
    x: ArrayLike, dtype: TypeLike = "int16", *, attributes: Attributes | None = None
) -> CfCodes:
    """Integer codes for a netCDF or zarr variable, and the attributes to store with them.

    Without `attributes`, it chooses a `scale_factor` and an `add_offset` under which every value
    decodes to within half a step, and a `_FillValue` for NaN. For a Dask array, that computes the
    range at once. With `attributes`, it encodes as `dequantize_cf` decodes. An infinity, or a value
    that has no valid code, raises ValueError.

    >>> codes, attributes = ann.quantize_cf([270.0, np.nan, 280.0])
    >>> codes
    array([-32767, -32768,  32767], dtype=int16)
    >>> ann.dequantize_cf(codes, attributes)
    array([270.,  nan, 280.])
    """
    data = as_data(x, "x")
    file_dtype = result_type(dtype, None, _CODES, None).dtype
    if attributes is None:
        with IeeeMode():
            attributes = _choose_attributes(data, file_dtype)
    packing = read_packing(attributes, file_dtype)
    if packing.scale == 0:
        raise ValueError("the attribute scale_factor is 0, so no value can be encoded with it")
    if packing.scale is None and packing.add_offset is None and data.dtype.kind not in "iu":
        data = _map_chunks(_require_whole_numbers, data, data.dtype)
    arguments = _get_affine_arguments(packing)
    limits = np.iinfo(packing.stored_dtype)
    arguments["valid_range"] = packing.valid_range or (limits.min, limits.max)
    codes = quantize(data, dtype=packing.stored_dtype, **arguments)
    return CfCodes(cast(Array, _view_as(codes, file_dtype)), dict(attributes))
