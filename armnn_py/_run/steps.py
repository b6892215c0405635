"""Deriving parameters in separate steps, for the ways that cannot do it in one pass as C does."""

from collections.abc import Callable

import numpy as np

from .._model.operation import SOURCE, TARGET, Form, Kind, NanPolicy, Operand, Operation
from .._model.request import Outputs, Request
from .._model.types import FLOAT32, Array, Data


def merge_ranges(ranges: Array, axis: int) -> Array:
    """The ranges that hold all those along `axis`, which keeps length 1. NaN propagates."""
    # In float64, since on 32-bit Arm NumPy takes a subnormal float32 for 0.
    low = np.minimum.reduce(ranges[..., 0].astype(np.float64), axis, keepdims=True)
    high = np.maximum.reduce(ranges[..., 1].astype(np.float64), axis, keepdims=True)
    merged = np.empty((*low.shape, 2), ranges.dtype)
    merged[..., 0] = low
    merged[..., 1] = high
    return merged


def for_parts(finding: Operation) -> Operation:
    """The same search for ranges, in parts whose results are to be merged and then finished."""
    if finding.nan_policy is NanPolicy.SKIP_NAN:
        return finding._replace(nan_policy=NanPolicy.SKIP_NAN_IN_PART)
    return finding


def finish_ranges(merged: Array) -> Array:
    """Gives (0, 0) to the items in which no part found a value."""
    return np.where(merged[..., :1] > merged[..., 1:], merged.dtype.type(0), merged)


def derive_in_steps[A: Data](
    request: Request[A], run: Callable[[Request[A]], Outputs[A]]
) -> Outputs[A]:
    """Find ranges unless they are given, settle the parameters, and encode with them."""
    operation = request.operation
    arrays = request.arrays
    source = {SOURCE: arrays[SOURCE]}

    ranges = arrays.get(Operand.RANGES)
    if ranges is None:
        items = operation.output._replace(form=Form.RANGE)
        finding = Operation(Kind.FIND_RANGES, operation.input, items, working=operation.working)
        ranges = run(request.on(finding, request.shape, source))[Operand.OUTPUT_RANGES]

    # Scales and zero points follow from ranges in float32, whatever the working type.
    working = FLOAT32 if operation.output.form is Form.AFFINE else operation.working
    settling = Operation(
        Kind.SETTLE,
        operation.input,  # the codes in use must decode to finite values of its type
        operation.output.of_parameters(),
        symmetric=operation.symmetric,
        working=working,
    )
    given = {output: arrays[output] for output in settling.outputs if output in arrays}
    parameters = run(request.on(settling, ranges.shape[:-1], {Operand.RANGES: ranges} | given))

    target = {TARGET: arrays[TARGET]} if TARGET in arrays else {}
    encoding = operation._replace(kind=Kind.MAP)
    return run(request.on(encoding, request.shape, source | target | parameters)) | parameters
