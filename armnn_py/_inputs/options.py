"""Checks of single arguments that are not arrays."""

import math
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from .._model.messages import shown
from .._model.operation import Encoding, Rounding
from .._model.types import TYPES, Array, DType, ElementType, Family, Shape, element_type
from .._native.settings import IeeeMode
from .arrays import MAX_RANK, as_array
from .tensors import torch_type_name

if TYPE_CHECKING:
    import torch

type TypeLike = DTypeLike | torch.dtype | None
type PerAxis = int | tuple[int, ...] | None

_ENCODINGS = {rounding.name.lower(): Encoding(rounding) for rounding in Rounding}


def as_integer(value: object, name: str) -> int:
    if type(value) is int:
        return value
    try:
        if isinstance(value, SupportsIndex) and not isinstance(value, bool | np.bool_):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(f"{name} is {shown(value)}, but must be an integer")


def as_flag(value: object, name: str) -> bool:
    is_number = isinstance(value, (int, float, np.bool_, np.number))
    if not is_number or isinstance(value, np.timedelta64) or value not in (0, 1):
        raise TypeError(f"{name} is {shown(value)}, but must be True or False")
    return bool(value)


def as_shape(value: object) -> Shape:
    extents = value if isinstance(value, Iterable) and np.iterable(value) else [value]
    shape = tuple(as_integer(extent, "a length in shape") for extent in extents)
    if len(shape) > MAX_RANK:
        raise ValueError(f"shape has {len(shape)} axes, but an array has at most {MAX_RANK}")
    if max(shape, default=0) > sys.maxsize:
        raise ValueError(f"shape is {shown(shape)}, which is too large for an array")
    if min(shape, default=0) < 0:
        raise ValueError(f"shape is {shown(shape)}, but no length may be negative")
    return shape


def as_axis(value: object, rank: int, name: str = "axis") -> int:
    axis = as_integer(value, name)
    if not -rank <= axis < rank:
        choices = f"use {-rank} to {rank - 1}" if rank else "add one"
        raise ValueError(f"{name} is {shown(axis)}, but the data has {rank} axes; {choices}")
    return axis % rank


def _one_or_several(value: object) -> Sequence[object]:
    return value if isinstance(value, (tuple, list)) else [value]


def as_axes(value: object, rank: int, name: str = "axis") -> Shape | None:
    if value is None:
        return None
    axes = tuple([as_axis(axis, rank, name) for axis in _one_or_several(value)])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name} is {shown(value)}, which names an axis twice")
    return axes


def as_block_sizes(value: object, axis: object) -> Shape:
    """One for each axis in `axis`, or none. LiteRT reports 0 for no blocks."""
    if value is None:
        return ()
    sizes = [as_integer(size, "block_size") for size in _one_or_several(value)]
    if sizes == [0]:
        return ()
    if min(sizes, default=1) <= 0:
        raise ValueError(f"block_size is {shown(value)}, but must be positive")
    if axis is None:
        raise ValueError(
            f"block_size is {shown(value)}, so pass the axis that the blocks run along"
        )
    if len(sizes) != len(_one_or_several(axis)):
        raise ValueError(
            f"block_size is {shown(value)}, but axis is {shown(axis)}; give one size for each axis"
        )
    return tuple([min(size, sys.maxsize) for size in sizes])


def as_type(
    dtype: object, family: Family, argument: str = "dtype", remedy: str = ""
) -> ElementType:
    """The member of `family` that a dtype argument names."""
    name = dtype if isinstance(dtype, str) else torch_type_name(dtype) or dtype
    if isinstance(name, str) and name == "float4_e2m1fn_x2":
        raise TypeError(
            f"{argument} is {name}, which is packed; use 'float4_e2m1fn' and pack_nibbles"
        )
    if isinstance(name, str) and name in TYPES:
        return family.require(TYPES[name], argument, remedy)
    try:
        resolved: DType = np.dtype(name)  # type: ignore[call-overload]
    except TypeError, ValueError, SyntaxError, OverflowError:
        raise TypeError(
            f"{argument}={shown(dtype)} is not a dtype; use a NumPy dtype or a name such as 'int8'"
        ) from None
    return family.require(element_type(resolved) or resolved, argument, remedy)


def result_type(
    dtype: object, out: Array | None, family: Family, default: ElementType | None, remedy: str = ""
) -> ElementType:
    """`dtype`, else `out`'s, else the default."""
    from_out = None if out is None else family.require(out.dtype, "out", remedy)
    if dtype is None:
        chosen = from_out or default
        if chosen is None:
            raise TypeError("dtype is missing; name the codes' type, such as dtype='int8'")
        return chosen
    chosen = as_type(dtype, family, remedy=remedy)
    if from_out not in (None, chosen):
        raise TypeError(
            f"dtype is {chosen}, but out has type {from_out}; make them agree, or drop dtype"
        )
    return chosen


def _as_number(value: object, name: str) -> float:
    array = as_array(value, name)
    if array.size != 1:  # HDF5 holds an attribute as an array of one
        raise TypeError(f"{name} is {shown(value)}, but must be one number")
    with IeeeMode():
        return float(array.astype(float).item())


def as_beta(value: object) -> float:
    with IeeeMode():
        beta = float(np.float32(value if type(value) is float else _as_number(value, "beta")))
    if not 0 < beta < math.inf:
        raise ValueError(f"beta is {shown(value)}, but must be positive and finite as a float32")
    return beta


def as_code(value: object, element: ElementType, name: str) -> float:
    number = _as_number(value, name)
    with IeeeMode():
        nearest = float(np.array(number).astype(element.dtype))
    if not element.lowest <= number <= element.highest or nearest != number:
        raise ValueError(
            f"{name} is {shown(value)}, but must be one of {element}'s values, "
            f"from {element.lowest} to {element.highest}"
        )
    return number + 0.0


def as_code_range(pair: object, element: ElementType, name: str) -> tuple[int, int]:
    if element.is_minifloat:
        raise ValueError(
            f"{name} is {shown(pair)}, but {element} takes none; drop it, and clip the floats"
        )
    if as_array(pair, name).shape != (2,) or not isinstance(pair, Iterable):
        raise TypeError(f"{name} is {shown(pair)}, but must be a pair (low, high)")
    low, high = (math.floor(as_code(code, element, f"a code in {name}")) for code in pair)
    if low > high:
        raise ValueError(f"{name} is {low, high}, but low must not be above high")
    return low, high


def as_encoding(
    element: ElementType, rounding: object, limits: object = None, nan: object = None
) -> Encoding:
    if not isinstance(rounding, str) or rounding not in _ENCODINGS:
        raise ValueError(f"rounding is {shown(rounding)}, but must be one of {tuple(_ENCODINGS)}")
    if element.is_minifloat and rounding != "half_even":
        raise ValueError(
            f"rounding is {shown(rounding)}, but {element} always rounds ties to even; drop it"
        )
    encoding = _ENCODINGS[rounding]
    if limits is not None:
        encoding = encoding._replace(limits=as_code_range(limits, element, "limits"))
    if nan is not None:
        if element.has_nan:
            raise ValueError(f"nan is {shown(nan)}, but NaN stays NaN in {element}; drop it")
        encoding = encoding._replace(nan=as_code(nan, element, "nan"))
    return encoding
