"""The direct way: C runs a request on its arrays as they are, in their order in memory."""

from collections.abc import Collection

from .._model.axes import Order, inverse, permute, without
from .._model.operation import OFFSETS, RESULTS, SOURCE, TARGET, Operand
from .._model.request import Outputs, Request
from .._model.types import FLOAT64, Array, ElementType, Shape, element_type
from .._native.jobs import INDIRECT, Job, is_dense, native_formats, raise_failure
from .._native.memory import allocate, retry_after_release
from .._native.plans import C_OPERANDS, Format
from .._native.repeats import Recipe, Result

# Elements. Beyond this, C would miss the cache on each one that it wrote across a target's rows.
_CROSSWISE_UP_TO = 8192


def _order_of(array: Array) -> Order | None:
    """The axes from outermost to innermost, or None for C order."""
    if array.flags.c_contiguous:
        return None
    strides = array.strides
    # Broadcast and one-element axes have no place in memory, and stay where they are.
    placed = [axis for axis, extent in enumerate(array.shape) if extent > 1 and strides[axis]]
    by_stride = sorted(placed, key=lambda axis: -abs(strides[axis]))
    if by_stride == placed:
        return None
    moved = dict(zip(placed, by_stride, strict=True))
    return tuple(moved.get(axis, axis) for axis in range(array.ndim))


def memory_order(request: Request[Array]) -> Order | None:
    """The order of axes to work in, which is the source's where it can be. None is C order."""
    source = request.arrays.get(SOURCE)
    operation = request.operation
    if source is None or operation.keeps_c_order:
        return None
    order = _order_of(source)
    resizing = operation.resizing
    if resizing and resizing.target_block > 1:  # C takes several values only from the last axis
        others = [axis for axis in order or range(source.ndim) if axis != resizing.axis]
        return (*others, resizing.axis)
    return order


def _direct_formats(request: Request[Array]) -> tuple[Format, ...] | None:
    """None for a request that is to be staged."""
    target = request.arrays.get(TARGET)
    is_crosswise = target is not None and target.size > _CROSSWISE_UP_TO and _order_of(target)
    return None if is_crosswise or 0 in request.shape else native_formats(request)


def _dense_strides(shape: Shape, size: int, order: Order) -> Shape:
    strides = []
    for extent in reversed(permute(shape, order)):
        strides.append(size)
        size *= max(extent, 1)
    return permute(tuple(reversed(strides)), inverse(order))


def _result_layout(
    request: Request[Array], output: Operand, order: Order | None
) -> tuple[Shape, Shape | None]:
    """The shape and strides of an output that is to be allocated. None is C order."""
    operation = request.operation
    shape = operation.shape_of(output, request.shape)
    if output not in RESULTS and not operation.output.blocks:
        return shape, None
    as_returned = (1,) * request.added_axes + without(shape, request.dropped_axis)
    if order is None:
        return as_returned, None
    strides = _dense_strides(shape, operation.type_of(output).size, order)
    return as_returned, (0,) * request.added_axes + without(strides, request.dropped_axis)


def allocate_outputs(request: Request[Array], order: Order | None = None) -> Outputs[Array]:
    """All the outputs: those that the request has, and new ones in the source's memory order."""
    outputs = {}
    for output in request.operation.outputs:
        if output in request.arrays:
            outputs[output] = request.arrays[output]
        else:
            shape, strides = _result_layout(request, output, order)
            outputs[output] = allocate(shape, request.operation.type_of(output).dtype, strides)
    return outputs


def job_for(request: Request[Array]) -> Job | None:
    """A job that holds every operand, if C can take them as they are."""
    formats = _direct_formats(request)
    if formats is None:
        return None
    job = Job(request, formats)
    job.hold(request, (*request.arrays, *request.numbers))
    return job


@retry_after_release
def run_directly(request: Request[Array]) -> bool:
    """False, with nothing written, if the arrays need copying first."""
    job = job_for(request)
    result = INDIRECT if job is None else job.runner()()
    raise_failure(result, request)
    return not result


def with_dense_parameters(request: Request[Array], operands: Collection[Operand]) -> Request[Array]:
    """With those of `operands` that are arrays as C reads them, copied only where they must be."""
    return request.with_arrays(
        {
            operand: _as_native_parameter(request, operand)
            for operand in operands
            if operand in request.arrays
        }
    )


def _as_native_parameter(request: Request[Array], operand: Operand) -> Array:
    values = request.arrays[operand]
    # In float64, a zero point that is not whole still shows it.
    otherwise = FLOAT64 if operand in OFFSETS else request.operation.working
    return as_dense(values, element_type(values.dtype) or otherwise)


def as_dense(array: Array, element: ElementType) -> Array:
    if is_dense(array) and array.dtype == element.dtype:
        return array
    return array.astype(element.dtype, order="C")


def recipe_for(
    request: Request[Array], own: Collection[Operand], is_dense_call: bool
) -> Recipe | None:
    """How the C entry can run every call like this one, or None if it cannot.

    The job holds the `own` parameters, which are not among the entry's arguments.
    """
    order = memory_order(request)
    ordered = request.transposed(order)
    if own:
        ordered = with_dense_parameters(ordered, own)
    formats = _direct_formats(ordered)
    if formats is None:
        return None
    is_for_any_shape = is_dense_call and request.is_for_any_shape
    job = Job(ordered, formats, is_for_any_shape)
    if own:
        job.hold(ordered, own)
        job.keep_table()
    results = []
    for output in request.operation.outputs:
        follows_source = is_for_any_shape and output is TARGET
        shape, strides = (None, None) if follows_source else _result_layout(request, output, order)
        dtype = request.operation.type_of(output).dtype
        results.append(Result(C_OPERANDS[output], dtype, shape, strides))
    return Recipe(job.address, tuple(results), job)
