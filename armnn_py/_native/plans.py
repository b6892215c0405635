"""An operation as C takes it: an ``ann_plan``, which serves any shape."""

import enum
import math
from functools import lru_cache

import numpy as np

from .._armnn_kernels import ffi, lib
from .._model.operation import CodeMask, Form, Operand, Operation, Side
from .._model.types import FLOAT64, ElementType
from .settings import IeeeMode

# An operand that is read, the type of its values, and whether there is only one.
type Format = tuple[Operand, ElementType, bool]
type Fields = dict[str, object]


def _constant(member: enum.Enum) -> int:
    return int(getattr(lib, f"ANN_{member.name}"))


C_OPERANDS = {operand: _constant(operand) for operand in Operand}


def _type_fields(element: ElementType) -> Fields:
    same = "size", "cost", "lowest", "highest", "exponent_bits", "mantissa_bits", "highest_code"
    return {"storage": _constant(element.storage)} | {name: getattr(element, name) for name in same}


def _build_mask_fields(mask: CodeMask) -> Fields:
    return {
        "min_valid": mask.min_valid,
        "max_valid": mask.max_valid,
        "code_count": len(mask.codes),
        "codes": ffi.new("int64_t[]", mask.codes),
        "substitutes": ffi.new("int64_t[]", mask.substitutes),
    }


def _side_fields(side: Side) -> Fields:
    return {
        "type": _type_fields(side.type),
        "form": _constant(side.form),
        "takes_zero_scales": side.takes_zero_scales,
        "has_fill": side.fill is not None,
        "fill": side.fill or 0,
        "has_mask": side.mask is not None,
        "mask": _build_mask_fields(side.mask) if side.mask else {},
        "has_blocks": any(side.blocks),
        "blocks": side.blocks,
    }


def _encoding_fields(operation: Operation) -> Fields:
    if operation.output.form not in (Form.AFFINE, Form.RANGE):
        return {}
    element = operation.output.type
    encoding = operation.encoding
    nan = math.nan if element.has_nan else encoding.nan
    nan_bits = -1
    if nan is not None:
        with IeeeMode():
            nan_bits = int(np.array(nan, float).astype(element.dtype).view(f"u{element.size}"))
    low, high = encoding.limits or (element.lowest, element.highest)
    return {
        "rounding": _constant(encoding.rounding),
        "low": low,
        "high": high,
        "nan_bits": nan_bits,
        "can_land_on_fill": encoding.substitute is not None,
        "substitute": encoding.substitute or 0,
        "keeps_negative_zero": operation.output.keeps_negative_zero,
        "checks_range": encoding.checks_range,
    }


def _format_fields(operation: Operation, inputs: tuple[Format, ...]) -> list[Fields]:
    formats: list[Fields] = [{} for _ in Operand]
    for operand, element, is_single in inputs:
        formats[C_OPERANDS[operand]] = {"type": _type_fields(element), "is_single": is_single}
    for operand in operation.outputs:
        element = operation.type_of(operand)
        formats[C_OPERANDS[operand]] = {"type": _type_fields(element), "is_written": True}
    return formats


@lru_cache(maxsize=512)
def plan_for(operation: Operation, inputs: tuple[Format, ...]) -> tuple[object, object]:
    """The plan, and the owner of the arrays that it points to."""
    function = operation.function.value if operation.function else "identity"
    axis, source_block, target_block = operation.resizing or (operation.axis or 0, 0, 0)
    sides = {"input": _side_fields(operation.input), "output": _side_fields(operation.output)}
    fields = {
        "kind": _constant(operation.kind),
        "function": lib.ann_find_function(function.encode()),
        "works_in_float64": operation.working is FLOAT64,
        "nan_policy": _constant(operation.nan_policy),
        "axis": axis,
        "beta": operation.beta,
        "takes_log": operation.takes_log,
        "gguf_type": lib.ann_find_gguf_type(operation.gguf.name.encode()) if operation.gguf else 0,
        "source_block": source_block,
        "target_block": target_block,
        "symmetric": operation.symmetric,
        "channels_first": operation.channels_first,
        "reverse_channels": operation.reverse_channels,
        "encoding": _encoding_fields(operation),
        "formats": _format_fields(operation, inputs),
    }
    return ffi.new("ann_plan *", fields | sides), [side["mask"] for side in sides.values()]
