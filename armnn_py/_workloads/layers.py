"""From a factory's arguments to a Layer, by the same checks as the functions'."""

import math
import sys
from typing import NamedTuple, cast

import numpy as np

from .._inputs.operands import AffineArguments, Operands
from .._inputs.options import as_axes, as_axis, as_beta, as_encoding
from .._inputs.shapes import compact_shape
from .._model.axes import without
from .._model.functions import UnaryOperation
from .._model.messages import shown
from .._model.operation import INPUT_AFFINE, OUTPUT_AFFINE, Form, Kind, Operand, Operation, Side
from .._model.request import Request
from .._model.types import (
    CODES,
    FLOAT32,
    FLOATS,
    INDICES,
    INTEGER_CODES,
    READABLE,
    Array,
    ElementType,
    Family,
)
from .._ops.minmax import items_side
from .._ops.select import argmax_operation
from .tensor import DataType, TensorInfo, element_of

_WRITABLE = Family("floats or codes", FLOATS.members + CODES.members)
_CODES = Family("codes", tuple(each for each in READABLE.members if each not in FLOATS.members))
_INDICES = Family("indices", tuple(each for each in INDICES.members if each in READABLE.members))
_AFFINE_OPERANDS = {"input": INPUT_AFFINE, "output": OUTPUT_AFFINE}


class Layer(NamedTuple):
    """A request with only its constant parameters. A second input or output is the ranges."""

    name: str
    request: Request[Array]
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


def _element(info: TensorInfo, name: str, family: Family) -> ElementType:
    if not isinstance(info, TensorInfo):
        raise TypeError(f"{name} has type {type(info).__name__}, but must be a TensorInfo")
    if math.prod(filter(None, info.shape)) * 4 > sys.maxsize or len(info.shape) > 31:
        raise ValueError(f"{name} has shape {shown(info.shape)}, which is too large for an array")
    return family.require(info.dtype, f"{name} ({info.data_type.name})")


def _require_unquantized(info: TensorInfo, name: str, family: Family, why: str) -> None:
    _element(info, name, family)
    # Arm NN gives unquantized tensors a scale of 0 or 1.
    if all(info != TensorInfo(info.shape, info.data_type, scale) for scale in (None, 0, 1)):
        raise ValueError(
            f"{name} has quantization parameters, but {why}; drop its scale, offset and axis"
        )


def _require_same_shape(source: TensorInfo, result: TensorInfo) -> None:
    if source.shape != result.shape:
        raise ValueError(f"input has shape {source.shape}, but output has shape {result.shape}")


def _side(operands: Operands, info: TensorInfo, name: str) -> Side:
    element = element_of(info.data_type)
    if element in FLOATS.members:
        _require_unquantized(info, name, FLOATS, "holds floats")
        return Side(element)
    if info.scale is None:
        raise ValueError(
            f"{name} holds {info.data_type.name} codes, so it needs the parameter scale"
        )
    arguments = AffineArguments(_AFFINE_OPERANDS[name], (f"{name} scale", f"{name} offset"))
    side = operands.add_affine(
        arguments, element, info.scale, info.offset, info.axis, info.block_size
    )
    if info.data_type in (DataType.QSymmS8, DataType.QSymmS16) and np.any(info.offset != 0):
        raise ValueError(
            f"{name} offset is {shown(info.offset)}, but must be 0 for {info.data_type.name}; "
            "use a QAsymm type"
        )
    return side


def _elementwise(
    name: str, source: TensorInfo, result: TensorInfo, reads: Family, writes: Family
) -> Layer:
    _element(source, "input", reads)
    _element(result, "output", writes)
    _require_same_shape(source, result)
    operands = Operands(source.shape)
    operands.depends_on_shape = True
    operation = Operation(
        Kind.MAP, _side(operands, source, "input"), _side(operands, result, "output")
    )
    # A TensorInfo holds nothing lazy.
    return Layer(name, cast(Request[Array], operands.request(operation)), (source,), (result,))


def _doing(layer: Layer, operation: Operation) -> Layer:
    request = layer.request
    return layer._replace(request=request.on(operation, request.shape, request.arrays))


def quantize(source: TensorInfo, result: TensorInfo, rounding: str) -> Layer:
    layer = _elementwise("Quantize", source, result, READABLE, CODES)
    encoding = as_encoding(element_of(result.data_type), rounding)
    return _doing(layer, layer.request.operation._replace(encoding=encoding))


def dequantize(source: TensorInfo, result: TensorInfo) -> Layer:
    return _elementwise("Dequantize", source, result, _CODES, FLOATS)


def elementwise_unary(operation: UnaryOperation, source: TensorInfo, result: TensorInfo) -> Layer:
    if not isinstance(operation, UnaryOperation):
        raise TypeError(
            f"operation is {shown(operation)}, but must be one of {list(UnaryOperation)}"
        )
    layer = _elementwise(operation.name, source, result, READABLE, _WRITABLE)
    return _doing(layer, layer.request.operation._replace(function=operation))


def _softmax(
    takes_log: bool, source: TensorInfo, result: TensorInfo, axis: int, beta: float
) -> Layer:
    name = "LogSoftmax" if takes_log else "Softmax"
    layer = _elementwise(name, source, result, READABLE, _WRITABLE)
    operation = layer.request.operation._replace(
        kind=Kind.SOFTMAX,
        axis=as_axis(axis, len(source.shape)),
        beta=as_beta(beta),
        takes_log=takes_log,
    )
    return _doing(layer, operation)


def softmax(source: TensorInfo, result: TensorInfo, axis: int, beta: float) -> Layer:
    return _softmax(False, source, result, axis, beta)


def log_softmax(source: TensorInfo, result: TensorInfo, axis: int, beta: float) -> Layer:
    return _softmax(True, source, result, axis, beta)


def argmax(source: TensorInfo, result: TensorInfo, axis: int) -> Layer:
    element = _element(source, "input", READABLE)
    _require_unquantized(result, "output", _INDICES, "holds indices")
    along = as_axis(axis, len(source.shape))
    if source.scale is not None:
        _require_order_of_values(source, along)
    if result.shape != without(source.shape, along):
        raise ValueError(
            f"output has shape {result.shape}, but axis={along} "
            f"needs shape {without(source.shape, along)}"
        )
    operation = argmax_operation(
        element, element_of(result.data_type), source.shape, along, "output"
    )
    request: Request[Array] = Request(operation, source.shape, {}, {}, {}, dropped_axis=along)
    return Layer("ArgMax", request, (source,), (result,))


def _require_order_of_values(info: TensorInfo, axis: int) -> None:
    """Codes are compared as they are, so each line of them needs one positive scale."""
    side = _side(Operands(info.shape), info, "input")
    varies = side.blocks and side.parameter_shape(info.shape)[axis] > 1
    scale = np.asarray(info.scale, float)
    if side.form is Form.AFFINE and (varies or not np.all((scale > 0) & np.isfinite(scale))):
        raise ValueError(
            f"input needs one positive scale and one offset along axis {axis}, "
            "so that its codes are in the order of their values; dequantize it first"
        )


def _minmax_sides(
    values: TensorInfo,
    codes: TensorInfo,
    ranges: TensorInfo,
    batch_axis: object,
    names: tuple[str, str],
) -> tuple[Side, Side]:
    """Of the values and of the codes, which errors call by `names`."""
    _require_unquantized(values, names[0], FLOATS, "holds floats")
    _require_unquantized(codes, names[1], INTEGER_CODES, "its ranges take their place")
    _require_unquantized(ranges, "ranges", Family("floats", (FLOAT32,)), "holds floats")
    rank = len(values.shape)
    axes = as_axes(batch_axis, rank, "batch_axis") or ()
    compact = (*compact_shape(values.shape, axes, "batch_axis"), 2)
    if ranges.shape != compact:
        raise ValueError(
            f"ranges has shape {ranges.shape}, but batch_axis={shown(batch_axis)} "
            f"needs shape {compact}"
        )
    return Side(element_of(values.data_type)), items_side(
        element_of(codes.data_type), rank, batch_axis
    )


def quantize_minmax(
    source: TensorInfo, result: TensorInfo, ranges: TensorInfo, batch_axis: object
) -> Layer:
    values, codes = _minmax_sides(source, result, ranges, batch_axis, ("input", "output"))
    _require_same_shape(source, result)
    request: Request[Array] = Request(
        Operation(Kind.DERIVE, values, codes), source.shape, {}, {}, {}
    )
    return Layer("QuantizeMinMax", request, (source,), (result, ranges))


def dequantize_minmax(
    source: TensorInfo, ranges: TensorInfo, result: TensorInfo, batch_axis: object
) -> Layer:
    values, codes = _minmax_sides(result, source, ranges, batch_axis, ("output", "input"))
    _require_same_shape(source, result)
    names = {Operand.INPUT_RANGES: "ranges"}
    request: Request[Array] = Request(
        Operation(Kind.MAP, codes, values), source.shape, {}, {}, names
    )
    return Layer("DequantizeMinMax", request, (source, ranges), (result,))
