"""Every way that parameters can lie along the data, around each size where C changes method."""

import itertools
import re

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    assert_matches_reference,
    assert_same,
    f32,
    random_codes,
    random_scales,
    random_zero_points,
)
from oracle import ref

pytestmark = pytest.mark.usefixtures("isa")

SHAPES = [
    *((700, 3), (2100, 2), (300, 7), (70, 16), (40, 33), (35, 64), (33, 65), (9, 384)),
    *((5, 512), (5, 513), (3, 2049), (2, 17000)),
    *((3, 5, 7), (2, 400, 3), (20, 3, 40), (3, 4, 1100), (2, 3, 4, 5), (3, 1, 70, 1, 9)),
]


def axis_sets(shape):
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    return [chosen for n in range(len(axes) + 1) for chosen in itertools.combinations(axes, n)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_parameters_along_any_axes(rng, shape):
    x = f32(rng.normal(0, 5, shape))
    for axes in axis_sets(shape):
        full = tuple(extent if axis in axes else 1 for axis, extent in enumerate(shape))
        scale, zero_point = random_scales(rng, full), random_zero_points(rng, full, "int8")
        codes = np.clip(np.rint(x / scale) + f32(zero_point), -128, 127).astype(np.int8)
        assert_same(ann.quantize(x, scale, zero_point, "int8"), codes)
        assert_same(
            ann.dequantize(codes, scale, zero_point), (f32(codes) - f32(zero_point)) * scale
        )
        assert_matches_reference("requantize", codes, scale, 3, 0.1, zero_point)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_ranges_along_any_axes(rng, shape):
    for axes, floats in zip(axis_sets(shape), itertools.cycle(["float32", "float32", "float16"])):
        x = rng.normal(0, 5, shape).astype(floats)
        others = tuple(set(range(x.ndim)) - set(axes))
        ranges = f32(np.stack([x.min(others, keepdims=True), x.max(others, keepdims=True)], -1))
        assert_same(ann.minmax(x, batch_axis=axes), ranges)
        result = assert_matches_reference("quantize_minmax", x, batch_axis=axes)
        assert_matches_reference("dequantize_minmax", *result)


@pytest.mark.parametrize("block_size", [1, 2, 5, 32, 64, 100])
@pytest.mark.parametrize(
    "shape", [(3000,), (30, 96), (37, 100), (3, 2500), (3, 70, 5), (70, 600)], ids=str
)
def test_blocks_with_a_short_last_one(rng, shape, block_size):
    x = f32(rng.normal(0, 5, shape))
    for axis, dtype in zip(range(len(shape)), ["int4", "uint8", "int16"], strict=False):
        blocks = {"axis": axis, "block_size": block_size}
        codes, scale, zero_point = assert_matches_reference("quantize_dynamic", x, dtype, **blocks)
        each = [
            np.repeat(p, block_size, axis).take(range(shape[axis]), axis)
            for p in (scale, zero_point)
        ]
        assert_same(
            ann.quantize(x, scale, zero_point, dtype, **blocks), ann.quantize(x, *each, dtype)
        )
        assert_same(
            ann.dequantize(codes, scale, zero_point, **blocks),
            (f32(codes) - f32(each[1])) * each[0],
        )


@pytest.mark.parametrize("scale_type", ["float16", "bfloat16", "float64", "int64", ">f4"])
@pytest.mark.parametrize("zero_type", ["int4", "uint8", "int16", "int64", "float32", "float64"])
def test_parameters_of_any_type(rng, scale_type, zero_type):
    codes = random_codes(rng, (70, 3), "int8")
    scale, zero_point = rng.integers(1, 9, (70, 1)), rng.integers(0, 8, (70, 1))
    want = f32((codes - zero_point) * scale)
    assert_same(ann.dequantize(codes, scale.astype(scale_type), zero_point.astype(zero_type)), want)


def test_scale_and_zero_point_may_vary_along_different_axes(rng):
    codes, scale, zero_point = (
        random_codes(rng, (5, 70), "int8"),
        random_scales(rng, (5, 1)),
        np.arange(70)[None],
    )
    assert_same(ann.dequantize(codes, scale, zero_point), f32(codes - zero_point) * scale)


@pytest.mark.parametrize("floats", ["float32", "float64", "float16"])
@pytest.mark.parametrize(
    ("shape", "axis", "block_size"),
    [
        *(((1100, 2), 0, 16), ((9, 287, 2), 1, 2), ((700, 5, 2), 1, 3), ((300, 3, 13), 1, 128)),
        *(((1300, 4), 1, 3), ((300, 17), 1, 16), ((90, 65), 1, 32), ((40, 40, 2, 2), 1, 32)),
    ],
    ids=str,
)
def test_many_small_slabs_of_blocks(rng, floats, shape, axis, block_size):
    x = rng.normal(0, 5, shape).astype(floats)
    blocks = {"axis": axis, "block_size": block_size}
    result = assert_matches_reference("quantize_dynamic", x, "uint8", **blocks)
    assert_matches_reference("dequantize", *result, **blocks, dtype=floats)
    x.flat[-40] = np.nan
    with pytest.raises(ValueError, match="holds a NaN") as expected:
        ref.quantize_dynamic(x, "uint8", **blocks)
    with pytest.raises(ValueError, match=re.escape(str(expected.value))):
        ann.quantize_dynamic(x, "uint8", **blocks)


@pytest.mark.parametrize("shape", [(700, 4, 2), (150, 3, 7), (3, 9000)], ids=str)
def test_ranges_of_a_middle_axis_with_gaps(rng, shape):
    x = f32(np.where(rng.random(shape) < 0.001, np.nan, rng.normal(0, 5, shape)))
    for skip_nan in (False, True):
        assert_matches_reference("minmax", x, batch_axis=1, skip_nan=skip_nan)
    assert_matches_reference("quantize_dynamic", np.nan_to_num(x), "int8", axis=1)


def test_the_first_nan_in_long_rows_is_the_one_reported():
    x = np.zeros((3, 5000), np.float32)
    x[1, 4999] = x[2, 0] = np.nan
    with pytest.raises(ValueError, match=r"index \(1, 4999\)"):
        ann.quantize(x, np.ones((1, 5000)), dtype="int8")
