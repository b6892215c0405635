"""Calls whose default types and parameters must keep the data, or raise."""

import ml_dtypes
import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOAT_CODES,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    code_range,
    f32,
)
from oracle import ref

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
def test_32_bit_codes_decode_in_float64(dtype):
    codes = np.array([488583701, 488583702], dtype)
    assert_same(ann.quantize([48.8583701, 48.8583702], 1e-7, dtype=dtype), codes)
    for scale in (1e-7, np.float64(1e-7), [1e-7], np.array(1e-7)):
        check_at_every_length(lambda q, scale=scale: ann.dequantize(q, scale), codes, codes * 1e-7)
    assert_same(ann.dequantize(codes, np.float32(1e-7)), f32(codes) * f32(1e-7))


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.int64, np.int32, np.uint32])
def test_wide_ranges_decode_in_float64(convert):
    x = 1.7e9 + np.array([0, 10, 255])
    codes, ranges = ann.quantize_minmax(x)
    check_at_every_length(lambda q: ann.dequantize_minmax(q, convert(ranges)), codes, x)


@pytest.mark.parametrize("floats", ["float32", "float16", "bfloat16", "int16", "uint8"])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("int32", 2.5e-7), ("int16", 0.0171), ("uint32", -2.5e-7)]
)
def test_encoder_works_in_the_decoders_type(rng, floats, dtype, scale):
    x = np.append(0.001, rng.uniform(0, 9, 2200)).astype(floats)
    codes = assert_matches_reference("quantize", x, scale, dtype=dtype, add_offset=500.1)
    assert_same(codes, np.rint((x.astype(float) - 500.1) / scale).astype(dtype))
    error = np.abs(ann.dequantize(codes, scale, add_offset=500.1) - x.astype(float))
    assert error.max() <= abs(scale) / 2 + np.spacing(500.1)


@pytest.mark.parametrize("dtype", FLOAT_CODES)
@pytest.mark.parametrize(
    "scale", [np.uint8([[127], [128]]), np.uint8([127]), np.uint8(127)], ids=repr
)
def test_uint8_scales_of_float_codes_are_refused(dtype, scale):
    codes = np.ones((2, 3), dtype)
    calls = [
        lambda scale: ann.dequantize(codes, scale),
        lambda scale: ann.quantize(f32(codes), scale, dtype=dtype),
        lambda scale: ann.requantize(codes, 1, 0, scale),
        lambda scale: ann.exp(codes, scale=scale),
    ]
    for call in calls:
        call(scale.astype(np.int16))
        with pytest.raises(TypeError, match=r"view\(ml_dtypes.float8_e8m0fnu\)"):
            call(scale)


@pytest.mark.parametrize("dtype", [*FLOAT_CODES, "int8"])
@pytest.mark.parametrize("block_size", [1, 3, 32, 100])
def test_e8m0_scale_255_decodes_to_a_block_of_nan(dtype, block_size):
    scales = np.resize(np.uint8([127, 255, 128]), 30).view(ml_dtypes.float8_e8m0fnu)
    codes = np.resize([1, 0], 30 * block_size).astype(dtype)
    expected = f32(codes) * np.resize(f32([1, np.nan, 2]), 30).repeat(block_size)
    assert_same(
        assert_matches_reference("dequantize", codes, scales, axis=0, block_size=block_size),
        expected,
    )
    assert np.isnan(ann.dequantize(codes, scales[1:2])).all()
    with pytest.raises(ValueError, match="scale at index 1 is nan"):
        ann.quantize(f32(codes), scales, dtype=dtype, axis=0, block_size=block_size)


@pytest.mark.parametrize("dtype", CODES)
def test_scale_beyond_float16_raises(dtype):
    low, high = code_range(dtype)
    symmetric = low < 0
    options = {"dtype": dtype, "symmetric": symmetric, "axis": 0, "scale_dtype": "float16"}
    x = np.full((37, 2), 65504.0 * high, np.float32)
    assert_same(ann.dequantize(*ann.quantize_dynamic(x, **options)), x)
    for functions in (ann, ref):
        for row in (0, 17, 36):
            too_large = x.copy()
            too_large[row, 1] *= 1.6
            too_large[row + 1 :] = np.nan
            with pytest.raises(ValueError, match=f"item {row} of x needs a scale beyond float16"):
                functions.quantize_dynamic(too_large, **options)


@pytest.mark.parametrize("scale_dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("floats", ["float16", "bfloat16"])
@pytest.mark.parametrize("dtype", CODES)
def test_dynamic_codes_decode_to_finite_values_of_the_input_type(rng, dtype, floats, scale_dtype):
    if (floats, scale_dtype) == ("bfloat16", "float16"):
        floats = "float16"  # a float16 scale cannot cover bfloat16's range
    largest = float(ml_dtypes.finfo(floats).max)
    x = rng.uniform(-1, 1, (300, 3)) * rng.choice([1, 0.01], (300, 1)) * largest
    x[:, 0] = rng.choice([-1, 1, -0.999, 0.997, 0.9], 300) * largest
    x[0] = -largest, 100, 5
    x = x.astype(floats)
    for symmetric in {False, code_range(dtype)[0] < 0}:
        options = {"symmetric": symmetric, "axis": 0, "scale_dtype": scale_dtype}
        result = assert_matches_reference("quantize_dynamic", x, dtype, **options)
        restored = ann.dequantize(*result, dtype=floats).astype(float)
        assert np.isfinite(restored).all()
        if dtype not in FLOAT_CODES and scale_dtype == "float32":
            error = np.abs(ann.dequantize(*result).astype(float) - x.astype(float))
            assert (error <= 1.01 * result.scale.astype(float)).all()


def test_float16_ranges_give_codes_that_decode_to_finite_float16():
    x = np.float16([-65504, 100, 5])
    parameters = assert_matches_reference("affine_params", x[:2], "uint8")
    assert_same(parameters, ann.quantize_dynamic(x, "uint8")[1:])


def test_decoder_refuses_a_scale_that_float32_would_flush():
    codes, scales = np.int16([1, 2, 3]), [0, 1e-60, 1]
    with pytest.raises(ValueError, match=r"scale at index 1 is 1e-60, .* not be rounded to 0"):
        ann.dequantize(codes, scales)
    assert_same(ann.dequantize(codes, scales, dtype="float64"), [0, 2e-60, 3])
