"""A request as C takes it: an ``ann_job``, and what its result means."""

from collections.abc import Callable, Iterable
from functools import partial

from .._armnn_kernels import ffi, lib
from .._model.faults import Fault
from .._model.operation import SOURCE, TARGET, Operand
from .._model.request import Request
from .._model.types import FLOAT32, Array, element_type
from .plans import C_OPERANDS, Format, plan_for

INDIRECT: int = lib.ANN_INDIRECT
NO_MEMORY: int = lib.ANN_NO_MEMORY
_OPERANDS = {constant: operand for operand, constant in C_OPERANDS.items()}
_JOB = ffi.typeof("ann_job *")
_LAYOUT = ffi.typeof("ann_layout *")
_ADDRESS = ffi.typeof("uintptr_t")


def is_dense(array: Array) -> bool:
    """Whether kernels can read it where it lies."""
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def native_formats(request: Request[Array]) -> tuple[Format, ...] | None:
    """The formats of what is read; or None, unless C can take every array as it is.

    C takes the table's types: a source or a target with any strides and byte order, and
    parameters that are dense.
    """
    formats = [(operand, FLOAT32, True) for operand in request.numbers]
    for operand, array in request.arrays.items():
        element = element_type(array.dtype)
        if element is None:
            return None
        if operand is SOURCE:
            if element is not request.operation.input.type:
                return None
            formats.append((operand, element, False))
        elif operand is not TARGET:
            if not is_dense(array):
                return None
            formats.append((operand, element, not array.ndim))
    return tuple(formats)


class Job:
    """A non-empty request's plan and layout, and whichever operands it has been told to `hold`."""

    __slots__ = ("_held", "_pointer")

    def __init__(
        self, request: Request[Array], formats: tuple[Format, ...], is_for_any_shape: bool = False
    ) -> None:
        plan, mask_arrays = plan_for(request.operation, formats)
        layout = ffi.NULL
        if not is_for_any_shape:
            layout = ffi.new(_LAYOUT)
            source = request.arrays.get(SOURCE)
            target = request.arrays.get(TARGET)
            source_strides = ffi.NULL if source is None or is_dense(source) else source.strides
            target_strides = ffi.NULL if target is None or is_dense(target) else target.strides
            shape = request.shape
            lib.ann_lay_out(layout, plan, len(shape), shape, source_strides, target_strides)
            layout.source.is_swapped = source is not None and not source.dtype.isnative
            layout.target.is_swapped = target is not None and not target.dtype.isnative
        self._pointer = ffi.new(_JOB, (plan, layout))
        self._held: list[object] = [plan, mask_arrays, layout]

    @property
    def address(self) -> int:
        return int(ffi.cast(_ADDRESS, self._pointer))

    def hold(self, request: Request[Array], operands: Iterable[Operand]) -> None:
        for operand in operands:
            value = self._pointer.operands[C_OPERANDS[operand]]
            if operand in request.numbers:
                value.number = request.numbers[operand]
                continue
            array = request.arrays[operand]
            is_buffer = array.flags.c_contiguous
            value.data = (
                ffi.from_buffer(array) if is_buffer else ffi.cast("void *", array.ctypes.data)
            )
            self._held.append(array)

    def keep_table(self) -> None:
        """Build any table now and not on every run. The parameters must be checked, and final."""
        table = ffi.new("ann_table *")
        if lib.ann_build_table(self._pointer, table):
            self._pointer.table = table
            self._held.append(table)

    def skip_checks(self) -> None:
        """For a job that is direct, and whose parameters are checked and final."""
        self._pointer.is_checked = True

    def is_direct(self) -> bool:
        return bool(lib.ann_is_direct(self._pointer))

    def runner(self) -> Callable[[], int]:
        """One C call with no Python frame, which gives a result. The job must outlive it."""
        return partial(lib.ann_execute, self._pointer)


def raise_failure(result: int, request: Request[Array]) -> None:
    """Raise MemoryError or Fault, if C's result calls for one."""
    position, status = divmod(result, lib.ANN_STATUS_COUNT)
    if status == NO_MEMORY:
        kind = request.operation.kind.name.lower()
        raise MemoryError(f"no working memory for {kind} of {request.shape}")
    if status >= lib.ANN_BAD_VALUE:
        operand = _OPERANDS[status - lib.ANN_BAD_VALUE]
        raise Fault.at(operand, position, request.operation, request.shape)
