"""The C entry for repeated calls, csrc/python/entry.c."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._armnn_kernels import __file__ as library
from .._model.operation import Operand
from .._model.types import DType, Shape
from .jobs import Job
from .memory import LENT_FROM_BYTES, lend_memory
from .plans import C_OPERANDS

type Arguments = tuple[object, ...]


class Result(NamedTuple):
    """How to allocate an output that the caller does not pass."""

    c_operand: int
    dtype: DType
    shape: Shape | None  # None is the source's
    strides: Shape | None  # None is C order


class Recipe(NamedTuple):
    job_address: int
    results: tuple[Result, ...]
    job: Job  # which keeps that address valid


# cffi cannot pass Python objects, so entry.c is a second module in the library that cffi builds.
_spec = importlib.util.spec_from_file_location(f"{__package__}._entry", library)
assert _spec is not None and _spec.loader is not None
_module = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_module)


def new_entry(
    roles: Sequence[Operand | None],
    returns: type,
    learn: Callable[[Arguments, bool], Recipe | None],
    run_in_python: Callable[[Arguments, int], object],
    adopt: Callable[[object, bool], object],
) -> Callable[..., object]:
    """A C function of as many arguments as there are `roles`, where None is an option.

    For a new kind of call it asks ``learn(arguments, is_dense)``. With no recipe, or after a
    failure, it returns ``run_in_python(arguments, result)``. ``adopt(value, is_written)`` gives
    what C may read in place of a value that it does not know, or None. Several results are
    gathered in the named tuple `returns`.
    """
    codes = bytes(len(Operand) if role is None else C_OPERANDS[role] for role in roles)
    hooks = learn, run_in_python, adopt, lend_memory, LENT_FROM_BYTES
    function: Callable[..., object] = _module.new_entry(codes, returns, *hooks)
    return function
