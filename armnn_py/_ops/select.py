"""The greatest values along an axis, of floats or of codes as they are."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import (
    Out,
    as_array,
    as_codes,
    as_data,
    is_untyped,
    require_distinct,
    require_real,
)
from .._inputs.operands import Operands
from .._inputs.options import TypeLike, as_axis, as_integer, result_type
from .._model.messages import shown
from .._model.operation import SOURCE, TARGET, Kind, Operation, Resizing, Side
from .._model.request import Request
from .._model.types import (
    COMPARABLE,
    FLOAT64,
    INDICES,
    INTP,
    TYPES,
    Array,
    Data,
    ElementType,
    Shape,
    working_type,
)
from .._run.entry import entry

_FLOAT32_COUNTS_TO = 1 << 24


class TopK(NamedTuple):
    """What `top_k` returns: the values, and where they are along the axis.

    >>> ann.top_k([0.5, 2.0, 1.0], 2).indices
    array([1, 2])
    """

    values: Array
    indices: Array


def _as_comparable(x: object) -> Data:
    """Python integers count as int32, or as float64 among floats or beyond 64 bits."""
    if not is_untyped(x):
        return as_data(x, "x")
    array = as_array(x, "x")
    if array.dtype.kind in "iu":
        return as_codes(x, "x", candidates=(TYPES["int32"],))
    if array.dtype == np.float64:
        require_distinct(x, array, "x")
    return array


def _as_line_axis(axis: object, rank: int) -> int:
    if axis is None:
        raise TypeError("axis is None, but must be an integer; for the whole array, pass x.ravel()")
    return as_axis(axis, rank)


def _element_of(x: Data) -> ElementType:
    require_real(x, "x")
    return COMPARABLE.require(x.dtype, "x", "convert it to int32 or float64")


def _selection(
    kind: Kind, element: ElementType, result: ElementType, shape: Shape, axis: int, count: int
) -> Operation:
    length = shape[axis]
    if not length:
        raise ValueError(f"x has shape {shape}, so axis {axis} has no values to choose from")
    # C holds the places of columns in the working type too. A lone line is no column.
    working = (
        FLOAT64 if _FLOAT32_COUNTS_TO < length < math.prod(shape) else working_type(element.dtype)
    )
    resizing = Resizing(axis, length, count)
    return Operation(
        kind, Side(element), Side(result), axis=axis, working=working, resizing=resizing
    )


def argmax_operation(
    element: ElementType, index_type: ElementType, shape: Shape, axis: int, index_name: str
) -> Operation:
    if shape[axis] - 1 > index_type.highest:
        raise ValueError(
            f"{index_name} has type {index_type}, but axis {axis} has indices up to "
            f"{shape[axis] - 1}; use a wider type"
        )
    return _selection(Kind.ARGMAX, element, index_type, shape, axis, 1)


def argmax(x: ArrayLike, axis: int = -1, *, dtype: TypeLike = None, out: Out = None) -> Array:
    """The index of the greatest value along `axis`, as ``np.argmax`` gives it.

    `x` is floats or codes. The lower index wins a tie, and NaN is greatest. The result is
    ``np.intp``, or any integer type that holds the indices.

    >>> ann.argmax(np.int8([[3, 9, 9], [-1, -5, -2]]), dtype="uint8")
    array([1, 0], dtype=uint8)
    """
    return _argmax(x if type(x) is ndarray else _as_comparable(x), axis, dtype, out)


@entry(ndarray, x=SOURCE, out=TARGET)
def _argmax(x: Data, axis: object, dtype: object, out: object) -> Request[Data]:
    element = _element_of(x)
    along = _as_line_axis(axis, x.ndim)
    operands = Operands(x.shape, x, out)
    index_type = result_type(dtype, operands.out, INDICES, INTP)
    index_name = "out" if dtype is None else "dtype"
    return operands.request(
        argmax_operation(element, index_type, x.shape, along, index_name), along
    )


def top_k(x: ArrayLike, k: int, axis: int = -1) -> TopK:
    """The `k` greatest values along `axis`, from the greatest down, and their indices.

    The values keep the type of `x`, and the axis stays, with length `k`. The order is `argmax`'s.

    >>> ann.top_k(np.uint8([7, 200, 7, 90]), 3)
    TopK(values=array([200,  90,   7], dtype=uint8), indices=array([1, 3, 0]))
    """
    return _top_k(x if type(x) is ndarray else _as_comparable(x), k, axis)


@entry(TopK, x=SOURCE)
def _top_k(x: Data, k: object, axis: object) -> Request[Data]:
    element = _element_of(x)
    along = _as_line_axis(axis, x.ndim)
    count = as_integer(k, "k")
    operation = _selection(Kind.TOP_K, element, element, x.shape, along, count)
    if not 1 <= count <= x.shape[along]:
        raise ValueError(
            f"k is {shown(count)}, but must be from 1 to {x.shape[along]}, the axis's length"
        )
    return Operands(x.shape, x).request(operation)
