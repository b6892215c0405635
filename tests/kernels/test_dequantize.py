import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOATS,
    INTEGER_CODES,
    assert_matches_reference,
    assert_same,
    code_range,
    every_value,
    f32,
    random_codes,
)

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("floats", FLOATS)
@pytest.mark.parametrize("dtype", CODES)
def test_every_code(dtype, floats):
    codes = every_value(dtype)
    codes = np.resize(codes, max(codes.size, 2100))
    zero_points = code_range(dtype) if dtype in INTEGER_CODES else (0, 0)
    for scale, zero_point in zip((0.37, 1e-43, 3e37, 2**-24), zero_points * 2, strict=True):
        want = ((f32(codes) - f32(zero_point)) * f32(scale)).astype(floats)
        assert_same(ann.dequantize(codes, scale, zero_point, dtype=floats), want)
        assert_same(ann.dequantize(codes[:256], scale, zero_point, dtype=floats), want[:256])


@pytest.mark.parametrize("floats", FLOATS)
def test_int32_rounds_once_to_float32(rng, floats):
    codes = np.append(
        random_codes(rng, 500, "int32"), np.int32([2**24 + 1, 2**31 - 1, -(2**31), 0])
    )
    assert_same(
        ann.dequantize(codes, f32(1e-5), dtype=floats), (f32(codes) * f32(1e-5)).astype(floats)
    )


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int2", "uint2"])
def test_unused_high_bits_are_ignored_as_ml_dtypes_does(dtype):
    assert_matches_reference("dequantize", np.arange(256, dtype=np.uint8).view(dtype), 1.5, 1)


@pytest.mark.parametrize("floats", FLOATS[1:])
def test_narrowing_rounds_to_nearest_even(floats):
    values = f32(every_value(floats))
    assert_same(ann.neg(every_value(floats), dtype="float32"), -values)
    values = np.unique(values[np.isfinite(values)]).astype(float)
    ties = f32(np.append(values[1:] + values[:-1], 3 * values[-1] - values[-2]) / 2)
    x = np.concatenate(
        [ties, np.nextafter(ties, f32(np.inf)), np.nextafter(ties, f32(0)), f32([np.inf, np.nan])]
    )
    assert_same(ann.neg(x, dtype=floats), (-x).astype(floats))
