"""Inputs that other libraries have got wrong, against literal values, in body and tail alike."""

import sys

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    FLOATS,
    LENGTHS,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    f32,
    guarded,
    ulp_errors,
)

pytestmark = pytest.mark.usefixtures("isa")
inf, nan = np.inf, np.nan


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int4", "uint4"])
@pytest.mark.parametrize(
    ("x", "zero_point", "rounding", "codes"),
    [
        (f32([2.5]), 0, "half_even", [2]),
        (f32([2.5]), 0, "half_away", [3]),
        (f32([0.5, 1.5, 2.5]), 1, "half_even", [1, 3, 3]),
        (f32([0.49999997, -0.49999997]), 2, "half_even", [2, 2]),
        (f32([0.49999997, -0.49999997]), 2, "half_away", [2, 2]),
        (f32([-1e-45, -0.0, 0.99999994]), 2, "floor", [1, 2, 2]),
        (np.float16([0.75, 1.5, -0.75, 2.9]), 1, "half_even", [2, 3, 0, 4]),
    ],
)
def test_rounding(x, zero_point, rounding, codes, dtype):
    check_at_every_length(
        lambda x: ann.quantize(x, 1, zero_point, dtype, rounding=rounding),
        x,
        np.array(codes, dtype),
    )


@pytest.mark.parametrize("rounding", ["half_even", "half_away", "floor"])
@pytest.mark.parametrize("scale", [0.5, 0.3, 0.7])
@pytest.mark.parametrize(("dtype", "top"), [("uint8", 255), ("uint16", 65535), ("uint2", 3)])
def test_clamping_comes_before_integer_conversion(dtype, top, scale, rounding):
    check_at_every_length(
        lambda x: ann.quantize(x, scale, 1, dtype, rounding=rounding),
        f32([2**32, inf, -inf, 3e38, -3e38, 65536.25, -65536]),
        np.array([top, top, 0, top, 0, top, 0], dtype),
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_zero_point_is_not_subtracted_in_the_unsigned_type(dtype):
    check_at_every_length(
        lambda codes: ann.dequantize(codes, 0.5, 128, dtype=dtype),
        np.uint8([0, 127, 128, 255]),
        np.array([-64, -0.5, 0, 63.5], dtype),
    )


def test_values_outside_a_stored_range_saturate():
    for length in LENGTHS:
        ranges = np.resize(f32([[1, 4], [5, 20], [-60, -3]]), (length, 2))
        codes, _ = ann.quantize_minmax(
            np.resize(f32([-1, 14, 1]), (1, length)), ranges, batch_axis=1
        )
        assert_same(codes, np.resize(np.uint8([0, 153, 255]), (1, length)))


def test_all_zero_data_has_scale_one():
    for length in LENGTHS:
        x = np.tile(f32([[0, 0, 0], [0, 1, 255]]), length)
        result = ann.quantize_dynamic(x, "uint8", axis=0)
        assert_same(result.scale, f32([[1], [1]]))
        assert_same(ann.dequantize(*result), x)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int4"])
def test_constant_data_round_trips(dtype):
    check_at_every_length(
        lambda x: ann.dequantize_minmax(*ann.quantize_minmax(x, dtype=dtype)),
        f32([3.5]),
        f32([3.5]),
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_minmax_of_one_sign(dtype):
    for length in LENGTHS[2:]:
        x = np.resize(np.array([-5, -2, -9], dtype), length)
        assert_same(ann.minmax(x), f32([-9, -2]))
        assert_same(ann.minmax(-x), f32([2, 9]))


@pytest.mark.parametrize(
    ("floats", "codes"), [("float32", "int8"), ("float16", "uint16"), ("bfloat16", "float4_e2m1fn")]
)
def test_nan_is_seen_in_every_lane(floats, codes):
    for length in (*range(1, 20), 31, 32, 33, 63, 64, 65, 130):
        for position in range(length):
            x = np.ones(length, floats)
            x[position] = nan
            assert np.isnan(ann.minmax(x)).all()
            with pytest.raises(ValueError, match=f"index {position} is NaN"):
                ann.quantize(x, 1, 0, codes)


def test_a_negative_axis_counts_from_the_end():
    x, scales = f32([[2, 4], [6, 8]]), f32([1, 2])
    assert_same(ann.quantize(x, scales, 0, "int8", axis=-1), np.int8([[2, 2], [6, 4]]))
    assert_same(ann.quantize(x, scales, 0, "int8", axis=0), np.int8([[2, 4], [3, 4]]))
    with pytest.raises(ValueError, match="axis is -3"):
        ann.quantize(x, scales, 0, "int8", axis=-3)


@pytest.mark.parametrize("at_start", [False, True])
def test_nothing_is_touched_beyond_an_array(rng, at_start):
    def check(function, *arrays, dtype=None, **options):
        want = function(*arrays, **options, **({"dtype": dtype} if dtype else {}))
        if dtype:
            options["out"] = guarded(
                np.zeros_like(want[0] if isinstance(want, tuple) else want), at_start
            )
        assert_same(function(*(guarded(array, at_start) for array in arrays), **options), want)

    for length in (*range(1, 19), 31, 33, 63, 65, 130, 2049):
        x, codes = f32(rng.normal(size=(3, length))), rng.integers(0, 256, (3, length), np.uint8)
        scales, zeros = f32(rng.uniform(1, 2, (1, length))), codes[:1]
        check(ann.dequantize, codes[0], scale=0.5, dtype="float32")
        check(ann.dequantize, codes, scales, zeros, dtype="float16")
        check(ann.dequantize, codes.T.copy(), scales.T, zeros.T, dtype="float32")
        check(ann.quantize, x[0], scale=0.5, dtype="int8")
        check(ann.quantize, x.astype("float16"), scales, zeros, dtype="int16")
        check(ann.exp, x[0], dtype="float32")
        check(ann.sigmoid, codes[0], scale=0.1, dtype="float32")
        for axis in (0, 1):
            check(ann.softmax, x, axis=axis, dtype="float32")
            check(ann.minmax, x, batch_axis=axis)
            check(ann.quantize_minmax, x, ann.minmax(x, batch_axis=axis), dtype="uint8")
        check(
            ann.normalize,
            codes.reshape(1, -1, 3),
            mean=(1, 2, 3),
            std=2,
            reverse_channels=True,
            dtype="float32",
        )
        check(ann.pack_nibbles, (codes[0] % 16).view("uint4"))


def test_scale_zero_is_explained():
    with pytest.raises(ValueError, match=r"scale is 0.*not quantized"):
        ann.dequantize(np.uint8([1]), 0.0)


def test_exp_at_the_ends_of_its_range():
    x = f32([-87.4, -103, -104, -1e30, -inf, 88.5, 88.72, 88.73, nan])
    want = f32([1.1032187e-38, 1.4e-45, 0, 0, 0, 2.723088e38, 3.3931806e38, inf, nan])
    for length in LENGTHS:
        got = ann.exp(np.resize(x, length))
        assert ulp_errors(got, np.resize(want, length).astype(float)).max() <= 1


@pytest.mark.parametrize("columns", [1, 3])
def test_a_long_softmax_row_does_not_drift(columns):
    x = np.full((150_001, columns), -10, np.float32)
    x[0] = 0
    total = 1 + 150_000 * np.exp(-10.0)
    got = ann.softmax(x, axis=0)
    np.testing.assert_allclose(got[0], 1 / total, rtol=1e-5)
    np.testing.assert_allclose(got[1:], np.exp(-10.0) / total, rtol=1e-5)


def test_importing_leaves_subnormals_alone():
    assert np.finfo(np.float64).tiny / 2 > 0


@pytest.mark.parametrize("floats", FLOATS)
@pytest.mark.parametrize(
    ("dtype", "negative_zero"),
    [("float8_e4m3fn", 0x80), ("float8_e5m2", 0x80), ("float4_e2m1fn", 0)],  # float4's is ONNX's
)
def test_negative_zero(dtype, negative_zero, floats):
    x, want = np.array([-0.0, 0], floats), np.uint8([negative_zero, 0]).view(dtype)
    check_at_every_length(lambda x: ann.quantize(x, 0.3, dtype=dtype), x, want)
    check_at_every_length(lambda x: ann.quantize(-x, -0.3, dtype=dtype), x, want)
    check_at_every_length(lambda x: ann.quantize_dynamic(x, dtype).codes, x, want)
    assert_matches_reference("quantize", x, 1, dtype=dtype)


@pytest.mark.parametrize("short_of_a_power", [1, 64])
def test_no_room_for_a_row_whose_bytes_would_wrap_around(short_of_a_power):
    """This is for 32-bit systems. On others, the result alone is already too large."""
    row = np.broadcast_to(np.float16(1), (sys.maxsize + 1) // 2 - short_of_a_power)
    with pytest.raises(MemoryError):
        ann.softmax(row)
