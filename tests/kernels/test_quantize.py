import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOAT_CODES,
    FLOATS,
    INTEGER_CODES,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    code_range,
    every_value,
    f32,
    near_ties,
    random_scales,
    random_zero_points,
    signed_scales,
)

pytestmark = pytest.mark.usefixtures("isa")


def test_ties_fall_as_true_division_has_them(rng):
    # Significands around the ones that the reciprocal is refused for, as well as ordinary ones.
    low_bits = (rng.integers(0, 128, (21, 1)) << 16) + np.arange(-10, 11)[:, None] + 0x3C000000
    hard = np.int32(low_bits.ravel()).view(np.float32)
    extreme = f32([1e-45, 1e-41, 2**-126, 2**-65, 2**-64, 1e-20, 2**63, 2**64, 1e30, 1e36, 3.4e38])
    for scale in (*random_scales(rng, 100), *hard, *extreme, 1 - 2**-24, 1 / 255, 0.1, 3):
        x, zero_point = near_ties(f32(scale)), int(rng.integers(0, 256))
        for signed in (scale, -scale):
            want = np.clip(np.rint(x / f32(signed)) + zero_point, 0, 255).astype(np.uint8)
            assert_same(ann.quantize(x, signed, zero_point, "uint8"), want)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_every_threshold(rng, dtype, rounding):
    low, high = code_range(dtype)
    for zero_point in (low, low + 1, high):
        scale = random_scales(rng, ())
        ends = [
            (code - zero_point - 150, code - zero_point + 150) for code in (low, zero_point, high)
        ]
        x = np.concatenate([near_ties(scale, *end) for end in ends])
        assert_matches_reference("quantize", x, scale, zero_point, dtype, rounding=rounding)


@pytest.mark.parametrize("floats", FLOATS[1:])
@pytest.mark.parametrize("dtype", CODES)
def test_every_narrow_float(floats, dtype):
    nan = None if dtype.startswith("float8") else 1
    x = every_value(floats)
    assert_matches_reference("quantize", x, 0.3, 0, dtype, nan=nan)
    assert_matches_reference("quantize", x[np.abs(f32(x)) < 100], 0.25, 0, dtype)


@pytest.mark.parametrize("dtype", FLOAT_CODES)
def test_float_codes_round_to_nearest_even_and_saturate(dtype):
    values = np.unique(f32(every_value(dtype)))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, f32(1e9)), np.nextafter(ties, f32(-1e9))])
    assert_same(ann.quantize(x, 1, dtype=dtype), (x if "8" in dtype else x + 0).astype(dtype))
    ends = ann.quantize([np.inf, -1e30], 1, dtype=dtype)
    assert_same(ends, np.array([values[-1], values[0]], dtype))


@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_limits_keep_values_off_the_nan_code(rng, dtype):
    low, high = code_range(dtype)
    x = f32(rng.normal(0, high, 300))
    for zero_point in (0, 1):
        assert_matches_reference("quantize", x, 0.5, zero_point, dtype, limits=(low + 1, high - 1))
    x[::7] = np.nan
    codes = ann.quantize(x, 0.5, 1, dtype, limits=(low + 1, high), nan=low)
    assert_same(f32(codes) == low, np.isnan(x))


@pytest.mark.parametrize("new", CODES)
@pytest.mark.parametrize("old", CODES)
def test_requantize_is_dequantize_then_quantize(rng, old, new):
    codes = every_value(old)
    codes = codes[~np.isnan(f32(codes))]
    old_zero, new_zero = random_zero_points(rng, (), old), random_zero_points(rng, (), new)
    for length in (300, 3001):  # without a table, and with one
        sample = rng.choice(codes, length)
        want = ann.quantize(
            ann.dequantize(sample, 0.3, old_zero), 0.2, new_zero, new, rounding="half_even"
        )
        assert_same(ann.requantize(sample, 0.3, old_zero, 0.2, new_zero, new), want)


def test_requantize_reports_a_nan_code_through_a_table():
    codes = np.ones(9000, "float8_e4m3fn")
    assert_same(ann.requantize(codes, 1, 0, 0.5, dtype="int8"), np.full(9000, 2, np.int8))
    codes[8001] = np.nan
    with pytest.raises(ValueError, match="index 8001 is NaN"):
        ann.requantize(codes, 1, 0, 0.5, dtype="int8")


@pytest.mark.parametrize("rounding", ["half_even", "half_away"])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int4", "int16", "uint16"])
def test_a_scale_for_each_column_or_row_is_true_division_at_ties(rng, dtype, rounding):
    low, high = code_range(dtype)
    hardest = f32(2) - f32([1, 2, 300, 600]) * f32(2**-23)  # for a reciprocal
    usual = signed_scales(rng, 66)
    for extra in (usual[:4], hardest, f32([1e-38, 1e-22, 1e18, 1e33])):
        scale = np.concatenate([usual, extra])[None]
        for zero_point in (1, 2, random_zero_points(rng, scale.shape, dtype)):
            ties = rng.integers(low - 2, high + 2, (40, 70)) - zero_point + 0.5
            x = f32(ties * scale).view(np.int32) + rng.integers(-1, 2, ties.shape, np.int32)
            x = x.view(np.float32)
            for outlier in (x[7, 7], np.inf, -3e38):
                x[7, 7] = outlier
                codes = assert_matches_reference(
                    "quantize", x, scale, zero_point, dtype, rounding=rounding
                )
                by_row = x.T.copy(), scale.T, np.transpose(zero_point), dtype
                assert_same(ann.quantize(*by_row, rounding=rounding), codes.T)
