"""Scales may be negative everywhere, and a decoder takes zeros among scales that vary."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOAT_CODES,
    INTEGER_CODES,
    LAYOUTS,
    LENGTHS,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    assert_softmax,
    check_at_every_length,
    f32,
    near_ties,
    random_codes,
    signed_scales,
)

pytestmark = pytest.mark.usefixtures("isa")
BACKENDS = [ann.WorkloadFactory(name) for name in ("CpuAcc", "CpuRef")]


def test_a_negative_scale_by_hand():
    codes, values = np.array([-8, 3], "int4"), f32([4, -1.5])
    check_at_every_length(lambda q: ann.dequantize(q, -0.5), codes, values)
    check_at_every_length(lambda x: ann.quantize(x, -0.5, 0, "int4"), values, codes)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint4"])
def test_infinities_saturate_at_the_other_end(dtype):
    x, want = f32([np.inf, -np.inf, 3e38, -3e38, -0.6]), np.array([0, 9, 0, 9, 3], dtype)
    check_at_every_length(lambda x: ann.quantize(x, -0.3, 1, dtype, limits=(0, 9)), x, want)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", INTEGER_CODES)
def test_the_sign_can_move_from_the_scale_to_the_data(rng, dtype, rounding):
    scales = signed_scales(rng, (6, 1))
    x = np.stack([near_ties(abs(scale)).ravel() for scale in scales[:, 0]])
    for data, scale in ((x, scales), (x.T.copy(), scales.T), (x[0], -abs(scales[0, 0]))):
        want = ann.quantize(data * np.sign(scale), abs(scale), 1, dtype, rounding=rounding)
        assert_same(ann.quantize(data, scale, 1, dtype, rounding=rounding), want)


@pytest.mark.parametrize("dtype", FLOAT_CODES)
def test_float_codes_take_the_quotients_sign(dtype):
    x, want = f32([1, -3, np.inf, 1e-30]), np.array([-2, 6, -6, -0.0], dtype)
    check_at_every_length(lambda x: ann.quantize(x.clip(-3, 3), -0.5, dtype=dtype), x, want)


@pytest.mark.parametrize("length", [70, 3000], ids=["direct", "table"])
@pytest.mark.parametrize("dtype", [*CODES, "int32"])
def test_whatever_reads_codes(rng, dtype, length):
    codes = random_codes(rng, (2, length), dtype)
    scale = -20 / float(np.abs(f32(codes)).max())
    values = f32(codes) * f32(scale)
    assert_same(ann.dequantize(codes, f32(scale)), values)
    assert_same(ann.sigmoid(codes, scale=scale), ann.sigmoid(values))
    assert_same(
        ann.requantize(codes, scale, 0, -0.3, 1, "int8"), ann.quantize(values, -0.3, 1, "int8")
    )
    for axis in (0, 1):
        assert_softmax(ann.softmax(codes, axis, scale=scale), values, axis)
        assert_softmax(ann.softmax(codes, axis, scale=scale * 16), values * 16, axis)


@pytest.mark.parametrize("side", [5, 60], ids=["direct", "table"])
def test_normalize(rng, side):
    image = rng.integers(0, 256, (side, side, 3), np.uint8)
    want = ann.quantize(ann.normalize(image, (1, 2, 3), 60), -0.02, 99, "int8")
    got = ann.normalize(image, (1, 2, 3), 60, scale=-0.02, zero_point=99, dtype="int8")
    assert_same(got, want)
    with pytest.raises(ValueError, match=r"std is -1\.0, but must be positive"):
        ann.normalize(image, 0, -1)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int4", "int32", "float8_e4m3fn"])
def test_a_block_with_scale_zero_decodes_to_zeros(dtype):
    for length in LENGTHS:
        codes = np.resize(np.array([3, 1, 2, 2], dtype), 4 * length)
        got = ann.dequantize(codes, np.resize(f32([0, 0.5]), 2 * length), axis=0, block_size=2)
        assert_same(got, np.resize(f32([0, 0, 1, 1]), 4 * length))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_zero_scale_may_be_alone_in_a_piece_of_the_work(layout):
    codes, scales = np.full((2, 140_000), 3, np.int8), LAYOUTS[layout](f32([[0], [-2]]))
    out = LAYOUTS[layout](np.ones(codes.shape, np.float32))
    assert_same(ann.dequantize(codes, scales, out=out), codes * f32([[0], [-2]]))


def test_every_decoder_takes_zeros_among_its_scales():
    codes, scales = np.int8([[1, 2], [3, 4]]), f32([[0], [-1]])
    values = f32([[0, 0], [-3, -4]])
    assert_same(assert_matches_reference("abs", codes, scale=scales), np.abs(values))
    assert_same(ann.requantize(codes, scales, 0, 1), np.int8(values))
    assert_softmax(ann.softmax(codes, scale=scales), values, 1)
    source = ann.TensorInfo((2, 2), "int8", [0, -1], axis=0)
    for factory in BACKENDS:
        workload = factory.create_dequantize(source, ann.TensorInfo((2, 2), "float32"))
        assert_same(workload(codes), values)


@pytest.mark.parametrize("zero", [0, -0.0, [0.0], [[0.0]]], ids=str)
def test_one_scale_of_zero_is_refused(zero):
    codes = np.int8([[1, 2], [3, 4]])
    for zero_point in (0, [[1], [2]]):
        with pytest.raises(ValueError, match=r"scale is -?0.*, but must be finite and not 0"):
            ann.dequantize(codes, zero, zero_point)


def test_encoding_with_any_zero_is_refused():
    x, scales = np.ones((2, 2), np.float32), f32([[1], [0]])
    message = r"scale at index \(1, :\) is 0.0, but must be finite and not 0 as a float32$"
    with pytest.raises(ValueError, match=message):
        ann.quantize(x, scales, 0, "int8")
    with pytest.raises(ValueError, match="new_" + message):
        ann.requantize(np.int8(x), scales, 0, scales)
    reals, codes = ann.TensorInfo((2, 2), "float32"), ann.TensorInfo((2, 2), "int8", scales)
    for factory in BACKENDS:
        with pytest.raises(ann.UnsupportedError, match="output " + message):
            factory.create_quantize(reals, codes)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_decoder_refuses_scales_that_are_not_finite(bad):
    scales = np.zeros(100, np.float32)
    scales[77] = bad
    with pytest.raises(ValueError, match=f"scale at index 77 is {bad}, but must be finite as"):
        ann.dequantize(np.ones(100, np.int8), scales)
