"""How ggml chooses a block's scales, in plain NumPy, for the reference backend.

Every step is float32, products group from the left, and sums go in the order of the values.
A row of each array is a block or a sub-block.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._model.types import Array
from .reference_order import is_less, lesser

F32 = np.float32
ZERO = F32(0)
NEGLIGIBLE = F32(1e-15)


class Fit(NamedTuple):
    """Codes and multipliers are less their zero."""

    factors: Array  # the scale, and any min, before they are narrowed
    codes: Array
    multipliers: Array | None = None


def nearest(x: Array) -> Array:
    """The nearest integer, modulo 2^23 as ggml takes it."""
    biased = np.asarray(x + F32(1.5 * 2**23))
    return np.asarray((biased.view(np.int32) & 0x7FFFFF) - 0x400000, F32)


def total(terms: Array) -> Array:
    return np.asarray(np.add.accumulate(terms, axis=1)[:, -1:])


def at_first(x: Array, find: Callable[..., Array], key: Array) -> Array:
    return np.take_along_axis(x, find(key.astype(np.float64), axis=1, keepdims=True), axis=1)


def peak_of(x: Array) -> Array:
    """The first value of the greatest magnitude, or +0."""
    return np.asarray(at_first(x, np.argmax, np.abs(x)) + ZERO)


def gain_of(scale: Array) -> Array:
    return np.where(np.isfinite(F32(1) / scale), F32(1) / scale, ZERO)


def fit_magnitude(x: Array) -> Fit:
    scale = np.abs(peak_of(x)) / F32(127)
    steps = (x * gain_of(scale)).astype(np.float64)
    return Fit(scale, np.trunc(steps + np.copysign(0.5, steps)))


def fit_peak(zero: int, x: Array) -> Fit:
    scale = peak_of(x) / F32(-zero)
    codes = np.trunc(x * gain_of(scale) + F32(zero + 0.5))
    return Fit(scale, np.minimum(codes - zero, zero - 1))


def fit_range(highest: int, x: Array) -> Fit:
    low = at_first(x, np.argmin, x)
    scale = (at_first(x, np.argmax, x) - low) / F32(highest)
    return Fit(np.hstack([scale, low]), np.trunc((x - low) * gain_of(scale) + F32(0.5)))


def search_range(x: Array, highest: int, first_extra: float, trials: int) -> list[Array]:
    """The codes, the scale and the min with the least weighted error."""
    is_short = x.shape[1] == 16
    # On 32-bit Arm, NumPy's float32 square root is not correctly rounded.
    typical = np.sqrt(total(x * x) / F32(32), dtype=np.float64).astype(F32)
    weights = np.abs(x) if is_short else typical + np.abs(x)

    def with_error(codes: Array, scale: Array, low: Array) -> list[Array]:
        misses = scale * codes + low - x
        return [
            codes,
            scale,
            low,
            total(weights * (np.abs(misses) if is_short else misses * misses)),
        ]

    low = lesser(at_first(x, np.argmin, x), ZERO)
    high = at_first(x, np.argmax, x)
    has_range = is_less(low, high)
    gain = np.where(has_range, F32(highest) / (high - low), ZERO)
    scale = np.where(has_range, F32(1) / gain, ZERO)
    best = with_error(nearest(gain * (x - low)).clip(0, highest), scale, low)
    weight = total(weights)
    weighted_x = total(weights * x)
    for trial in range(trials):
        origin = best[2]
        gain = (F32(first_extra) + F32(0.1) * F32(trial) + F32(highest)) / (high - origin)
        codes = nearest(gain * (x - origin)).clip(0, highest)
        code = total(weights * codes)
        code_squared = total(weights * codes * codes)
        code_times_x = total(weights * codes * x)
        determinant = weight * code_squared - code * code
        scale = (weight * code_times_x - weighted_x * code) / determinant
        low = (code_squared * weighted_x - code * code_times_x) / determinant
        scale = np.where(low > 0, code_times_x / code_squared, scale)
        tried = with_error(codes, scale, np.where(low > 0, ZERO, low))
        is_better = has_range & (determinant > 0) & (tried[3] < best[3])
        best = [np.where(is_better, new, old) for new, old in zip(tried, best, strict=True)]
    return best[:3]


def fit_sub_ranges(length: int, highest: int, first_extra: float, trials: int, x: Array) -> Fit:
    codes, scales, lows = search_range(x.reshape(-1, length), highest, first_extra, trials)
    count = x.shape[1] // length
    wanted = np.stack([scales.reshape(-1, count), -lows.reshape(-1, count)], axis=1)
    top = F32(15 if length == 16 else 63)
    greatest = np.fmax.reduce(wanted, axis=2, keepdims=True, initial=0) + ZERO
    gain = np.where(greatest > 0, top / greatest, ZERO)
    multipliers = nearest(gain * wanted).astype(np.int32) % 256  # a negative one wraps around
    if length == 16:  # and then spills into the min, with which it shares a byte
        multipliers[:, 1] |= multipliers[:, 0] >> 4
    else:
        multipliers = np.minimum(multipliers, 63)
    return Fit(greatest[..., 0] / top, codes, multipliers)


class Trial(NamedTuple):
    """Signed codes, with sums in which a value's weight is its square."""

    codes: Array
    code_times_x: Array
    code_squared: Array

    @property
    def scale(self) -> Array:
        return np.where(self.code_squared > 0, self.code_times_x / self.code_squared, ZERO)

    def unless(self, is_better: Array, other: Trial) -> Trial:
        return Trial(*(np.where(is_better, new, old) for new, old in zip(other, self, strict=True)))


def try_peak_at(x: Array, zero: int, tenths: int) -> Trial:
    gain = -(F32(zero) + F32(0.1) * F32(tenths)) / peak_of(x)
    codes = nearest(gain * x).clip(-zero, zero - 1)
    return Trial(codes, total(x * x * x * codes), total(x * x * codes * codes))


def search_scale(x: Array, zero: int) -> Trial:
    best = try_peak_at(x, zero, 0)
    for tenths in (*range(-9, 0), *range(1, 10)):
        tried = try_peak_at(x, zero, tenths)
        merit = best.scale * best.code_times_x
        is_better = tried.code_times_x * tried.code_times_x > merit * tried.code_squared
        best = best.unless((tried.code_squared > 0) & is_better, tried)
    return best


def refine_codes(x: Array, zero: int) -> Trial:
    best = try_peak_at(x, zero, 0)
    for i in 5 * list(range(x.shape[1])):
        value = x[:, i : i + 1]
        old = best.codes[:, i : i + 1]
        fit = best.code_times_x - value * value * value * old
        norm = best.code_squared - value * value * old * old
        new = nearest(value * norm / fit).clip(-zero, zero - 1)
        may_change = (fit > 0) & (new != old)
        fit = fit + value * value * value * new
        norm = norm + value * value * new * new
        is_better = fit * fit * best.code_squared > best.code_times_x * best.code_times_x * norm
        codes = np.where(np.arange(x.shape[1]) == i, new, best.codes)
        best = best.unless(may_change & (norm > 0) & is_better, Trial(codes, fit, norm))
    return best


def fit_sub_scales(
    search: Callable[[Array, int], Trial], zero: int, multiplier_zero: int, x: Array
) -> Fit:
    sub_blocks = x.reshape(-1, 16)
    best = search(sub_blocks, zero)
    is_negligible = np.abs(peak_of(sub_blocks)) < NEGLIGIBLE
    codes = np.where(is_negligible, -zero, best.codes).reshape(x.shape)
    scales = np.where(is_negligible, ZERO, best.scale).reshape(-1, 16)
    peak = peak_of(scales)
    gain = F32(-multiplier_zero) / peak
    multipliers = np.minimum(nearest(gain * scales), multiplier_zero - 1)
    # Such a block has zero bytes for its multipliers, and in Q6_K for its codes too.
    is_empty = peak == 0
    if search is search_scale:
        is_empty = np.abs(peak) < NEGLIGIBLE
        codes = np.where(is_empty, -zero, codes)
    multipliers = np.where(is_empty, -(multiplier_zero % 128), multipliers)
    return Fit(np.where(is_empty, ZERO, F32(1) / gain), codes, multipliers)


FITS: dict[str, Callable[[Array], Fit]] = {
    "Q8_0": fit_magnitude,
    "Q4_0": partial(fit_peak, 8),
    "Q4_1": partial(fit_range, 15),
    "Q5_0": partial(fit_peak, 16),
    "Q5_1": partial(fit_range, 31),
    "Q2_K": partial(fit_sub_ranges, 16, 3, -0.5, 16),
    "Q3_K": partial(fit_sub_scales, refine_codes, 4, 32),
    "Q4_K": partial(fit_sub_ranges, 32, 15, -1, 21),
    "Q5_K": partial(fit_sub_ranges, 32, 31, -0.5, 16),
    "Q6_K": partial(fit_sub_scales, search_scale, 32, 128),
}
