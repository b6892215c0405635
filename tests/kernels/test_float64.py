"""The float64 working type: when it applies, and that nothing passes through float32 on the way."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOAT_CODES,
    INTEGER_CODES,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    code_range,
    every_value,
    f32,
    random_codes,
    random_zero_points,
)

pytestmark = pytest.mark.usefixtures("isa")

LARGEST = np.finfo(float).max
HALF = Fraction(1, 2)
EXACT_ROUNDINGS = {
    "half_even": round,
    "half_away": lambda q: floor(q + HALF) if q > 0 else -floor(HALF - q),
    "floor": floor,
}


def neighbours(x):
    return np.concatenate([np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf)])


def test_a_minute_of_unix_times_keeps_its_seconds():
    times = 1.7e9 + np.array([0, 10, 20, 60])
    codes, ranges = ann.quantize_minmax(times, dtype="uint16")
    assert_same((codes, ranges), (np.uint16([0, 10922, 21845, 65535]), times[[0, -1]]))
    assert np.abs(ann.dequantize_minmax(codes, ranges) - times).max() <= 60 / 65535 / 2 + 2.4e-7
    check_at_every_length(lambda x: ann.quantize_minmax(x, ranges, dtype="u2").codes, times, codes)


def test_a_range_keeps_ends_that_float32_would_merge():
    ends = np.array([1.7e9 + 1, 1.7e9 + 50])
    for length in range(2, 131):
        assert_same(ann.minmax(np.resize(ends, length)), ends)


def test_values_and_scales_beyond_float32():
    check_at_every_length(lambda x: ann.quantize(x, 1e37, dtype="int8"), [1e39], np.int8(100))
    check_at_every_length(lambda x: ann.quantize(x, 1e-320, dtype="int8"), [3e-320], np.int8(3))
    assert_same(ann.dequantize(np.int8([3]), 2.0**900, dtype=float), [3 * 2.0**900])


def test_int32_coordinates_keep_their_last_digit():
    codes = np.int32([465000001, 465000002])
    want = codes * 0.01
    np.testing.assert_array_max_ulp(want, [4650000.01, 4650000.02], 1)
    check_at_every_length(lambda q: ann.dequantize(q, 0.01, dtype="float64"), codes, want)
    check_at_every_length(lambda x: ann.quantize(x, 0.01, dtype="int32"), want, codes)


@pytest.mark.parametrize(
    "held", ["float64", ">f8", "longdouble", "int32", "uint32", "int64", "uint64", list]
)
def test_wide_data_works_in_float64(held):
    values = 2**30 + np.arange(70)
    x = values.tolist() if held is list else values.astype(held)
    steps = np.arange(70, dtype=np.uint8)
    assert_same(ann.minmax(x), [2.0**30, 2.0**30 + 69])
    assert_same(ann.quantize(x, 1, dtype="int32"), np.int32(values))
    assert_same(ann.quantize_minmax(x, [2**30, 2**30 + 255]), (steps, [2.0**30, 2.0**30 + 255]))
    image = np.reshape(x, (1, 70, 1))
    assert_same(ann.normalize(image, 2**30 + 1, 1), f32(steps).reshape(1, 70, 1) - 1)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int16", "uint16", "int4"])
def test_narrow_data_works_in_float32(dtype):
    x = np.full(70, 5).astype(dtype)
    scale = 2 - 1e-9  # as a float32 it is 2, which makes the quotient a tie
    assert_same(ann.quantize(x, scale, dtype="int8"), np.full(70, 2, np.int8))
    assert_same(ann.quantize(x.astype(float), scale, dtype="int8"), np.full(70, 3, np.int8))
    assert_same(ann.minmax(x), f32([5, 5]))


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", [*INTEGER_CODES, "int32"])
def test_every_rounding_at_and_around_its_thresholds(rng, dtype, rounding):
    low, high = code_range(dtype)
    for scale in (1.0, -0.1, 3e200):
        zero_point = int(random_zero_points(rng, (), dtype))
        centres = np.array([[low - zero_point], [0], [high - zero_point]])
        x = neighbours((centres + np.arange(-6, 7) / 2).ravel() * scale)
        codes = [EXACT_ROUNDINGS[rounding](Fraction(q)) + zero_point for q in x / scale]
        want = np.clip(codes, low, high).astype(dtype)
        assert_same(ann.quantize(x, scale, zero_point, dtype, rounding=rounding), want)
        assert_matches_reference("quantize", x, scale, zero_point, dtype, rounding=rounding)


@pytest.mark.parametrize("dtype", [*CODES, "int32"])
def test_special_values(dtype):
    x = np.resize([np.inf, -np.inf, LARGEST, -LARGEST, 5e-324, -5e-324, 0.0, -0.0], 75)
    for scale in (1.0, 5e-324, -LARGEST):
        assert_matches_reference("quantize", x, scale, 0, dtype)
    if not dtype.startswith("float8"):
        for position in (0, 37, 74):
            with_nan = np.where(np.arange(75) == position, np.nan, x)
            assert_matches_reference("quantize", with_nan, 1.0, 0, dtype, nan=1)
            with pytest.raises(ValueError, match=f"index {position} is NaN"):
                ann.quantize(with_nan, 1.0, 0, dtype)


def around_every_tie(dtype):
    """Values a hair below and above each tie, and the neighbours that they round to."""
    values = every_value(dtype).astype(float)
    ladder = np.unique(values[np.isfinite(values)])
    is_zero = (ladder[:-1] == 0) | (ladder[1:] == 0)  # whose sign is not the point here
    below, above = ladder[:-1][~is_zero], ladder[1:][~is_zero]
    ties = (below + above) / 2
    x = np.concatenate([np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])
    return x, np.concatenate([below, above]).astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrow_result_is_rounded_once(dtype):
    x, want = around_every_tie(dtype)
    ones = np.ones(x.shape, np.int8)
    assert_same(assert_matches_reference("dequantize", ones, x, add_offset=0, dtype=dtype), want)


@pytest.mark.parametrize("dtype", FLOAT_CODES)
def test_a_float_code_is_rounded_once(dtype):
    x, want = around_every_tie(dtype)
    assert_same(assert_matches_reference("quantize", x, 1, dtype=dtype), want)


@pytest.mark.parametrize("dtype", [*CODES, "int32"])
def test_codes_to_float64(rng, dtype):
    codes, zero_point = random_codes(rng, 130, dtype), int(random_zero_points(rng, (), dtype))
    want = (codes.astype(float) - zero_point) * 0.1
    check_at_every_length(lambda q: ann.dequantize(q, 0.1, zero_point, dtype=float), codes, want)


def test_float64_ranges_decode_in_float64():
    codes, ranges = np.arange(256, dtype=np.uint8), np.array([0.1, 0.7])
    wide = codes * ((0.7 - 0.1) / 255) + 0.1
    narrow = ann.dequantize_minmax(codes, f32(ranges))
    assert (narrow != f32(wide)).any()
    for _ in range(2):
        assert_same(ann.dequantize_minmax(codes, ranges), wide)
        assert_same(ann.dequantize_minmax(codes, ranges.astype(">f8")), wide)
        assert_same(ann.dequantize_minmax(codes, ranges.astype(np.longdouble)), wide)
        assert_same(ann.dequantize_minmax(codes, ranges, dtype="float32"), f32(wide))
        assert_same(ann.dequantize_minmax(codes, [0.1, 0.7]), wide)
        assert_same(ann.dequantize_minmax(codes, [0.1, 0.7], out=np.empty(256)), wide)


@pytest.mark.parametrize("ends", [(-LARGEST, LARGEST), (0, LARGEST), (1e300, 1.1e300), (7.0, 7.0)])
def test_extreme_ranges_round_trip(ends):
    x = np.resize(ends, 70).astype(float)
    result = assert_matches_reference("quantize_minmax", x)
    restored = assert_matches_reference("dequantize_minmax", *result)
    np.testing.assert_allclose(restored, x, rtol=1e-15)


@pytest.mark.parametrize("options", [{}, {"axis": 1}, {"axis": 1, "block_size": 32}], ids=str)
def test_dynamic_scales_are_float32_and_the_codes_follow_from_them(rng, options):
    x = rng.normal(0, 5, (300, 70))
    codes, scale, zero_point = assert_matches_reference("quantize_dynamic", x, "int16", **options)
    assert_same((scale, zero_point), ann.quantize_dynamic(f32(x), "int16", **options)[1:])
    assert_same(codes, ann.quantize(x, scale, zero_point, "int16", **options))
    assert (codes != ann.quantize(f32(x), scale, zero_point, "int16", **options)).any()


def test_dynamic_quantization_refuses_a_range_beyond_float32():
    with pytest.raises(ValueError, match=r"item 1 of x holds .* \(as float32\)"):
        ann.quantize_dynamic(np.array([[1.0], [1e39]]), "int8", axis=0)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 6])
def test_normalize_narrows_once(rng, channels):
    image = rng.normal(1e9, 50, (9, 70, channels))
    mean, std = rng.normal(1e9, 5, channels), rng.uniform(20, 70, channels)
    exact = (image - mean) / std
    assert_same(ann.normalize(image, mean, std), f32(exact))
    assert_same(ann.normalize(image, mean, std, channels_first=True), f32(np.moveaxis(exact, 2, 0)))
    assert_same(
        ann.normalize(image, mean, std, scale=1e-3, dtype="int16", reverse_channels=channels == 3),
        np.int16(np.rint(((image[..., ::-1] - mean) / std if channels == 3 else exact) / 1e-3)),
    )


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_are_rounded_once(rng, dtype):
    info = np.iinfo(dtype)
    x = rng.integers(info.min, info.max, 500, dtype) >> rng.integers(0, info.bits, 500, dtype)
    x[:3] = info.min, info.max, 0
    assert_same(ann.minmax(x[:, None], batch_axis=0)[:, 0, 0], x.astype(float))
    assert_same(ann.dequantize(np.ones(500, np.int8), x), x.astype(np.float32))


@pytest.mark.parametrize("floats", [">f2", ">f4", ">f8"])
@pytest.mark.parametrize("dtype", [">i2", ">i4"])
def test_big_endian_data_and_results(rng, floats, dtype):
    codes = rng.integers(-999, 999, 130)
    check_at_every_length(
        lambda x: ann.quantize(x.astype(floats), 0.5, out=np.empty(x.shape, dtype)),
        codes / 2,
        codes.astype(dtype),
    )
    check_at_every_length(
        lambda q: ann.dequantize(q.astype(dtype), 0.5, out=np.empty(q.shape, floats)),
        codes,
        (codes / 2).astype(floats),
    )
