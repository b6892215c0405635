"""Runs a request whose arrays are in memory, on either backend."""

from collections.abc import Callable

from .._model.faults import Fault
from .._model.request import Outputs, Request
from .._model.types import Array
from .._native.jobs import raise_failure
from .direct import allocate_outputs, memory_order, run_directly
from .staged import run_staged

# Writes the outputs of a request that has them all, and is in its memory order. Raises Fault.
type Backend = Callable[[Request[Array]], None]


def run_in_c(request: Request[Array]) -> None:
    if not run_directly(request):
        run_staged(request)


def run_in_memory(request: Request[Array], backend: Backend = run_in_c) -> Outputs[Array]:
    """The caller must be in IEEE mode. Raises Fault for a bad value."""
    order = memory_order(request)
    outputs = allocate_outputs(request, order)
    fitted = outputs
    if request.added_axes or request.dropped_axis is not None:
        shape_of = request.operation.shape_of
        fitted = {
            each: array.reshape(shape_of(each, request.shape)) for each, array in outputs.items()
        }
    try:
        backend(request.with_arrays(fitted).transposed(order))
    except Fault as fault:
        raise fault.untransposed(order) from None
    return outputs


def raise_error_for(result: int, request: Request[Array]) -> None:
    """Raise the caller's error, if a direct run of the request gave a result that calls for one."""
    order = memory_order(request)
    try:
        raise_failure(result, request.transposed(order))
    except Fault as fault:
        raise fault.untransposed(order).error(request) from None
