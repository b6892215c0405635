"""`fill_value` and `valid_range`: the codes that stand for missing data."""

import itertools
import math
from collections.abc import Iterable

from .._model.messages import shown
from .._model.operation import CodeMask, Encoding, Side
from .._model.types import ElementType
from .arrays import as_array
from .options import as_code, as_code_range


def _as_fills(fill_value: object, element: ElementType) -> list[int]:
    """Distinct codes, in the given order. A NaN equals no code, and is dropped."""
    if fill_value is None:
        return []
    if element.is_minifloat:
        hint = "NaN stays NaN, so drop it" if element.has_nan else "use nan= to replace NaN"
        raise ValueError(
            f"fill_value is {shown(fill_value)}, but only integer codes take one; "
            f"in {element}, {hint}"
        )
    values = as_array(fill_value, "fill_value")
    if values.ndim > 1 and values.size > 1:
        raise TypeError(f"fill_value has shape {values.shape}, but must be a code or a vector")
    numbers = (value for value in values.ravel().tolist() if not math.isnan(value))
    return list(dict.fromkeys(int(as_code(number, element, "fill_value")) for number in numbers))


def _as_valid_range(valid_range: object, element: ElementType) -> tuple[int, int]:
    if valid_range is None:
        return element.lowest, element.highest
    return as_code_range(valid_range, element, "valid_range")


def trim_range(low: int, high: int, fills: Iterable[float]) -> tuple[int, int]:
    """Moves each end inwards past any fills, but leaves at least one code."""
    reserved = set(fills)
    while low < high and low in reserved:
        low += 1
    while low < high and high in reserved:
        high -= 1
    return low, high


def apply_decoder_mask(side: Side, fill_value: object, valid_range: object) -> Side:
    fills = _as_fills(fill_value, side.type)
    if valid_range is None and len(fills) <= 1:
        return side._replace(fill=next(iter(fills), None))
    low, high = trim_range(*_as_valid_range(valid_range, side.type), fills)
    return side._replace(mask=CodeMask(low, high, tuple(c for c in fills if low <= c <= high)))


def _find_substitute(fill: int, fills: list[int], element: ElementType) -> int:
    """The nearest code that is no fill, towards the middle of the type's range."""
    step = 1 if 2 * fill < element.lowest + element.highest else -1
    return next(code for code in itertools.count(fill, step) if code not in fills)


def apply_encoder_mask(
    side: Side, encoding: Encoding, fill_value: object, valid_range: object, has_add_offset: bool
) -> tuple[Side, Encoding]:
    """NaN gets the first fill, and no other value gets any fill or a code outside `valid_range`.

    An offset or a valid range marks stored data, which saturates only if there are limits.
    """
    fills = _as_fills(fill_value, side.type)
    if fills and encoding.nan is not None:
        raise ValueError(
            "fill_value and nan are both given; keep fill_value to reserve a code for NaN, "
            "or nan only to replace it"
        )
    min_valid, max_valid = _as_valid_range(valid_range, side.type)
    low, high = encoding.limits or (min_valid, max_valid)
    low, high = trim_range(max(low, min_valid), min(high, max_valid), fills)
    if low > high or low in fills:
        arguments = {
            "limits": encoding.limits,
            "valid_range": valid_range,
            "fill_value": fill_value,
        }
        given = (f"{name}={shown(value)}" for name, value in arguments.items() if value is not None)
        raise ValueError(f"no code but fill_value is left for the data by {' and '.join(given)}")
    checks_range = encoding.limits is None and (has_add_offset or valid_range is not None)
    substitutes = {c: _find_substitute(c, fills, side.type) for c in fills if low < c < high}
    encoding = encoding._replace(limits=(low, high), checks_range=checks_range)
    if fills:
        side = side._replace(fill=fills[0])
        encoding = encoding._replace(nan=fills[0], substitute=substitutes.pop(fills[0], None))
    if checks_range or substitutes:
        mask = CodeMask(min_valid, max_valid, tuple(substitutes), tuple(substitutes.values()))
        side = side._replace(mask=mask)
    return side, encoding
