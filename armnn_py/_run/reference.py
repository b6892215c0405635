"""CpuRef: the arithmetic in plain NumPy. It is the specification, and the tests' oracle.

Every step is in the working type, but for exp and its kin, which are float64 rounded once.
"""

import math
from collections.abc import Callable

import numpy as np

from .._model.faults import Fault
from .._model.operation import (
    INPUT_AFFINE,
    OUTPUT_AFFINE,
    SOURCE,
    TARGET,
    Form,
    Kind,
    NanPolicy,
    Operand,
    Operation,
    Resizing,
    Rounding,
    Side,
)
from .._model.request import Outputs, Request
from .._model.types import DECODED, E8M0, FLOAT32, TYPES, Array, ElementType
from .._native.memory import retry_after_release
from . import reference_gguf
from .reference_order import greater, is_less, lesser
from .staged import check_parameters
from .steps import derive_in_steps, finish_ranges

F32 = np.float32
LARGEST = np.finfo(F32).max
SMALLEST_NORMAL = np.finfo(F32).tiny
# The precision in bits, and the least normal exponent.
FLOAT_FORMATS = {
    "float64": (53, -1022),
    "float32": (24, -126),
    "float16": (11, -14),
    "bfloat16": (8, -126),
}


def round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


ROUNDINGS: dict[Rounding, Callable[[Array], Array]] = {
    Rounding.HALF_EVEN: np.rint,
    Rounding.HALF_AWAY: round_half_away,
    Rounding.FLOOR: np.floor,
}


def narrowed(x: Array, element: ElementType) -> Array:
    """Rounded once. ml_dtypes takes float64 through float32, which would round twice."""
    if element.size >= 4 or x.dtype == F32:
        return x.astype(element.dtype)
    # Of the two float32 around an inexact value, the odd one is no tie in a narrower type.
    nearest = x.astype(F32)
    other = np.nextafter(nearest, np.where(x > nearest, F32(np.inf), F32(-np.inf)))
    is_kept = (nearest == x) | (nearest.view(np.uint32) % 2 == 1)
    return np.where(is_kept, nearest, other).astype(element.dtype)


def softmax(x: Array, operation: Operation) -> Array:
    z = (x - x.max(operation.axis, keepdims=True, initial=-np.inf)) * operation.beta
    total = np.exp(z).sum(operation.axis, keepdims=True)
    return np.asarray(z - np.log(total) if operation.takes_log else np.exp(z) / total)


def select(x: Array, resizing: Resizing) -> Array:
    """The indices of the greatest values, with NaN first, and then the lower index of a tie."""
    values = x.astype(np.float64)
    order = np.lexsort((-values, ~np.isnan(values)), axis=resizing.axis)
    return order.take(range(resizing.target_block), resizing.axis)


def per_element(request: Request[Array], operand: Operand) -> Array:
    """A parameter in the working type that broadcasts against the data."""
    given = request.arrays.get(operand, request.numbers.get(operand))
    spread = np.asarray(given).astype(request.operation.working.dtype)
    for axis, block in enumerate(request.operation.side_of(operand).blocks):
        if block > 1 and spread.ndim:
            spread = spread.take(np.arange(request.shape[axis]) // block, axis)
    return spread


def range_steps(ranges: Array, element: ElementType) -> tuple[Array, Array, Array]:
    """The step and the min, both times a gain: a half for a range too wide for its type, else 1."""
    real = ranges.dtype.type
    low = ranges[..., 0]
    high = ranges[..., 1]
    levels = real(element.highest - element.lowest)
    gain = np.where(np.isfinite((high - low) / levels * levels + low), real(1), real(0.5))
    return (high * gain - low * gain) / levels, low * gain, gain


def decode(request: Request[Array]) -> Array:
    side = request.operation.input
    real = request.operation.working.dtype.type
    elements = request.arrays[SOURCE]
    x = elements.astype(real)
    if side.fill is not None:
        x = np.where(elements.astype(np.int64) == side.fill, real(np.nan), x)
    if mask := side.mask:
        codes = elements.astype(np.int64)
        is_missing = (
            (codes < mask.min_valid) | (codes > mask.max_valid) | np.isin(codes, mask.codes)
        )
        x = np.where(is_missing, real(np.nan), x)
    if request.operation.reverse_channels:
        x = x[..., ::-1]
    if side.form is Form.PLAIN:
        return x
    if side.form is Form.RANGE:
        step, low, gain = range_steps(per_element(request, Operand.INPUT_RANGES), side.type)
        values = (x - real(side.type.lowest)) * step + low
        return np.asarray(lesser(values, np.finfo(real).max * gain) / gain)
    scale, offset = (per_element(request, operand) for operand in INPUT_AFFINE)
    if side.form is Form.STANDARD:
        return np.asarray((x - offset) / scale)
    values = (x if side.type.is_minifloat else x - offset + real(0)) * scale
    if Operand.INPUT_ADD_OFFSET in request.names:
        values = values + per_element(request, Operand.INPUT_ADD_OFFSET)
    return np.asarray(values)


def get_ulp(x: Array, element: ElementType) -> Array:
    precision, min_exponent = FLOAT_FORMATS[element.name]
    exponent = np.where(x == 0, min_exponent, np.maximum(np.frexp(x)[1] - 1, min_exponent))
    return np.asarray(np.ldexp(1.0, exponent - precision + 1))


def get_top_step(element: ElementType) -> float:
    """The distance between the two highest codes."""
    top_exponent = math.frexp(element.highest)[1] - 1
    return 2.0 ** (top_exponent - element.mantissa_bits) if element.is_minifloat else 1.0


def is_out_of_range(x: Array, codes: Array, scale: Array, operation: Operation) -> Array:
    """Whether saturating the unrounded `codes` adds over one ULP of x to the error of rounding."""
    mask = operation.output.mask
    assert mask is not None
    step = get_top_step(operation.output.type)
    margin_above = step if operation.encoding.rounding is Rounding.FLOOR else step / 2
    excess = np.maximum(mask.min_valid - step / 2 - codes, codes - (mask.max_valid + margin_above))
    floats = operation.input.type if operation.input.type in DECODED.members else operation.working
    tolerance = get_ulp(x.astype(np.float64), floats)
    return np.asarray(np.isinf(x) | (excess * np.abs(scale.astype(np.float64)) > tolerance))


def encode(x: Array, request: Request[Array]) -> Array:
    operation = request.operation
    real = operation.working.dtype.type
    element = operation.output.type
    encoding = operation.encoding
    if operation.output.form is Form.PLAIN:
        return narrowed(x, element)
    is_nan = np.isnan(x)
    is_invalid = is_nan & (encoding.nan is None and not element.has_nan)
    if operation.output.form is Form.RANGE:
        step, low, gain = range_steps(per_element(request, Operand.OUTPUT_RANGES), element)
        quotient = np.where(is_less(real(0), step), (x * gain - low) / step, real(0))
        zero_point = np.array(element.lowest, real)
    else:
        scale, zero_point = (per_element(request, operand) for operand in OUTPUT_AFFINE)
        has_add_offset = Operand.OUTPUT_ADD_OFFSET in request.names
        shifted = x - per_element(request, Operand.OUTPUT_ADD_OFFSET) if has_add_offset else x
        quotient = shifted / scale
        if encoding.checks_range:
            unrounded = quotient.astype(np.float64) + zero_point
            is_invalid |= is_out_of_range(x, unrounded, scale, operation)
    if is_invalid.any():
        channels = np.s_[..., ::-1] if operation.reverse_channels else np.s_[...]
        index = int(is_invalid[channels].argmax())
        operand = SOURCE if is_nan[channels].flat[index] else TARGET
        raise Fault.at(operand, index, operation, request.shape)
    if element.is_minifloat:
        codes = quotient if operation.output.keeps_negative_zero else quotient + real(0)
    else:
        codes = ROUNDINGS[encoding.rounding](quotient.astype(np.float64)) + zero_point
    codes = np.clip(codes, *(encoding.limits or (element.lowest, element.highest)))
    if encoding.substitute is not None:
        codes = np.where(codes == operation.output.fill, encoding.substitute, codes)
    if mask := operation.output.mask:
        for code, substitute in zip(mask.codes, mask.substitutes, strict=True):
            codes = np.where(codes == code, substitute, codes)
    if encoding.nan is not None:
        codes = np.where(is_nan, encoding.nan, codes)
    return narrowed(np.asarray(codes), element)


def find_ranges(x: Array, side: Side, nan_policy: NanPolicy) -> Array:
    if not x.size:
        return np.zeros((*side.parameter_shape(x.shape), 2), x.dtype)
    real = x.dtype.type
    is_skipped = np.isnan(x) & (nan_policy is not NanPolicy.KEEP_NAN)
    exact = x.astype(np.float64)  # as in reference_order
    low = np.where(is_skipped, np.inf, exact)
    high = np.where(is_skipped, -np.inf, exact)
    for axis, block in enumerate(side.blocks or (0,) * x.ndim):
        starts = np.arange(0, x.shape[axis], block or x.shape[axis])
        low = np.minimum.reduceat(low, starts, axis)
        high = np.maximum.reduceat(high, starts, axis)
    ranges = finish_ranges(np.stack([low, high], axis=-1).astype(real) + real(0))
    return ranges.reshape(*side.parameter_shape(x.shape), 2)


def power_of_two_scale(peak: Array, element: ElementType) -> Array:
    """OCP's rule for the MX formats."""
    exponent = np.frexp(peak)[1] - math.frexp(element.highest)[1]
    exponent = np.where(is_less(F32(0), peak), np.maximum(exponent, -127), -127)
    return np.asarray(np.ldexp(F32(1), exponent))


def next_scale(scale: Array, direction: int) -> Array:
    return np.asarray((scale.view(np.int16) + np.int16(direction)).view(scale.dtype))


def largest_of(narrow: ElementType) -> Array:
    return next_scale(np.array(np.inf, narrow.dtype), -1).astype(F32)


def is_too_small(scale: Array, width: Array, levels: np.float32, element: ElementType) -> Array:
    """Whether the range is over half a step too wide for the codes at that scale."""
    return np.asarray(scale.astype(F32) * (levels + F32(get_top_step(element) / 2)) < width)


def narrow_scale(scale: Array, width: Array, levels: np.float32, side: Side) -> Array:
    """The nearest, or the next one up if that is too small."""
    largest = largest_of(side.scale_type)
    nearest = np.asarray(np.minimum(scale, largest)).astype(side.scale_type.dtype)
    is_short = is_too_small(nearest, width, levels, side.type)
    return np.asarray(
        np.minimum(np.where(is_short, next_scale(nearest, 1), nearest).astype(F32), largest)
    )


def get_max_scale(step_count: Array, max_value: Array, scale_type: ElementType) -> Array:
    """The greatest scale of that type whose product with `step_count` is at most `max_value`."""
    scale = max_value / step_count
    scale = np.where(scale * step_count > max_value, np.nextafter(scale, F32(0)), scale)
    if scale_type is FLOAT32:
        return scale
    nearest = scale.astype(scale_type.dtype)
    return np.where(nearest.astype(F32) > scale, next_scale(nearest, -1), nearest).astype(F32)


def keep_ends_finite(
    scale: Array, low: Array, high: Array, zero_point: Array, operation: Operation
) -> Array:
    """Lowers a scale under which an end of the range would decode beyond the input's type."""
    side = operation.output
    is_narrow_input = operation.input.type.name in ("float16", "bfloat16")
    max_value = largest_of(operation.input.type) if is_narrow_input else np.array(LARGEST)
    steps_down = zero_point - F32(side.type.lowest)
    steps_up = F32(side.type.highest) - zero_point
    # Rounding a narrow scale down can move a value to a code further out, so it has a second pass.
    for covers_all_codes in [False] if side.scale_type is FLOAT32 else [False, True]:
        all_steps = used_steps = np.maximum(steps_down, steps_up)
        if not side.type.is_minifloat:
            used_down = np.minimum(np.rint(-low / scale), steps_down)
            used_steps = np.maximum(used_down, np.minimum(np.rint(high / scale), steps_up))
        covered_steps = all_steps if covers_all_codes else used_steps
        lowered = get_max_scale(covered_steps, max_value, side.scale_type)
        scale = np.where(scale * used_steps > max_value, lowered, scale)
    return scale


def affine_params(ranges: Array, operation: Operation) -> tuple[Array, Array]:
    """A scale that overflows float16 is infinite."""
    side = operation.output
    element = side.type
    symmetric = operation.symmetric
    lowest = F32(element.lowest)
    highest = F32(element.highest)
    low = lesser(ranges[..., 0], F32(0))
    high = greater(ranges[..., 1], F32(0))
    width = greater(-low, high) if symmetric else high - low
    levels = highest if symmetric else highest - lowest
    if side.scale_type is E8M0:
        zero_point = np.zeros(width.shape, element.zero_point_type.dtype)
        return power_of_two_scale(width, element), zero_point
    if symmetric:
        scale = width / levels
    else:
        gain = np.where(np.isfinite(width), F32(1), F32(0.5))
        scale = (high * gain - low * gain) / levels / gain
    scale = np.where(is_less(low, high), np.maximum(scale, SMALLEST_NORMAL), F32(1))
    if side.scale_type is not FLOAT32:
        scale = narrow_scale(scale, width, levels, side)
    zero_point = np.clip(np.rint(lowest - low / scale), lowest, highest)
    zero_point = np.where(symmetric, F32(0), zero_point)
    scale = keep_ends_finite(scale, low, high, zero_point, operation)
    if side.scale_type is TYPES["float16"]:
        overflows = is_too_small(largest_of(side.scale_type), width, levels, element)
        scale = np.where(overflows, F32(np.inf), scale)
    return scale, zero_point.astype(element.zero_point_type.dtype)


def settle(request: Request[Array]) -> Outputs[Array]:
    operation = request.operation
    ranges = request.arrays[Operand.RANGES].astype(operation.working.dtype)
    is_valid = is_finite = np.isfinite(ranges).all(axis=-1)
    outputs = {Operand.OUTPUT_RANGES: ranges}
    if operation.output.form is Form.AFFINE:
        scale, zero_point = affine_params(ranges, operation)
        is_valid = is_finite & np.isfinite(scale)
        stored = scale.astype(operation.output.scale_type.dtype)
        outputs = dict(zip(OUTPUT_AFFINE, (stored, zero_point), strict=True))
    if not is_valid.all():
        index = int(is_valid.argmin())
        operand = Operand.OUTPUT_SCALE if np.ravel(is_finite)[index] else Operand.RANGES
        raise Fault.at(operand, index, operation, request.shape)
    return outputs


@retry_after_release
def compute(request: Request[Array]) -> Outputs[Array]:
    """The outputs, as new arrays: decode, compute, encode."""
    operation = request.operation
    if operation.kind is Kind.DERIVE:
        return derive_in_steps(request, compute)
    if operation.kind is Kind.SETTLE:
        return settle(request)
    if operation.kind is Kind.FIND_RANGES:
        ranges = find_ranges(decode(request), operation.output, operation.nan_policy)
        return {Operand.OUTPUT_RANGES: ranges}
    if operation.gguf and operation.kind is Kind.TO_GGUF:
        return {TARGET: reference_gguf.encode(decode(request), operation.gguf)}
    if operation.gguf:
        values = reference_gguf.decode(request.arrays[SOURCE], operation.gguf)
        return {TARGET: narrowed(values, operation.output.type)}
    if operation.resizing:
        indices = select(request.arrays[SOURCE], operation.resizing)
        if operation.kind is Kind.ARGMAX:
            return {TARGET: indices}
        values = np.take_along_axis(request.arrays[SOURCE], indices, operation.axis)
        return {TARGET: values, Operand.INDICES: indices}
    exact = decode(request).astype(np.float64)
    if operation.kind is Kind.SOFTMAX:
        exact = softmax(exact, operation)
    if operation.function:
        exact = operation.function.definition(exact)
    result = encode(np.asarray(exact, operation.working.dtype), request)
    return {TARGET: np.moveaxis(result, -1, -3) if operation.channels_first else result}


def pack_nibbles(codes: Array, axis: int | None = None) -> Array:
    bits = codes.view(np.uint8) & 15
    lines = bits.ravel() if axis is None else np.moveaxis(bits, axis, -1)
    lines = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, lines.shape[-1] % 2)])
    return np.moveaxis(lines[..., ::2] | lines[..., 1::2] << 4, -1, axis or 0)


def run_reference(request: Request[Array]) -> None:
    check_parameters(request)
    for output, values in compute(request).items():
        request.arrays[output][...] = values
