"""From a function that validates a call to one that runs it.

The C entry sees every call first. It runs one like an earlier one by itself. For any other it
comes back here: to `_Entry.learn` for a recipe or, failing that, to `_Entry.run`.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import cast

from .._inputs.arrays import adopt
from .._model.faults import Fault
from .._model.operation import Operand
from .._model.request import Request, is_in_memory
from .._model.types import Array, Data
from .._native.jobs import NO_MEMORY
from .._native.repeats import Arguments, Recipe, new_entry
from .._native.settings import IeeeMode
from .direct import recipe_for
from .in_memory import Backend, raise_error_for, run_in_c, run_in_memory

type Validate = Callable[..., Request[Data]]


class _Entry:
    """`roles` says which operand each of `validate`'s arguments is, if any."""

    def __init__(
        self,
        validate: Validate,
        roles: Sequence[Operand | None],
        returns: type,
        backend: Backend,
        own: Collection[Operand],
    ) -> None:
        self._validate = validate
        self._roles = roles
        self._returns = returns
        self._backend = backend
        self._own = own

    def learn(self, arguments: Arguments, is_dense_call: bool) -> Recipe | None:
        # C asks only about arrays that it can see, so none is lazy.
        with IeeeMode():
            request = cast(Request[Array], self._validate(*arguments))
            return recipe_for(request, self._own, is_dense_call)

    def run(self, arguments: Arguments, failure: int = 0) -> object:
        with IeeeMode():
            outputs = self._run_request(self._validate(*arguments), failure)
        given = dict(zip(self._roles, arguments, strict=True))
        results = [
            made if given.get(each) is None else given[each] for each, made in outputs.items()
        ]
        return results[0] if len(results) == 1 else self._returns(*results)

    def _run_request(self, request: Request[Data], failure: int) -> Mapping[Operand, Data]:
        if not is_in_memory(request):
            from .lazy import run_lazily  # which imports Dask

            return run_lazily(request)
        # C may have overwritten the input before it failed, so a second run could not say why.
        if failure != NO_MEMORY:  # then nothing was written
            raise_error_for(failure, request)
        try:
            return run_in_memory(request, self._backend)
        except Fault as fault:
            raise fault.error(request) from None


def entry[**P, R](
    returns: type[R],
    backend: Backend = run_in_c,
    own: Collection[Operand] = (),
    **operands: Operand,
) -> Callable[[Callable[P, Request[Data]]], Callable[P, R]]:
    """Decorates a function from arguments to a Request, so that it gives the request's results.

    `operands` says which arguments are operands. All others are options, whose values are
    remembered. `own` are parameters that every request has, and that never change. The new
    function takes all its arguments by position.
    """

    def decorate(validate: Callable[P, Request[Data]]) -> Callable[P, R]:
        roles = [operands.get(name) for name in inspect.signature(validate).parameters]
        python = _Entry(validate, roles, returns, backend, own)
        if backend is not run_in_c:
            return cast(Callable[P, R], lambda *arguments: python.run(arguments))
        return cast(Callable[P, R], new_entry(roles, returns, python.learn, python.run, adopt))

    return decorate
