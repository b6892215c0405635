import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOATS,
    INTEGER_CODES,
    LENGTHS,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    code_range,
    every_value,
    f32,
    near_ties,
)

pytestmark = pytest.mark.usefixtures("isa")
LARGEST = np.finfo(np.float32).max


def test_rows_and_columns_of_every_length(rng):
    for length in LENGTHS:
        x = f32(rng.normal(size=(19, length)))
        x[rng.integers(19), rng.integers(length)] = np.nan
        for axis in (0, 1):
            want = np.stack([x.min(1 - axis, keepdims=True), x.max(1 - axis, keepdims=True)], -1)
            assert_same(ann.minmax(x, batch_axis=axis), want)


def test_a_nan_survives_later_values(rng):
    x = f32(rng.normal(size=(3, 700, 3)))
    x[0, 0, 0] = np.nan
    for axis in (None, 0, 1, 2):
        assert_matches_reference("minmax", x, batch_axis=axis)
        assert_matches_reference("minmax", x.astype("float16"), batch_axis=axis)


def test_zeros_are_positive_and_empty_items_are_zero():
    assert_same(ann.minmax(f32([-0.0] * 70)), f32([0, 0]))
    assert_same(
        ann.minmax(np.empty((2, 0), np.float32), batch_axis=0), np.zeros((2, 1, 2), np.float32)
    )
    assert_same(
        ann.minmax(np.empty((0, 3), np.float32), batch_axis=0), np.zeros((0, 1, 2), np.float32)
    )
    assert_same(ann.quantize_dynamic(np.empty(0), "int8"), (np.int8([]), f32(1), np.int8(-128)))


@pytest.mark.parametrize("floats", FLOATS)
@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_decoding_every_code(dtype, floats):
    codes, (low, high) = every_value(dtype), code_range(dtype)
    step = (f32(7.3) - f32(-1.1)) / f32(high - low)
    want = (f32(codes) - f32(low)) * step + f32(-1.1)
    assert_same(ann.dequantize_minmax(codes, f32([-1.1, 7.3]), dtype=floats), want.astype(floats))


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_encoding_near_ties(dtype, rounding):
    low, high = code_range(dtype)
    for minimum in (0, -0.3):
        x = near_ties(f32(1.7) / f32(high - low)) + f32(minimum)
        assert_matches_reference(
            "quantize_minmax", x, f32([minimum, minimum + 1.7]), dtype=dtype, rounding=rounding
        )


def test_round_trip_is_within_half_a_step(rng):
    x = f32(rng.normal(size=(50, 300)) * np.exp(rng.uniform(-30, 30, (50, 1))))
    codes, ranges = ann.quantize_minmax(x, batch_axis=0)
    step = np.diff(ranges.astype(float))[..., 0] / 255
    assert (np.abs(ann.dequantize_minmax(codes, ranges) - x) <= step * (0.5 + 255 * 2**-22)).all()


@pytest.mark.parametrize("length", [5, 100])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int2"])
def test_extreme_ranges_stay_finite(dtype, length):
    ends = [
        (-LARGEST, LARGEST),
        (0, LARGEST),
        (1e38, LARGEST),
        (-LARGEST, 1e32),
        (1, 2),
        (0, 1e-44),
        (-1e-40, 1e-40),
    ]
    x = f32([np.linspace(float(low), float(high), length) for low, high in ends])
    for data, axis in ((x, 0), (x.T.copy(), 1), (x[0], None)):
        result = assert_matches_reference("quantize_minmax", data, batch_axis=axis, dtype=dtype)
        assert np.isfinite(assert_matches_reference("dequantize_minmax", *result)).all()
        assert np.isfinite(
            assert_matches_reference("quantize_dynamic", data, dtype, axis=axis).scale
        ).all()
    low, high = code_range(dtype)
    restored = ann.dequantize_minmax(*ann.quantize_minmax(x[:5], batch_axis=0, dtype=dtype))
    assert (
        np.abs(restored - x[:5].astype(float))
        <= np.ptp(x[:5].astype(float), 1, keepdims=True) / (high - low)
    ).all()


def test_an_empty_range_sends_everything_to_the_lowest_code():
    x = np.resize(f32([-np.inf, 0, 2, 3e38, np.inf]), 70)
    assert_same(ann.quantize_minmax(x, [2, 2], dtype="int8").codes, np.full(70, -128, np.int8))


@pytest.mark.parametrize("dtype", CODES)
def test_dynamic_is_minmax_then_params_then_quantize(rng, dtype):
    x = f32(
        rng.normal(rng.normal(size=(40, 1)) * 3, 1, (40, 70))
        * np.exp(rng.uniform(-95, 80, (40, 1)))
    )
    x[3] = 0
    for symmetric in {False, code_range(dtype)[0] < 0}:
        result = assert_matches_reference("quantize_dynamic", x, dtype, axis=0, symmetric=symmetric)
        parameters = ann.affine_params(ann.minmax(x, batch_axis=0), dtype, symmetric=symmetric)
        assert_same((ann.quantize(x, *parameters, dtype), *parameters), result)
        assert parameters.scale.min() >= 2.0**-126


def test_affine_params_by_hand():
    ranges = [[-1, 3], [2, 510], [-255, -7], [0, 0]]
    assert_same(
        ann.affine_params(ranges, "uint8"), (f32([4 / 255, 2, 1, 1]), np.uint8([64, 0, 255, 0]))
    )
    assert_same(ann.affine_params([-14, 3], "int4", symmetric=True), (f32(2), np.int8(0)))
    assert_same(ann.affine_params([-1, 896], "float8_e4m3fn"), (f32(2), np.int8(0)))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_deriving_names_the_item_that_is_not_finite(bad):
    x = np.ones((300, 40), np.float32)
    x[211, 35] = bad
    with pytest.raises(ValueError, match="batch item 211 "):
        ann.quantize_minmax(x, batch_axis=0)
    with pytest.raises(ValueError, match="batch item 35 "):
        ann.quantize_dynamic(x, "int8", axis=1)
    with pytest.raises(ValueError, match=r"block \(211, 1\) "):
        ann.quantize_dynamic(x, "int8", axis=1, block_size=32)


@pytest.mark.parametrize("dtype", CODES)
def test_dynamic_codes_of_the_largest_floats_decode_to_finite_values(rng, dtype):
    x = f32(rng.uniform(-1, 1, (300, 3)) * LARGEST)
    x[:100, 0], x[100:200, 1] = -LARGEST, LARGEST
    x[0], x[1] = (-LARGEST, 0, 3), (-LARGEST, 0, LARGEST)
    low, high = code_range(dtype)
    for symmetric in {False, low < 0}:
        for data, axis in ((x, 0), (x.T.copy(), 1), (x[0], None)):
            options = {"axis": axis, "symmetric": symmetric}
            result = assert_matches_reference("quantize_dynamic", data, dtype, **options)
            error = np.abs(ann.dequantize(*result).astype(float) - data)
            steps = 1.01 if dtype in INTEGER_CODES else high / 4
            assert (error <= result.scale.astype(float) * steps).all()


def test_the_scale_gives_way_only_as_far_as_a_code_in_use_needs():
    scale = ann.affine_params([-LARGEST, 3], "int8", symmetric=True).scale
    assert np.isfinite(scale * f32(127))
    assert np.isinf(np.nextafter(scale, f32(np.inf)) * f32(127))
    # Code -128 would overflow, but no value takes it.
    near = LARGEST * f32(0.999)
    assert_same(ann.affine_params([-near, 3], "int8", symmetric=True).scale, near / f32(127))
    assert_same(
        ann.affine_params([-LARGEST, LARGEST], "uint8"), (LARGEST / f32(128), np.uint8(128))
    )


def test_a_subnormal_step_is_rounded_to_a_whole_number_of_the_least_float():
    least = np.finfo(np.float32).smallest_subnormal
    x = f32([0, 100, 380]) * least  # a step of 1.49 becomes 1, so the top saturates
    assert_same(ann.dequantize_minmax(*ann.quantize_minmax(x)), f32([0, 100, 255]) * least)
