"""Several fills, valid ranges, uint32 codes, and the range check on stored data."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    FLOAT_CODES,
    INTEGER_CODES,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    code_range,
    f32,
    random_codes,
)
from oracle import ref

pytestmark = pytest.mark.usefixtures("isa")

each_working_type = pytest.mark.parametrize("real", [np.float32, np.float64])
each_integer_type = pytest.mark.parametrize("dtype", [*INTEGER_CODES, "int32", "uint32"])


def test_uint32_dose_codes():
    check_at_every_length(
        lambda codes: ann.dequantize(codes, 2e-8), np.uint32([3e9, 1]), [3e9 * 2e-8, 2e-8]
    )
    check_at_every_length(
        lambda x: ann.quantize(x, 2e-8, dtype="uint32"),
        f32([60, -1, 99]),
        np.uint32([3e9, 0, 2**32 - 1]),
    )
    assert_same(ann.dequantize([3_000_000_000], 2e-8), [3e9 * 2e-8])


@each_working_type
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_uint32_codes_on_both_sides_of_the_sign_bit(rng, real, rounding):
    edges = np.add.outer([0, 2**24, 2**31, 2**32], [-300, -128, -1, -0.5, 0, 0.5, 1, 256]).ravel()
    x = real(np.append(edges, rng.uniform(0, 2**32, 100)))
    wide = x.astype(float)
    round_values = {
        "half_even": np.rint,
        "half_away": lambda v: np.floor(v + 0.5),
        "floor": np.floor,
    }
    for limits in (None, (2**31 + 1, 2**32 - 3)):
        expected = np.clip(round_values[rounding](wide), *(limits or code_range("uint32")))
        codes = ann.quantize(x, real(1), dtype="uint32", rounding=rounding, limits=limits)
        assert_same(codes, expected.astype(np.uint32))
        assert_same(ann.dequantize(codes, real(1)), codes.astype(real))


def test_missing_values_and_valid_range():
    check_at_every_length(
        lambda codes: ann.dequantize(codes, 0.5, fill_value=[-999, -888]),
        np.int16([-999, 4, -888]),
        f32([np.nan, 2, np.nan]),
    )
    check_at_every_length(
        lambda codes: ann.dequantize(codes, 0.5, valid_range=[0, 1000]),
        np.int16([32000, 0, -1, 1000, 1001]),
        f32([np.nan, 0, np.nan, 500, np.nan]),
    )


def test_nan_fill_masks_nothing():
    codes = np.int16([0, -32768, 32767])
    for fill_value in (np.nan, f32([np.nan]), []):
        assert_same(ann.dequantize(codes, 1, fill_value=fill_value), f32(codes))
    assert_same(ann.dequantize([0, 1], 1, fill_value=[np.nan, 1]), f32([0, np.nan]))


@each_working_type
@each_integer_type
def test_decoder_masks_exactly_the_missing_codes(rng, real, dtype):
    low, high = code_range(dtype)
    for _ in range(12):
        fills = rng.choice([low, low + 1, high, *rng.integers(low, high + 1, 3)], rng.integers(5))
        valid_range = np.sort(rng.choice([low, high, *rng.integers(low, high + 1, 2)], 2))
        neighbours = np.add.outer([*fills, *valid_range], [-1, 0, 1]).clip(low, high).ravel()
        codes = np.append(neighbours.astype(dtype), random_codes(rng, 110, dtype))
        wide = codes.astype(np.int64)
        is_missing = np.isin(wide, fills) | (wide < valid_range[0]) | (wide > valid_range[1])
        for scale in (real(2), np.full(codes.shape, 2, real)):
            options = {"fill_value": fills, "valid_range": valid_range, "dtype": real}
            actual = assert_matches_reference("dequantize", codes, scale, **options)
            assert_same(actual, np.where(is_missing, np.nan, wide.astype(real) * 2))


@each_working_type
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_encoder_reserves_every_fill(real, dtype):
    """All of these codes are on one side of the middle of the type's range."""
    step = -1 if dtype.startswith("int") else 1
    for fills in ([20, 21, 23], [21, 40, 20, 23], [10, 20, 21, 23]):
        substitutes = {20: 19, 21: 19, 23: 22} if step < 0 else {20: 22, 21: 22, 23: 24}
        check_at_every_length(
            lambda x, fills=fills: ann.quantize(
                x, real(1), dtype=dtype, fill_value=fills, valid_range=(11, 30)
            ),
            real([np.nan, 19, 20, 21, 22, 23, 30]),
            np.array([fills[0], *(substitutes.get(c, c) for c in (19, 20, 21, 22, 23, 30))], dtype),
        )


def check_raises_at_every_index(function, valid_value, invalid_value, length=150):
    for index in range(length):
        x = np.full(length if index % 2 else index + 1, valid_value)
        x[index] = invalid_value
        with pytest.raises(ValueError, match=f"index {index} needs a code outside"):
            function(x)


def test_coordinate_beyond_int32_raises():
    options = {"dtype": "int32", "add_offset": 0.0}
    check_raises_at_every_index(lambda x: ann.quantize(x, 0.001, **options), 1.0, 5412345.678)
    saturated = ann.quantize([5412345.678], 0.001, limits=code_range("int32"), **options)
    assert_same(saturated, np.int32([2**31 - 1]))


@each_working_type
@pytest.mark.parametrize("scale", [0.5, -0.5])
@pytest.mark.parametrize("dtype", [*INTEGER_CODES, *FLOAT_CODES, "int32", "uint32"])
def test_stored_data_raises_instead_of_saturating(real, scale, dtype):
    low, high = code_range(dtype)
    zero_point = int(dtype in INTEGER_CODES)
    step = high / 2 if dtype in FLOAT_CODES else max(1, high >> 20)
    add_offset = real(0 if "32" in dtype else 8)  # so that float32 holds the values
    options = {"zero_point": zero_point, "dtype": dtype, "add_offset": add_offset}

    def decode(code):
        return real((code - zero_point) * scale + add_offset)

    for functions in (ann, ref):
        for per_element in (False, True):

            def encode(x, functions=functions, per_element=per_element):
                scales = np.full(x.shape if per_element else (), scale, real)
                return functions.quantize(x, scales, **options)

            assert_same(
                encode(np.resize([decode(low), decode(1)], 99)),
                np.resize(np.array([low, 1], dtype), 99),
            )
            for index, code in enumerate([low - step, high + step, np.inf, -np.inf]):
                for length in (5, 150):
                    x = np.full(length, decode(1))
                    x[length - 1 - index] = decode(code)
                    with pytest.raises(
                        ValueError, match=f"index {length - 1 - index} needs a code"
                    ):
                        encode(x)


@each_working_type
def test_value_outside_valid_range_raises_unless_limits_are_given(real):
    options = {"dtype": "int16", "valid_range": (-5, 100), "fill_value": -9}
    for invalid_value in (100.51, -5.51):
        check_raises_at_every_index(
            lambda x: ann.quantize(x, 1, **options), real(np.nan), real(invalid_value)
        )
    x = real([100.5, -5.5, np.nan])
    check_at_every_length(lambda x: ann.quantize(x, 1, **options), x, np.int16([100, -5, -9]))
    assert_same(ann.quantize(x * 9, 1, limits=(0, 200), **options), np.int16([100, 0, -9]))
    assert_same(ann.quantize(real([100.9]), 1, rounding="floor", **options), np.int16([100]))


@pytest.mark.parametrize("floats", ["float16", "bfloat16", "float32", "float64"])
def test_saturation_within_one_ulp_is_accepted(floats):
    top = np.array([1000], floats)
    successors = (top.view(f"u{top.itemsize}") + np.uint8([1, 2])).view(floats)
    scale = float(successors[0] - top[0]) / 1024
    options = {"scale": scale, "dtype": "uint8", "add_offset": 1000.0}
    for functions in (ann, ref):
        codes = functions.quantize(np.resize(successors[:1], 131), **options)
        assert_same(codes, np.full(131, 255, np.uint8))
        with pytest.raises(ValueError, match="index 1 needs a code"):
            functions.quantize(successors, **options)


def test_range_check_through_a_table_in_place_and_by_row():
    options = {"dtype": "int8", "add_offset": 0}
    x = np.zeros(5000, np.uint8)
    x[4321] = 200
    for out in (None, x.view(np.int8)):
        with pytest.raises(ValueError, match="index 4321 needs a code"):
            ann.quantize(x, 1, out=out, **options)
    with pytest.raises(ValueError, match=r"index \(2, 0\) needs a code"):
        ann.quantize(np.full((4, 100), 100.0), [[1], [2], [0.5], [0.1]], **options)
    with pytest.raises(ValueError, match="index 1 needs a code"):
        ann.quantize([0, 200, np.nan], 1, **options)
    with pytest.raises(ValueError, match="index 1 is NaN"):
        ann.quantize([0, np.nan, 200], 1, **options)
