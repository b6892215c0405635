"""The instruction set, the threads and the floating-point mode."""

from collections.abc import Callable
from types import TracebackType

import numpy as np

from .._armnn_kernels import ffi, lib

MAX_THREADS: int = lib.ANN_MAX_THREADS

get_num_threads: Callable[[], int] = lib.ann_get_num_threads
set_num_threads: Callable[[int], None] = lib.ann_set_num_threads
allow_process_cpus: Callable[[], int] = lib.ann_allow_process_cpus


def cpu_quota(root: bytes = b"") -> int | None:
    """The whole CPUs that this process's container allows, if it has a limit."""
    return lib.ann_cpu_quota(root) or None


def _isa_names() -> tuple[str, ...]:
    names: list[str] = []
    while name := lib.ann_isa_name(len(names)):
        names.append(ffi.string(name).decode())
    return tuple(names)


ISAS = _isa_names()


def get_isa() -> str:
    index: int = lib.ann_get_isa()
    return ISAS[index]


def set_isa(name: str) -> None:
    lib.ann_set_isa(ISAS.index(name))


def compiler() -> str:
    return str(ffi.string(lib.ann_compiler()).decode())


class IeeeMode:
    """Makes NumPy's own arithmetic and casts ignore the caller's floating-point settings."""

    def __enter__(self) -> None:
        self._quiet = np.errstate(all="ignore")
        self._quiet.__enter__()
        self._previous = lib.ann_enter_ieee_mode()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        lib.ann_leave_ieee_mode(self._previous)
        self._quiet.__exit__(kind, error, trace)
