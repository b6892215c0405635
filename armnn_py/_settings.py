"""Which kernels run, and on how many threads."""

import os
import platform
import sys

import numpy as np

from ._inputs.options import as_integer
from ._model.messages import shown
from ._native import settings
from ._native.settings import ISAS
from ._version import __version__


def available_isas() -> tuple[str, ...]:
    """The instruction sets that this processor can run, best first.

    >>> ann.available_isas()[-1]
    'scalar'
    """
    return ISAS


def get_isa() -> str:
    """The instruction set in use.

    >>> ann.get_isa() in ann.available_isas()
    True
    """
    return settings.get_isa()


def _set_isa(name: str, argument: str) -> None:
    if not isinstance(name, str) or name not in ISAS:
        raise ValueError(
            f"{argument} is {shown(name)}, but this processor runs only {', '.join(ISAS)}"
        )
    settings.set_isa(name)


def set_isa(name: str) -> None:
    """Use one of `available_isas` for every later call and workload, in every thread.

    >>> ann.set_isa(ann.available_isas()[0])
    """
    _set_isa(name, "name")


def get_num_threads() -> int:
    """The most threads that a call may use, the caller's included.

    >>> ann.get_num_threads() >= 1
    True
    """
    return settings.get_num_threads()


def set_num_threads(n: int) -> None:
    """Let a call use up to `n` threads, and never more than 256. Results do not depend on it.

    >>> ann.set_num_threads(1)
    """
    if as_integer(n, "n") < 1:
        raise ValueError(f"n is {shown(n)}, but must be at least 1")
    settings.set_num_threads(min(n, settings.MAX_THREADS))


def show_config() -> None:
    """Print the versions, the instruction sets and the thread count.

    >>> ann.show_config()
    armnn_py ...
    """
    print(f"armnn_py  {__version__}, built with {settings.compiler()}")
    print(f"Python    {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"NumPy     {np.__version__}")
    print(f"ISA       {get_isa()} (available: {', '.join(ISAS)})")
    print(f"Threads   {get_num_threads()}")


def _apply_cpu_count_override(cpu_count: int) -> int:
    """`-X cpu_count` and PYTHON_CPU_COUNT replace `cpu_count`, as they do os.cpu_count()."""
    override = sys._xoptions.get("cpu_count")
    if not override and not sys.flags.ignore_environment:
        override = os.environ.get("PYTHON_CPU_COUNT")
    return int(override) if override and override != "default" else cpu_count


def _default_threads(cpu_count: int) -> int:
    if own := os.environ.get("ARMNN_PY_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(
                f"ARMNN_PY_NUM_THREADS is {shown(own)}, but must be a positive integer"
            )
        return int(own)
    cores = min(cpu_count, settings.cpu_quota() or cpu_count)
    # OpenMP's variable is a list by nesting level. A bad one is not ours to refuse.
    openmp = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(openmp) or cores, cores) if openmp.isdecimal() else cores


def configure_from_environment() -> None:
    if name := os.environ.get("ARMNN_PY_ISA"):
        _set_isa(name, "ARMNN_PY_ISA")
    cpu_count = _apply_cpu_count_override(settings.allow_process_cpus())
    set_num_threads(_default_threads(cpu_count))
