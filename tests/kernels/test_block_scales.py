"""Tiles, and scales of narrow types."""

import ml_dtypes
import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOAT_CODES,
    LAYOUTS,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    code_range,
    every_value,
    f32,
)

pytestmark = pytest.mark.usefixtures("isa")

E8M0 = "float8_e8m0fnu"
FLOAT4 = "float4_e2m1fn"


def test_float8_in_tiles():
    ones = np.ones((3, 3), "float8_e4m3fn")
    values = ann.dequantize(ones, [[1, 2], [4, 8]], axis=(0, 1), block_size=(2, 2))
    assert values.tolist() == [[1, 1, 2], [1, 1, 2], [4, 4, 8]]


def test_float4_with_exponents():
    codes, scales = np.array([6, -0.5, 3, 1], FLOAT4), np.uint8([128, 126]).view(E8M0)
    assert ann.dequantize(codes, scales, axis=0, block_size=2).tolist() == [12, -1, 1.5, 0.5]


@pytest.mark.parametrize(
    ("shape", "axis", "block_size"),
    [
        ((130, 300), (0, 1), (128, 128)),
        ((33, 70), (1, 0), (32, 5)),
        ((301, 7), (0, 1), (2, 3)),
        ((9, 2100), (0, -1), (4, 16)),
        ((3, 20, 40), (1, 2), (8, 16)),
        ((9, 5, 11), [0, 2], [4, 100]),
        ((5, 6, 7, 3), (0, 1, 2), (2, 4, 3)),
    ],
)
def test_each_tile_is_an_array_of_its_own(rng, shape, axis, block_size):
    x = f32(rng.normal(0, 5, shape))
    tiles = {"axis": axis, "block_size": block_size}
    codes, scale, zero_point = assert_matches_reference("quantize_dynamic", x, "int8", **tiles)
    values = assert_matches_reference("dequantize", codes, scale, zero_point, **tiles)
    assert_same(ann.quantize(x, scale, zero_point, "int8", **tiles), codes)
    sizes = np.ones(len(shape), int)
    sizes[list(axis)] = block_size
    for index in [(0,) * len(shape), tuple(np.subtract(scale.shape, 1))]:
        box = tuple(slice(i * size, (i + 1) * size) for i, size in zip(index, sizes, strict=True))
        alone = ann.quantize_dynamic(x[box], "int8")
        assert_same(alone, (codes[box], scale[index], zero_point[index]))
        assert_same(values[box], ann.dequantize(*alone))
    for layout in ("fortran", "permuted"):
        held = LAYOUTS[layout](x)
        assert_same(ann.quantize_dynamic(held, "int8", **tiles), (codes, scale, zero_point))


def test_several_axes_without_blocks(rng):
    x = f32(rng.normal(size=(3, 40, 5)))
    codes, scale, zero_point = ann.quantize_dynamic(x, "uint8", axis=(0, 2))
    assert_same((scale, zero_point), ann.affine_params(ann.minmax(x, batch_axis=(0, 2)), "uint8"))
    assert_same(ann.quantize(x, scale[:, 0], zero_point[:, 0], "uint8", axis=(0, 2)), codes)


@pytest.mark.parametrize("dtype", [E8M0, *FLOAT_CODES, "float8_e4m3fnuz", "float6_e3m2fn"])
def test_every_value_of_a_narrow_type_serves_as_a_scale(dtype):
    scales = every_value(dtype)
    scales = scales[np.isfinite(f32(scales))]
    for result in ("float32", "float64"):
        check_at_every_length(
            lambda s, result=result: ann.dequantize(
                np.ones(len(s), np.int8), s, axis=0, dtype=result
            ),
            scales[1:],
            scales[1:].astype(result),
        )
        assert_same(
            ann.dequantize(np.ones(len(scales), np.int8), scales, dtype=result),
            scales.astype(result),
        )
    scales = scales[f32(scales) != 0]
    assert (ann.quantize(f32(scales), scales, dtype="int8") == 1).all()
    assert ann.dequantize([1], scales[0]) == f32(scales[0])


def test_e8m0_zero_point_must_be_whole():
    with pytest.raises(ValueError, match=r"zero_point at index 1 is 0\.5"):
        ann.dequantize([1, 1], 1, np.uint8([127, 126]).view(E8M0))


def rows_of_every_size(rng):
    """From subnormal to the largest float32, with a row of zeros."""
    x = np.ldexp(rng.uniform(-1, 1, (560, 6)), np.arange(-150, 130, 0.5).astype(int)[:, None])
    x[::3] = np.abs(x[::3])
    x[1] = 0
    return f32(x.clip(-np.finfo(np.float32).max, np.finfo(np.float32).max))


@pytest.mark.parametrize("scale_dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(
    ("dtype", "symmetric"), [*((dtype, False) for dtype in CODES), ("int4", True), ("int16", True)]
)
def test_codes_are_found_with_the_scale_as_stored(rng, dtype, symmetric, scale_dtype):
    x = rows_of_every_size(rng)
    if scale_dtype == "float16":  # larger rows raise
        x = x[np.abs(x).max(axis=1) < 65504 * code_range(dtype)[1] / 2]
    codes, scale, zero_point = assert_matches_reference(
        "quantize_dynamic", x, dtype, symmetric=symmetric, axis=0, scale_dtype=scale_dtype
    )
    assert scale.dtype == scale_dtype
    assert ((f32(scale) > 0) & np.isfinite(f32(scale))).all()
    assert_same(ann.quantize(x, scale, zero_point, dtype), codes)
    values = ann.dequantize(codes, scale, zero_point)
    assert np.isfinite(values).all()
    if dtype not in FLOAT_CODES:
        fits = (np.abs(x) < 1e38).all(axis=1)
        steps = np.abs(values.astype(float) - x) / scale.astype(float)
        assert steps[fits].max() <= (0.5 if symmetric else 1) + 2**-7


@pytest.mark.parametrize("scale_dtype", ["float16", "bfloat16"])
def test_an_ordinary_scale_is_the_nearest(rng, scale_dtype):
    x = f32(rng.normal(size=(500, 32)))
    options = {"dtype": "int8", "symmetric": True, "axis": 0}
    wide = ann.quantize_dynamic(x, **options).scale
    narrow = ann.quantize_dynamic(x, scale_dtype=scale_dtype, **options).scale
    assert_same(narrow, wide.astype(scale_dtype))


def test_a_scale_at_the_ends_of_float16():
    x = f32([[1e-30], [127 * 1.4 * 2**-24], [127.4 * 65504]])
    scale = ann.quantize_dynamic(x, "int8", symmetric=True, axis=0, scale_dtype="float16").scale
    assert scale.ravel().tolist() == [2**-24, 2**-23, 65504]


@pytest.mark.parametrize(("dtype", "top"), [("float8_e4m3fn", 8), ("float8_e5m2", 15), (FLOAT4, 2)])
def test_the_mx_formats(rng, dtype, top):
    x = rows_of_every_size(rng)
    x[300] = 1, -0.0, 0.5, 0, 0, 0
    x[301] = np.nextafter(f32(-2), f32(0))
    blocks = {"axis": 1, "block_size": 6}
    codes, scale, zero_point = assert_matches_reference(
        "quantize_dynamic", x, dtype, scale_dtype=E8M0, **blocks
    )
    peak = np.abs(x.astype(float)).max(axis=1, keepdims=True)
    power = 2 ** np.maximum(np.floor(np.log2(peak)) - top, -127)
    assert_same(scale, power.astype(ml_dtypes.float8_e8m0fnu))
    assert_same(codes, f32(x / power).clip(*code_range(dtype)).astype(dtype))
    assert not zero_point.any()
    assert_same(ann.quantize(x, scale, dtype=dtype, **blocks), codes)
    assert_same(ann.dequantize(codes, scale, **blocks), f32(f32(codes) * power))


def test_float4_keeps_negative_zero_only_with_an_exponent_for_a_scale():
    one = ml_dtypes.float8_e8m0fnu(1)
    for scale, byte in [(one, 8), (1.0, 0), (np.array([one]), 8), (f32([1]), 0)]:
        assert ann.quantize(f32([-0.0]), scale, dtype=FLOAT4).tobytes() == bytes([byte])
