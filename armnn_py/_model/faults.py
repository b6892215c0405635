"""Bad values that are found while a request runs, and the errors that they become."""

import math

import numpy as np

from .axes import Box, Order, inverse, permute
from .gguf import GgufType
from .operation import (
    ADD_OFFSETS,
    OFFSETS,
    PAIRED,
    SOURCE,
    TARGET,
    Form,
    Kind,
    Operand,
    Operation,
    Side,
)
from .request import Request
from .types import FLOAT32, Array, ElementType, Shape, Storage


class Fault(Exception):
    """An invalid element, at an index into its operand.

    In the source it is a value that has no code, in the target a value whose code would be outside
    the valid range, and in any other operand a bad parameter.
    """

    def __init__(self, operand: Operand, index: Shape) -> None:
        super().__init__(operand, index)
        self.operand = operand
        self.index = index

    @classmethod
    def at(cls, operand: Operand, position: int, operation: Operation, shape: Shape) -> Fault:
        """From a position in C order."""
        if operand not in (SOURCE, TARGET):
            shape = operation.side_of(operand).parameter_shape(shape)
        return cls(operand, tuple(map(int, np.unravel_index(position, shape))))

    def outside(self, box: Box, operation: Operation) -> Fault:
        """From an index within a box of the source to one in the whole."""
        own_box = operation.box_of(self.operand, box)
        index = (cut.start + i for cut, i in zip(own_box, self.index, strict=True))
        return Fault(self.operand, tuple(index))

    def untransposed(self, order: Order | None) -> Fault:
        if order is None or not self.index:
            return self
        return Fault(self.operand, permute(self.index, inverse(order)))

    def error(self, request: Request[Array], local_index: Shape | None = None) -> ValueError:
        """`local_index` is the index in the request's arrays, if they are part of the whole."""
        if self.operand is SOURCE and request.operation.gguf:
            value = float(request.arrays[SOURCE][local_index or self.index])
            return _gguf_error(request.operation.gguf, self.index, value)
        if self.operand is SOURCE:
            return _nan_error(request.operation, self.index)
        side = request.operation.side_of(self.operand)
        if self.operand is TARGET:
            return _make_overflow_error(side, self.index)
        if self.operand is Operand.OUTPUT_SCALE and self.operand not in request.names:
            return ValueError(
                f"{_describe_item(side, self.index)} needs a scale beyond {side.scale_type}; "
                "use scale_dtype='bfloat16' or 'float32', or clip x"
            )
        if self.operand not in request.names:
            return _found_range_error(side, self.index, request.operation.working)
        values = np.asarray(request.arrays.get(self.operand, request.numbers.get(self.operand)))
        where = ""
        if values.ndim and self.index:
            values = values[local_index or self.index]
            along = [i if block else ":" for i, block in zip(self.index, side.blocks, strict=True)]
            where = f" at index {_index_text(*along)}"
        found = f"{request.names[self.operand]}{where} is {values.tolist()}"
        rule = _rule(self.operand, side, request.operation.working, not values.any())
        return ValueError(f"{found}, but {rule}")


def _index_text(*index: int | str) -> str:
    text = ", ".join(map(str, index))
    return text if len(index) == 1 else f"({text})"


def _nan_error(operation: Operation, index: Shape) -> ValueError:
    problem = (
        f"at index {_index_text(*index)} is NaN, which {operation.output.type} has no code for"
    )
    if operation.kind is Kind.SOFTMAX or operation.function:
        return ValueError(
            f"the result {problem}; change the input behind it, or use a float output"
        )
    return ValueError(
        f"the value {problem}; replace it first, or use quantize with fill_value= or nan=, "
        "or quantize_cf with a _FillValue"
    )


def _gguf_error(gguf: GgufType, index: Shape, value: float) -> ValueError:
    found = f"x at index {_index_text(*index)} is {value:g}"
    if not math.isfinite(value):
        return ValueError(f"{found}, which {gguf.name} has no code for; replace it first")
    return ValueError(
        f"{found}, so its {gguf.name} block needs a scale or a min beyond float16; "
        "clip it, or keep this tensor as F32 or BF16"
    )


def _make_overflow_error(side: Side, index: Shape) -> ValueError:
    assert side.mask is not None
    hint = "" if side.type.is_minifloat else ", or pass limits= to quantize to saturate it"
    return ValueError(
        f"the value at index {_index_text(*index)} needs a code outside the valid range of "
        f"{side.mask.min_valid} to {side.mask.max_valid} for {side.type}; "
        f"use a scale and an offset that cover it, or clip it{hint}"
    )


def _describe_item(side: Side, index: Shape) -> str:
    item = [i for i, block in zip(index, side.blocks, strict=True) if block]
    noun = "block" if max(side.blocks, default=0) > 1 else "batch item"
    return f"{noun} {_index_text(*item)} of x" if item else "x"


def _found_range_error(side: Side, index: Shape, working: ElementType) -> ValueError:
    where = _describe_item(side, index)
    ranges_type = FLOAT32 if side.form is Form.AFFINE else working
    return ValueError(
        f"{where} holds a NaN or an infinity (as {ranges_type}), so it has no finite range; "
        "replace those values first, or clip them"
    )


def _rule(operand: Operand, side: Side, working: ElementType, is_zero: bool) -> str:
    if operand in PAIRED:
        return f"min and max must be finite as {working}, with min not above max"
    if operand in ADD_OFFSETS or (operand in OFFSETS and side.form is Form.STANDARD):
        return f"must be finite as a {working}"
    return (
        _zero_point_rule(side.type) if operand in OFFSETS else _scale_rule(side, working, is_zero)
    )


def _zero_point_rule(element: ElementType) -> str:
    if element.storage in (Storage.INT32, Storage.UINT32, Storage.MINIFLOAT):
        return f"must be 0 for {element} codes"
    return f"must be a whole number from {element.lowest} to {element.highest} for {element} codes"


def _scale_rule(side: Side, working: ElementType, is_zero: bool) -> str:
    if side.form is Form.STANDARD:
        return f"must be positive and finite as a {working}"
    if side.takes_zero_scales:
        return f"must be finite as a {working}, and not be rounded to 0"
    rule = f"must be finite and not 0 as a {working}"
    if is_zero and not side.blocks:
        return (
            f"{rule}; LiteRT reports scale 0 for a tensor that is not quantized, so use it as it is"
        )
    return rule
