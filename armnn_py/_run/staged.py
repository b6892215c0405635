"""The staged way: arrays that C cannot take as they are go through it as small dense copies."""

import itertools
import math

import numpy as np

from .._model.axes import Box, inside
from .._model.faults import Fault
from .._model.operation import SOURCE, TARGET, Kind, Operand, Operation
from .._model.request import Outputs, Request
from .._model.types import Array
from .._native.jobs import is_dense
from .._native.memory import retry_after_release
from . import boxes
from .direct import allocate_outputs, as_dense, run_directly, with_dense_parameters
from .steps import derive_in_steps, finish_ranges, for_parts, merge_ranges


def overlap(one: Array, other: Array) -> bool:
    """Exactly, for all but layouts so intricate that a copy is quicker than the answer."""
    return bool(np.may_share_memory(one, other, max_work=10_000))


@retry_after_release
def _detached(request: Request[Array]) -> Request[Array]:
    """With a copy of each input that writing one box could change under another."""
    arrays = request.arrays
    outputs = request.operation.outputs

    def lies_in_place(operand: Operand, output: Operand) -> bool:
        places = [(a.ctypes.data, a.strides, a.itemsize) for a in (arrays[operand], arrays[output])]
        is_map = (operand, output) == (SOURCE, TARGET)
        is_reordered = request.operation.channels_first or request.operation.resizing
        return is_map and not is_reordered and places[0] == places[1]

    return request.with_arrays(
        {
            operand: arrays[operand].copy("K")
            for operand in arrays.keys() - outputs
            if any(
                overlap(arrays[operand], arrays[output]) and not lies_in_place(operand, output)
                for output in outputs
            )
        }
    )


@retry_after_release
def _run_piece(request: Request[Array]) -> None:
    """Through dense copies of whatever is not dense already."""
    operation = request.operation
    outputs = operation.outputs
    copies = {}
    if SOURCE in request.arrays:
        copies[SOURCE] = as_dense(request.arrays[SOURCE], operation.input.type)
    for output in outputs:
        wanted = request.arrays[output]
        if not is_dense(wanted):
            copies[output] = np.empty(wanted.shape, operation.type_of(output).dtype)
    parameters = request.arrays.keys() - {SOURCE, *outputs}
    if not run_directly(with_dense_parameters(request, parameters).with_arrays(copies)):
        raise ValueError("the outputs overlap each other; pass separate arrays")
    for output in copies.keys() - {SOURCE}:
        request.arrays[output][...] = copies[output]


def _run_box(request: Request[Array], box: Box) -> None:
    try:
        _run_piece(request.part(box))
    except Fault as fault:
        raise fault.outside(box, request.operation) from None


def check_parameters(request: Request[Array]) -> None:
    """Raise Fault for a bad scale, zero point or range."""
    operation = request.operation
    for operand in sorted({*request.arrays, *request.numbers} - {SOURCE, *operation.outputs}):
        whole_side = operation.side_of(operand)
        side = whole_side.of_parameters()
        shape = whole_side.parameter_shape(request.shape)
        arrays = {operand: request.arrays[operand]} if operand in request.arrays else {}
        numbers = {operand: request.numbers[operand]} if operand in request.numbers else {}
        if not arrays or not arrays[operand].ndim:
            shape = (1,) * len(shape)
        check = Operation(Kind.CHECK, side, side, working=operation.working)
        checking = Request(check, shape, arrays, numbers, {})
        for box in boxes.boxes(shape):
            _run_box(checking, box)


def _find_ranges(request: Request[Array]) -> None:
    ranges = request.arrays[Operand.OUTPUT_RANGES]
    ranges[...] = np.inf, -np.inf
    side = request.operation.output
    in_parts = request.on(for_parts(request.operation), request.shape, request.arrays)
    for box in boxes.boxes(request.shape, [side]):
        known = inside(ranges, side.parameter_box(box))
        both = np.array([known, known])
        _run_piece(in_parts.part(box).with_arrays({Operand.OUTPUT_RANGES: both[1]}))
        known[...] = merge_ranges(both, 0)[0]
    for box in boxes.boxes(ranges.shape[:-1]):
        merged = inside(ranges, box)
        merged[...] = finish_ranges(merged)


def _run_step(request: Request[Array]) -> Outputs[Array]:
    outputs = allocate_outputs(request)
    step = request.with_arrays(outputs)
    if not run_directly(step):
        _run_in_boxes(step)
    return outputs


def _derive(request: Request[Array]) -> None:
    """For a bounded number of whole items at a time."""
    side = request.operation.output
    for items in boxes.boxes(side.parameter_shape(request.shape)):
        box = tuple(
            slice(cut.start * block, min(cut.stop * block, extent)) if block else slice(0, extent)
            for cut, block, extent in itertools.zip_longest(items, side.blocks, request.shape)
        )
        try:
            derive_in_steps(request.part(box), _run_step)
        except Fault as fault:
            raise fault.outside(box, request.operation) from None


def _run_in_boxes(request: Request[Array]) -> None:
    operation = request.operation
    if 0 < math.prod(request.shape) <= boxes.CHUNK:
        _run_piece(request)
        return
    check_parameters(request)
    if operation.kind is Kind.DERIVE:
        _derive(request)
    elif operation.kind is Kind.FIND_RANGES:
        _find_ranges(request)
    else:
        for box in boxes.boxes(request.shape, (operation.input, operation.output), operation.axis):
            _run_box(request, box)


def run_staged(request: Request[Array]) -> None:
    """The request must have its outputs."""
    _run_in_boxes(_detached(request))
