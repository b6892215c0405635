"""Reads and validates the attributes by which the CF conventions pack a variable."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._inputs.arrays import as_array
from .._inputs.missing import trim_range
from .._model.messages import shown
from .._model.types import Array, DType

type Attributes = Mapping[Any, Any]


class Packing(NamedTuple):
    """Fills and the valid range are values of `stored_dtype`."""

    stored_dtype: DType  # with the signedness that _Unsigned gives it
    decoded_dtype: DType  # which `scale` and `add_offset` have too
    scale: np.floating | None
    add_offset: np.floating | None
    fills: list[float]  # _FillValue comes first
    valid_range: tuple[float, float] | None


def _read_numbers(attributes: Attributes, name: str, count: int | None = None) -> Array | None:
    """A vector, or None for an absent attribute. HDF5 holds one number as an array of one."""
    value = attributes.get(name)
    if value is None:
        return None
    if isinstance(value, str | bytes):
        raise TypeError(f"the attribute {name} is {shown(value)}, but must be numeric")
    numbers = as_array(value, f"the attribute {name}")
    if numbers.squeeze().ndim > 1 or count not in (None, numbers.size):
        expected = {None: "a number or a vector", 1: "one number", 2: "a pair (min, max)"}[count]
        raise ValueError(f"the attribute {name} has shape {numbers.shape}, but must be {expected}")
    return numbers.reshape(-1)


def _read_factor(attributes: Attributes, name: str) -> Array | None:
    numbers = _read_numbers(attributes, name, 1)
    if numbers is not None and not math.isfinite(numbers[0]):
        raise ValueError(f"the attribute {name} is {numbers[0]}, but must be finite")
    return numbers


def _apply_unsigned(attributes: Attributes, dtype: DType) -> DType:
    value = attributes.get("_Unsigned")
    if value is None:
        return dtype
    text = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    text = text.decode("ascii", "replace") if isinstance(text, bytes) else str(text)
    if text.lower() not in ("true", "false"):
        raise ValueError(
            f"the attribute _Unsigned is {shown(value)}, but must be 'true' or 'false'"
        )
    if dtype.kind not in "iu":
        return dtype
    kind = "u" if text.lower() == "true" else "i"
    return np.dtype(f"{kind}{dtype.itemsize}").newbyteorder(dtype.byteorder)


def _convert_to_stored(number: float, file_dtype: DType, stored_dtype: DType) -> float:
    """An attribute has the file's type, so _Unsigned changes its meaning as it does the codes'."""
    if stored_dtype.kind not in "iu":
        with np.errstate(over="ignore"):
            return float(stored_dtype.type(number))
    if not math.isfinite(number) or number != int(number):
        return number
    limits = np.iinfo(file_dtype)
    if limits.min <= number <= limits.max:
        return int(np.array(int(number), file_dtype).astype(stored_dtype))
    return int(number)


def _is_storable(number: float, dtype: DType) -> bool:
    if dtype.kind not in "iu":
        return not math.isnan(number)
    return isinstance(number, int) and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def _require_packed_units(
    name: str, bounds: list[float], codes: list[float], packing: Packing
) -> None:
    """Contrary to CF, float `bounds` may be in unpacked units. `codes`, which reads them as values
    of the stored type, would then mask valid data."""
    limits = np.iinfo(packing.stored_dtype)

    def find_valid_codes(low: float, high: float) -> tuple[int, int]:
        low, high = (min(max(each, limits.min), limits.max) for each in (low, high))
        return trim_range(math.ceil(low), math.floor(high), packing.fills)

    below, above = [-math.inf] * (name == "valid_max"), [math.inf] * (name == "valid_min")
    offset, scale = float(packing.add_offset or 0), float(packing.scale or 1)
    encoded = [(each - offset) / scale for each in below + bounds + above]
    if scale < 0:
        encoded.reverse()
    if find_valid_codes(*below, *codes, *above) != find_valid_codes(*encoded):
        raise ValueError(
            f"the attribute {name} holds {bounds} as floats, which may be codes or unpacked "
            f"values; convert it to {packing.stored_dtype.name} for codes, or else remove it"
        )


def _read_valid_range(
    attributes: Attributes, file_dtype: DType, packing: Packing
) -> tuple[float, float] | None:
    """As in netCDF4, valid_range overrides the other two, and an attribute is ignored unless the
    stored type holds all its numbers."""
    dtype = packing.stored_dtype
    is_integer = dtype.kind in "iu"
    bounds: dict[str, list[float]] = {}
    for name, count in (("valid_range", 2), ("valid_min", 1), ("valid_max", 1)):
        numbers = _read_numbers(attributes, name, count)
        if numbers is None or "valid_range" in bounds:
            continue
        stored = [_convert_to_stored(number, file_dtype, dtype) for number in numbers.tolist()]
        if not all(_is_storable(number, dtype) for number in stored):
            continue
        if is_integer and numbers.dtype.kind not in "iu":
            _require_packed_units(name, numbers.tolist(), stored, packing)
        bounds[name] = stored
    if not bounds:
        return None
    lowest, highest = (
        (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_integer else (-np.inf, np.inf)
    )
    low, high = bounds.get("valid_range") or (
        bounds.get("valid_min", [lowest]) + bounds.get("valid_max", [highest])
    )
    if low > high:
        raise ValueError(
            f"no {dtype.name} value lies in the range {low, high} of {' and '.join(bounds)}; "
            "correct that attribute or _Unsigned, or remove it"
        )
    return low, high


def _choose_decoded_dtype(
    stored_dtype: DType, scale: Array | None, add_offset: Array | None, is_masked: bool
) -> DType:
    """xarray's rule, except that an integer or float16 scale_factor gives float64."""
    is_integer = stored_dtype.kind in "iu"
    if scale is not None or add_offset is not None:
        factors = [scale] if add_offset is None else [scale, add_offset]
        is_float32 = all(each is not None and each.dtype.name == "float32" for each in factors)
        is_wide = add_offset is not None and is_integer and stored_dtype.itemsize >= 4
        return np.dtype(np.float32 if is_float32 and not is_wide else np.float64)
    if is_integer and is_masked:
        return np.dtype(np.float32 if stored_dtype.itemsize <= 2 else np.float64)
    return stored_dtype.newbyteorder("=")


def read_packing(attributes: Attributes, file_dtype: DType) -> Packing:
    if not isinstance(attributes, Mapping):
        raise TypeError(
            f"attributes is a {type(attributes).__name__}, but must be a mapping, "
            "such as xarray's variable.attrs or netCDF4's vars(variable)"
        )
    stored_dtype = _apply_unsigned(attributes, file_dtype)
    factors = [_read_factor(attributes, name) for name in ("scale_factor", "add_offset")]
    vectors = (
        _read_numbers(attributes, "_FillValue", 1),
        _read_numbers(attributes, "missing_value"),
    )
    numbers = [number for vector in vectors if vector is not None for number in vector.tolist()]
    converted = (_convert_to_stored(number, file_dtype, stored_dtype) for number in numbers)
    fills = [fill for fill in converted if _is_storable(fill, stored_dtype)]
    scale, add_offset = (None if each is None else np.float64(each[0]) for each in factors)
    packing = Packing(stored_dtype, stored_dtype, scale, add_offset, fills, None)
    valid_range = _read_valid_range(attributes, file_dtype, packing)
    is_masked = valid_range is not None or not all(map(math.isnan, numbers))
    decoded_dtype = _choose_decoded_dtype(stored_dtype, factors[0], factors[1], is_masked)
    scale, add_offset = (None if each is None else decoded_dtype.type(each[0]) for each in factors)
    return Packing(stored_dtype, decoded_dtype, scale, add_offset, fills, valid_range)
