"""The lazy way: a Dask graph whose tasks run the request on one chunk each.

Data is cut so that no block, pixel, or row of a softmax or a selection straddles two chunks.
"""

import math
from collections.abc import Callable
from functools import partial

import dask.array
import numpy as np

from .._inputs.arrays import as_array
from .._model.axes import replaced, without
from .._model.faults import Fault
from .._model.operation import (
    PAIRED,
    RESULTS,
    SHARED,
    SOURCE,
    TARGET,
    Kind,
    Operand,
    Operation,
    Side,
)
from .._model.request import Outputs, Request, is_in_memory, is_lazy
from .._model.reshape import reshape_data
from .._model.types import Array, Data, Lazy, Shape
from .._native.settings import IeeeMode
from .in_memory import run_in_memory
from .lazy_two_pass import recompute_if_needed
from .staged import check_parameters
from .steps import derive_in_steps, finish_ranges, for_parts, merge_ranges

type Chunks = tuple[Shape, ...]

_MERGE_FAN_IN = 16
_MAX_HELD_CHUNKS = 4


def _lazily(values: Data) -> Lazy:
    if not isinstance(values, np.ndarray):
        return values
    lazy: Lazy = dask.array.from_array(values, "auto" if values.size else -1)
    return lazy


def _aligned(source: Data, operation: Operation) -> Lazy:
    lazy = _lazily(source)
    chunks = {} if operation.axis is None else {operation.axis: -1}
    for axis, block in (*enumerate(operation.input.blocks), *enumerate(operation.output.blocks)):
        if block > 1 and any(length % block for length in lazy.chunks[axis][:-1]):
            chunks[axis] = -(-max(lazy.chunks[axis]) // block) * block
    aligned: Lazy = lazy.rechunk(chunks)
    return aligned


def _parameter_chunks(side: Side, chunks: Chunks) -> Chunks:
    """One chunk of parameters for each chunk of data, on shared axes too."""
    return tuple(
        tuple(-(-length // block) if block else 1 for length in lengths)
        for lengths, block in zip(chunks, side.blocks, strict=False)
    )


def _following(operand: Operand, values: Data, side: Side, chunks: Chunks) -> tuple[Lazy, Shape]:
    """An operand in chunks that go with the source's, and its index for `blockwise`.

    A parameter keeps any axes of length 1, which `blockwise` and `_run_chunk` broadcast.
    """
    if operand is SOURCE:
        return _lazily(values), tuple(range(len(chunks)))
    own = list(_parameter_chunks(side, chunks)) if values.ndim else []
    index = tuple(range(len(own)))
    if operand in PAIRED:
        own.append((2,))
        index += (len(chunks),)
    if isinstance(values, np.ndarray):  # Dask copies it, so any broadcasting is undone first
        values = values[(*(slice(None if step else 1) for step in values.strides), ...)]
    fits = zip(own, values.shape, strict=True)
    lazy = _lazily(values)
    return lazy.rechunk(tuple(each if sum(each) == extent else -1 for each, extent in fits)), index


def _run_chunk(
    bare: Request[Array], operands: tuple[Operand, ...], output: Operand, *blocks: Array
) -> Array:
    """`blocks` is a chunk of each operand, and then where the chunk starts along each axis."""
    corner = [int(start[0]) for start in blocks[len(operands) :]]
    chunks = zip(operands, blocks, strict=False)
    arrays = {operand: as_array(chunk, bare.names.get(operand, "x")) for operand, chunk in chunks}
    shape = arrays[SOURCE].shape if SOURCE in arrays else arrays[Operand.RANGES].shape[:-1]
    for operand, values in arrays.items():
        if operand is not SOURCE and values.ndim:
            parameter_shape = bare.operation.side_of(operand).parameter_shape(shape)
            pair = (2,) if operand in PAIRED else ()
            arrays[operand] = np.broadcast_to(values, parameter_shape + pair)
    request = bare.on(bare.operation, shape, arrays)
    try:
        with IeeeMode():
            return run_in_memory(request)[output]
    except Fault as fault:
        box = tuple(slice(start, start + n) for start, n in zip(corner, shape, strict=True))
        raise fault.outside(box, bare.operation).error(request, fault.index) from None


def _chunk_by_chunk(request: Request[Data], chunks: Chunks, output: Operand) -> Lazy:
    """One output. On an axis that shares parameters, each chunk has its own."""
    operation = request.operation
    axes = tuple(range(len(chunks)))
    arguments: list[Lazy | Shape] = []
    for operand, values in request.arrays.items():
        arguments += _following(operand, values, operation.side_of(operand), chunks)
    for axis, lengths in enumerate(chunks):
        arguments += dask.array.from_array(np.cumsum((0, *lengths[:-1])), 1), (axis,)
    pair = {len(axes): 2} if output in PAIRED else {}
    own_chunks = chunks if output in RESULTS else _parameter_chunks(operation.output, chunks)
    if resizing := operation.resizing:
        resized = tuple(map(resizing.in_target, chunks[resizing.axis]))
        own_chunks = replaced(chunks, resizing.axis, resized)
    bare: Request[Array] = request.on(operation, (), {})
    result: Lazy = dask.array.blockwise(
        partial(_run_chunk, bare, tuple(request.arrays), output),
        (*operation.to_target(axes), *pair),
        *arguments,
        align_arrays=False,
        adjust_chunks=dict(enumerate(own_chunks)),
        new_axes=pair if SOURCE in request.arrays else None,
        concatenate=True,
        meta=np.empty((0,) * (len(axes) + len(pair)), operation.type_of(output).dtype),
        token=f"armnn_py-{output.name.lower()}",
    )
    return result


def _merge_chunk(axis: int, ranges: Array) -> Array:
    with IeeeMode():
        return merge_ranges(ranges, axis)


def _finish_chunk(ranges: Array) -> Array:
    with IeeeMode():
        return finish_ranges(ranges)


def _merge_along_axis(ranges: Lazy, axis: int) -> Lazy:
    """A tree reduction. Dask's own `reduction` fails under query planning."""
    while ranges.shape[axis] > 1:
        ranges = ranges.rechunk({axis: _MERGE_FAN_IN})
        chunks = replaced(ranges.chunks, axis, (1,) * ranges.numblocks[axis])
        meta = np.empty((0,) * ranges.ndim, ranges.dtype)
        ranges = ranges.map_blocks(partial(_merge_chunk, axis), chunks=chunks, meta=meta)
    return ranges


def _get_shared_axes(side: Side, rank: int) -> Shape:
    return tuple(axis for axis, block in enumerate(side.blocks or (SHARED,) * rank) if not block)


def _find_ranges(request: Request[Data], chunks: Chunks) -> Lazy:
    side = request.operation.output
    blocks = side.blocks or (SHARED,) * len(chunks)
    finding = request.operation._replace(output=side._replace(blocks=blocks))
    each = request.on(for_parts(finding), request.shape, request.arrays)
    ranges = _chunk_by_chunk(each, chunks, Operand.OUTPUT_RANGES)
    for axis in _get_shared_axes(side, len(chunks)):
        ranges = _merge_along_axis(ranges, axis)
    ranges = ranges.map_blocks(_finish_chunk, meta=np.empty((0,) * ranges.ndim, ranges.dtype))
    result: Lazy = ranges if side.blocks else ranges[(0,) * len(chunks)]
    return result


def _list_widely_shared_parameters(request: Request[Data], source: Lazy) -> list[Lazy]:
    """The lazy parameters whose values each serve more chunks than should be held in memory."""

    def count_sharing_chunks(operand: Operand) -> int:
        shared_axes = _get_shared_axes(request.operation.side_of(operand), source.ndim)
        return math.prod(source.numblocks[axis] for axis in shared_axes)

    return [
        values
        for operand, values in request.arrays.items()
        if operand is not SOURCE
        and is_lazy(values)
        and count_sharing_chunks(operand) > _MAX_HELD_CHUNKS
    ]


def _run_now[T](request: Request[Data], action: Callable[[Request[Array]], T]) -> T:
    """Does something with the arrays that are in memory, so that their faults need not wait."""
    arrays = {
        each: array for each, array in request.arrays.items() if isinstance(array, np.ndarray)
    }
    part = request.on(request.operation, request.shape, arrays)
    try:
        return action(part)
    except Fault as fault:
        raise fault.error(part) from None


def run_lazily(request: Request[Data]) -> Outputs[Data]:
    operation = request.operation
    if is_in_memory(request):  # a step that needs nothing lazy
        return dict(_run_now(request, run_in_memory))
    if TARGET in request.arrays:
        raise TypeError(
            "out is given, but a Dask result is lazy; drop out, and use result.store(out)"
        )
    _run_now(request, check_parameters)
    if operation.kind is Kind.DERIVE:
        return derive_in_steps(request, run_lazily)
    dropped_axis = request.dropped_axis
    if operation.kind is Kind.SETTLE:
        chunks = _lazily(request.arrays[Operand.RANGES]).chunks[:-1]
    else:
        source = _lazily(request.arrays[SOURCE])
        if parameters := _list_widely_shared_parameters(request, source):
            source = recompute_if_needed(source, parameters)
        source = _aligned(source, operation)
        request = request.with_arrays({SOURCE: source})
        chunks = source.chunks
    if operation.kind is Kind.FIND_RANGES:
        return {Operand.OUTPUT_RANGES: _find_ranges(request, chunks)}
    if dropped_axis is not None:
        result = _chunk_by_chunk(request, chunks, TARGET)
        return {TARGET: reshape_data(result, without(result.shape, dropped_axis))}
    return {output: _chunk_by_chunk(request, chunks, output) for output in operation.outputs}
