"""From whatever a user holds to an array, without a copy where there is a way."""

import math
import sys
from array import array as typed_array
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from .._model.messages import shortened, shown
from .._model.request import is_lazy
from .._model.types import FLOAT32, TYPES, Array, Data, DType, ElementType, Lazy, is_real
from .._native.memory import retry_after_release
from .._native.settings import IeeeMode
from .tensors import from_tensor, is_tensor, note_write, torch_type_name, view_of_tensor

if TYPE_CHECKING:
    import torch

type Out = Array | torch.Tensor | None

MAX_RANK = 64
_DLPACK_HOST_DEVICES = (1, 3)  # ordinary and pinned memory
_FLAT_SEQUENCES = (str, bytes, bytearray, memoryview, range, typed_array)
_NON_SEQUENCE_ATTRIBUTES = (
    "__array__",
    "__array_interface__",
    "__array_struct__",
    "__dlpack__",
    "__dask_graph__",
    "keys",
)
_AFFINE_CANDIDATES = TYPES["int16"], TYPES["uint16"], TYPES["int32"], TYPES["uint32"]


def is_untyped(value: object) -> bool:
    """Whether it is plain Python data, whose type the operation decides."""
    return isinstance(value, (int, float, list, tuple, range)) and not isinstance(value, np.generic)


def _is_masked(value: object) -> bool:
    """True for the masked arrays of NumPy, astropy and others. pandas' `mask` is a method."""
    attribute = getattr(type(value), "mask", None)
    return attribute is not None and not callable(attribute) and value.mask is not None  # type: ignore[attr-defined]


def _may_hold_arrays(value: object) -> TypeGuard[Sequence[object]]:
    """Whether NumPy would read it item by item."""
    kind = type(value)
    is_sequence = hasattr(kind, "__len__") and hasattr(kind, "__getitem__")
    return (
        is_sequence
        and not isinstance(value, _FLAT_SEQUENCES)
        and not any(hasattr(kind, name) for name in _NON_SEQUENCE_ATTRIBUTES)
    )


def _checked_items(items: Iterable[object], name: str, ancestors: tuple[int, ...] = ()) -> object:
    """A nested list whose arrays have each been through the same checks as one on its own."""
    if id(items) in ancestors or len(ancestors) >= MAX_RANK:
        raise ValueError(
            f"{name} is not a rectangular array of numbers: "
            f"it contains itself, or has over {MAX_RANK} axes"
        )
    if all(issubclass(kind, (int, float, np.generic)) for kind in {*map(type, items)}):
        return items
    ancestors += (id(items),)
    return [
        _checked_items(item, name, ancestors) if _may_hold_arrays(item) else _convert(item, name)
        for item in items
    ]


def _holds_python_integer(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_holds_python_integer, value))
    return type(value) in (int, range)


def _is_on_other_device(value: object) -> bool:
    try:
        return value.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES  # type: ignore[attr-defined]
    except AttributeError, BufferError:  # DLPack cannot describe an array on several devices
        return False


@retry_after_release
def _from_foreign(value: object, name: str) -> Array:
    if hasattr(value, "__dask_graph__") and value.__dask_graph__():
        raise TypeError(
            f"{name} is or holds a lazy array, which this call would load; "
            "use its compute(), or pass a Dask array itself"
        )
    if _is_on_other_device(value):
        raise TypeError(f"{name} is on another device; copy it to the CPU first")
    items = _checked_items(value, name) if _may_hold_arrays(value) else value
    try:
        exported = np.asanyarray(items)  # __array__ may return a masked array
    except ValueError as error:
        raise ValueError(
            f"{name} is not a rectangular array of numbers: {shortened(error)}"
        ) from None
    array = _convert(exported, name)
    if array.dtype == np.int32 and sys.maxsize < 2**32 and _holds_python_integer(value):
        return array.astype(np.int64)  # as NumPy itself gives on 64-bit systems
    if array.dtype != object:
        return array
    if hasattr(value, "__dlpack__"):
        return np.from_dlpack(value)
    is_large_integers = is_untyped(value) and all(type(item) in (int, float) for item in array.flat)
    return array.astype(float) if is_large_integers else array


def _convert(value: object, name: str) -> Array:
    if is_tensor(value):
        return from_tensor(value, name)
    if _is_masked(value):
        raise TypeError(
            f"{name} is a masked array, or holds one, whose mask would be lost; "
            "use its filled(np.nan), or for codes filled(fill_value)"
        )
    if isinstance(value, bytes):
        raise TypeError(
            f"{name} is bytes, which have no type or shape; "
            f"pass np.frombuffer({name}, dtype).reshape(shape)"
        )
    if isinstance(value, (np.ndarray, np.generic)):
        return np.asarray(value)
    try:
        with IeeeMode():
            return _from_foreign(value, name)
    except OverflowError:
        raise ValueError(f"{name} is or holds an integer too large for a float") from None
    except (RuntimeError, BufferError) as error:
        raise TypeError(f"{name} cannot be read as a dense array: {shortened(error)}") from error


def require_real(array: Data, name: str) -> None:
    if is_real(array.dtype):
        return
    if array.dtype.kind in "mM":
        duration = f"({name} - np.nanmin({name}))" if array.dtype.kind == "M" else name
        raise TypeError(
            f"{name} has type {array.dtype}, but must be integers or floats; "
            f"pass {duration} / np.timedelta64(1, 's'), in which NaT is NaN"
        )
    if isinstance(array, np.ndarray) and not array.ndim:
        raise TypeError(f"{name} is {shown(array.item())}, but must be an integer or a float")
    raise TypeError(
        f"{name} has type {shortened(array.dtype)}, but must be integers or floats; "
        "convert it to float64"
    )


def as_array(value: object, name: str) -> Array:
    array = value if type(value) is np.ndarray else _convert(value, name)
    require_real(array, name)
    return array


def _as_lazy(lazy: Lazy, name: str) -> Lazy:
    """The same Dask array with no empty chunks, or with one chunk if it is itself empty."""
    require_real(lazy, name)
    if any(map(math.isnan, lazy.shape)):
        raise ValueError(
            f"{name} is a Dask array with unknown chunk sizes; call compute_chunk_sizes() on it"
        )
    if lazy.size:
        tidy: Lazy = lazy.rechunk(tuple(tuple(filter(None, lengths)) for lengths in lazy.chunks))
    else:
        tidy = sys.modules["dask.array"].empty(lazy.shape, dtype=lazy.dtype, chunks=-1)
    return tidy


def as_data(value: object, name: str) -> Data:
    """An array, which stays lazy if it is."""
    return _as_lazy(value, name) if is_lazy(value) else as_array(value, name)


def require_distinct(numbers: object, floats: Array, name: str) -> None:
    """Python numbers that differ must still differ in `floats`, which is their conversion."""
    with IeeeMode():
        wide = floats.astype(float)
    may_be_rounded = np.isfinite(wide)
    if floats.itemsize == 8:
        may_be_rounded &= np.abs(wide) >= 2.0**53
        if not may_be_rounded.any() or not _holds_python_integer(numbers):
            return
    originals: dict[float, object] = {}
    pairs = zip(np.array(numbers, object)[may_be_rounded], wide[may_be_rounded], strict=True)
    for number, rounded in pairs:
        exact = number.item() if isinstance(number, np.generic) else number
        if originals.setdefault(rounded, exact) != exact:
            raise ValueError(
                f"{name} holds {shown(originals[rounded])} and {shown(exact)}, which are equal as "
                f"{floats.dtype}; subtract a common offset first"
            )


@retry_after_release
def narrow_numbers(numbers: Array, dtype: DType, name: str) -> Array:
    """Python numbers as floats of that type. None may overflow, or be flushed to 0."""
    with IeeeMode():
        narrowed = numbers.astype(dtype)
        wide = narrowed.astype(float)
        is_lost = (np.isfinite(wide) != np.isfinite(numbers)) | ((wide == 0) & (numbers != 0))
        if is_lost.any():
            index = is_lost.argmax()
            raise ValueError(
                f"{name} holds {numbers.flat[index]}, which is {wide.flat[index]} as a {dtype}; "
                f"rescale it, or pass a {dtype} array to accept that"
            )
    return narrowed


def as_math_values(value: object, name: str) -> Data:
    """Python numbers count as float32, which is what the math functions work in."""
    data = as_data(value, name)
    if is_untyped(value) and data.dtype.itemsize == 8:
        return narrow_numbers(np.asarray(data), FLOAT32.dtype, name)
    return data


def as_codes(
    value: object,
    name: str,
    zero_point: object = 0,
    fill_value: object = None,
    candidates: tuple[ElementType, ...] = _AFFINE_CANDIDATES,
) -> Data:
    """Python integers take the first candidate that holds them, the zero point and the fill."""
    if not is_untyped(value):
        return as_data(value, name)
    array = as_array(value, name)
    if array.itemsize < 8:
        return array
    if array.size and array.dtype.kind == "f":
        raise TypeError(f"{name} holds floats, but codes must be integers")
    least = int(array.min(initial=0))
    most = int(array.max(initial=0))
    fitting = [each for each in candidates if each.lowest <= least and most <= each.highest]
    if not fitting:
        names = " or ".join(map(str, candidates))
        raise ValueError(
            f"{name} runs from {array.min()} to {array.max()}, beyond {names}; "
            "pass an array of the codes' type"
        )
    others = as_array(zero_point, "zero_point").astype(float)
    if fill_value is not None:
        fills = as_array(fill_value, "fill_value").astype(float)
        others = np.append(others, fills[~np.isnan(fills)])
    with_others = (
        each for each in fitting if ((each.lowest <= others) & (others <= each.highest)).all()
    )
    return array.astype(next(with_others, fitting[0]).dtype)


def as_out(out: object, name: str = "out") -> Array:
    """A writable array over the same memory."""
    if is_tensor(out) and out.is_neg():
        raise TypeError(f"{name} is a lazily negated view; pass {name}.resolve_neg()")
    if not isinstance(out, np.ndarray) and not is_tensor(out):
        raise TypeError(
            f"{name} is a {type(out).__name__}, but must be a NumPy array or a PyTorch tensor"
        )
    array = as_array(out, name)
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only; pass a writable array")
    steps = zip(array.shape, array.strides, strict=True)
    if array.size and any(extent > 1 and not stride for extent, stride in steps):
        raise ValueError(f"{name} is broadcast, so its elements share memory; pass a copy of it")
    if is_tensor(out):
        note_write(out)
    return array


def adopt(value: object, is_written: bool) -> object:
    """What validation would make of a value without copying it, or None if that is in doubt."""
    if isinstance(value, (np.ndarray, np.generic)):
        return (
            None
            if _is_masked(value) or (is_written and isinstance(value, np.generic))
            else np.asarray(value)
        )
    if not is_tensor(value):
        return torch_type_name(value)
    view = view_of_tensor(value)
    if is_written and view is not None:
        note_write(value)
    return view
