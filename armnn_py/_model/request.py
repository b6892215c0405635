"""A validated piece of work. Functions, workloads, backends and Dask all share it."""

import sys
from collections.abc import Mapping
from typing import Final, TypeIs

from .axes import Box, Order, box_shape, inside, transpose
from .operation import RESULTS, SOURCE, Operand, Operation
from .types import Array, Data, Lazy, Shape

type Outputs[A: Data] = dict[Operand, A]


class Request[A: Data]:
    """An operation with its operands. An output that is not among the `arrays` is yet to be made.

    `shape` is the source's or, with no source, that of the items. A parameter's array has the
    shape that its side's blocks give, or no axes if it is a single value.
    """

    __slots__ = (
        "added_axes",
        "arrays",
        "dropped_axis",
        "is_for_any_shape",
        "names",
        "numbers",
        "operation",
        "shape",
    )

    def __init__(
        self,
        operation: Operation,
        shape: Shape,
        arrays: Mapping[Operand, A],
        numbers: Mapping[Operand, float],
        names: Mapping[Operand, str],
        added_axes: int = 0,
        is_for_any_shape: bool = False,
        dropped_axis: int | None = None,
    ) -> None:
        self.operation = operation
        self.shape = shape
        self.arrays: Final = arrays  # so that Request is covariant in A
        self.numbers = numbers
        self.names = names  # of the parameters that the caller gave, for errors
        self.added_axes = added_axes  # of length 1, which the caller's `out` has in front
        self.is_for_any_shape = is_for_any_shape  # validation looked at no length
        self.dropped_axis = dropped_axis  # of length 1, which the caller's result lacks

    def on[B: Data](
        self, operation: Operation, shape: Shape, arrays: Mapping[Operand, B]
    ) -> Request[B]:
        """Other work for the same call."""
        return Request(operation, shape, arrays, self.numbers, self.names)

    def with_arrays[B: Data](self, more: Mapping[Operand, B]) -> Request[A | B]:
        return self.on(self.operation, self.shape, {**self.arrays, **more})

    def _has_axes(self, operand: Operand) -> bool:
        """Whether the operand's axes are the source's."""
        if operand is SOURCE or operand in RESULTS:
            return True
        return bool(self.operation.side_of(operand).blocks and self.arrays[operand].ndim)

    def transposed(self: Request[Array], order: Order | None) -> Request[Array]:
        if order is None:
            return self
        arrays = {
            operand: transpose(array, order) if self._has_axes(operand) else array
            for operand, array in self.arrays.items()
        }
        shape = tuple(self.shape[axis] for axis in order)
        return self.on(self.operation.transposed(order), shape, arrays)

    def part(self: Request[Array], box: Box) -> Request[Array]:
        """The same work on a box that starts at a block's edge, or lies within one block."""
        arrays = {
            operand: inside(array, self.operation.box_of(operand, box))
            if self._has_axes(operand)
            else array
            for operand, array in self.arrays.items()
        }
        return self.on(self.operation, box_shape(box), arrays)


def is_lazy(value: object) -> TypeIs[Lazy]:
    dask_array = sys.modules.get("dask.array")
    return dask_array is not None and isinstance(value, dask_array.Array)


def is_in_memory(request: Request[Data]) -> TypeIs[Request[Array]]:
    return not any(map(is_lazy, request.arrays.values()))
