"""What packing scientific data takes: add_offset, fill_value, skip_nan and int32 codes."""

import itertools

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    INTEGER_CODES,
    ROUNDINGS,
    assert_matches_reference,
    assert_same,
    check_at_every_length,
    code_range,
    f32,
    get_saturating_options,
    random_codes,
    random_zero_points,
)

pytestmark = pytest.mark.usefixtures("isa")

WORKING_TYPES = pytest.mark.parametrize("real", [np.float32, np.float64])
ALL_INTEGERS = [*INTEGER_CODES, "int32", "uint32"]


def test_a_fill_decodes_to_nan():
    check_at_every_length(
        lambda q: ann.dequantize(q, 0.5, fill_value=-32767),
        np.int16([-32767, 3]),
        f32([np.nan, 1.5]),
    )


@WORKING_TYPES
def test_data_that_saturates_stays_off_the_fill(real):
    check_at_every_length(
        lambda x: ann.quantize(x, 1, dtype="int16", fill_value=-32768),
        real([-1e9, np.nan]),
        np.int16([-32767, -32768]),
    )


def test_a_negative_slope_with_an_intercept():
    check_at_every_length(
        lambda q: ann.dequantize(q, -10, add_offset=3000), np.uint8([0, 100]), [3000.0, 2000.0]
    )


def test_24_bit_audio():
    check_at_every_length(
        lambda x: ann.quantize(x, 2**-23, dtype="int32", limits=(-(2**23), 2**23 - 1)),
        f32([1.1, -1, 0.5]),
        np.int32([8388607, -8388608, 4194304]),
    )


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(
    "limits",
    [None, (-(2**25) - 1, 2**25 + 3), (-(2**25) - 3, 2**25 + 1), (2**25 + 1, 2**25 + 2)],
    ids=str,
)
def test_int32_limits_that_float32_lacks(rounding, limits):
    edges = f32([0.5, 2**22, 2**23, 2**24, 2**25, 2**31, 3e38]).view(np.int32)
    near = (edges[:, None] + np.arange(-4, 5, dtype=np.int32)).view(np.float32).ravel()
    x = np.concatenate([near, -near, f32([np.inf, -np.inf])])
    wide = x.astype(float)
    away = np.trunc(wide + np.copysign(0.5, wide))
    whole = {"half_even": np.rint(wide), "half_away": away, "floor": np.floor(wide)}[rounding]
    want = np.clip(whole, *(limits or code_range("int32"))).astype(np.int32)
    packed = {"add_offset": 0, "limits": limits or code_range("int32")}
    for options in ({"limits": limits}, packed):
        got = ann.quantize(x, np.float32(1), dtype="int32", rounding=rounding, **options)
        assert_same(got, want)


@WORKING_TYPES
@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_each_step_is_rounded_on_its_own(rng, real, dtype):
    low, high = code_range(dtype)
    scale, add_offset = real(0.37), real(1013.25)
    zero_point = int(random_zero_points(rng, (), dtype))
    x = real((rng.integers(2 * low - 9, 2 * high + 9, 300) / 2 - zero_point) * scale + add_offset)
    working = np.float64 if "32" in dtype else real
    quotients = (working(x) - working(add_offset)) / working(scale)
    codes = np.clip(np.rint(quotients).astype(float) + zero_point, low, high)
    actual = ann.quantize(x, scale, zero_point, dtype, add_offset=add_offset, limits=(low, high))
    assert_same(actual, codes.astype(dtype))
    assert_same(
        ann.dequantize(codes.astype(dtype), scale, zero_point, add_offset=add_offset),
        working(codes - zero_point) * working(scale) + working(add_offset),
    )


@WORKING_TYPES
@pytest.mark.parametrize("dtype", [*CODES, "int32"])
def test_an_add_offset_with_every_type_and_rounding(rng, real, dtype):
    x = real(rng.normal(500, 30, 2100))  # enough for a table, where one applies
    for rounding in ROUNDINGS if dtype in ALL_INTEGERS else ["half_even"]:
        for data in (x, x.astype("float16"), (x / 4).astype("uint8")):
            options = {"dtype": dtype, "rounding": rounding, "add_offset": real(490.3)}
            scale = real(-80 if dtype == "float4_e2m1fn" else -2.5)
            options |= get_saturating_options(dtype)
            codes = assert_matches_reference("quantize", data, scale, **options)
    for floats in (None, "float64", "float32", "float16", "bfloat16"):
        assert_matches_reference("dequantize", codes, real(0.3), add_offset=real(7.7), dtype=floats)


@pytest.mark.parametrize(
    ("scale", "add_offset", "dtype", "working"),
    [
        (np.float32(0.1), np.float32(0.7), "int16", np.float32),
        (f32([0.1]), f32(0.7).astype(">f4"), "uint8", np.float32),
        (np.float32(0.1), np.float32(0.7), "int32", np.float64),
        (0.1, np.float32(0.7), "int16", np.float64),
        (np.float32(0.1), 0.7, "int16", np.float64),
        (np.float32(0.1), 0, "int16", np.float64),
        (np.float16(0.1), np.float32(0.7), "int16", np.float64),
        (np.float64(0.1), None, "int32", np.float64),
        (np.float32(0.1), None, "uint32", np.float32),
        (np.float64(0.1), None, "int16", np.float32),
    ],
)
def test_the_parameters_types_choose_the_decoders(scale, add_offset, dtype, working):
    codes = np.arange(99).astype(dtype)
    want = codes.astype(working) * working(scale) + working(0 if add_offset is None else add_offset)
    for _ in range(2):
        assert_same(ann.dequantize(codes, scale, add_offset=add_offset), want)
        assert_same(ann.dequantize(codes, scale, add_offset=add_offset, dtype="f4"), f32(want))


@WORKING_TYPES
@pytest.mark.parametrize("dtype", ALL_INTEGERS)
def test_only_nan_gets_the_fill_wherever_it_lies(real, dtype):
    low, high = code_range(dtype)
    middle = (low + high) // 2
    for fill in {low, low + 1, middle, middle + 1, high - 1, high}:
        near = np.clip(np.arange(fill - 2, fill + 3, dtype=np.int64), low, high)
        x = np.resize(real([*near, np.nan, np.inf, -np.inf]), 75)
        plain = np.clip(np.nan_to_num(x.astype(float)), low, high)
        inwards = fill + 1 if fill <= middle else fill - 1
        want = np.where(np.isnan(x), fill, np.where(plain == fill, inwards, plain)).astype(dtype)
        assert_same(ann.quantize(x, 1, dtype=dtype, fill_value=fill), want)
        restored = np.where(np.isnan(x), np.nan, want.astype(float)).astype(real)
        assert_same(ann.dequantize(want, 1, fill_value=fill, dtype=real), restored)


@WORKING_TYPES
@pytest.mark.parametrize(
    ("fill", "want"), [(4095, [1, 4094, 4095]), (1, [2, 4095, 1]), (0, [1, 4095, 0])]
)
def test_a_value_that_leaves_the_fill_stays_within_the_limits(real, fill, want):
    check_at_every_length(
        lambda x: ann.quantize(x, 1, dtype="uint16", limits=(1, 4095), fill_value=fill),
        real([-5, 9999, np.nan]),
        np.uint16(want),
    )


def test_a_fill_is_a_code_whatever_the_zero_point_and_scale():
    codes = np.resize(np.int8([5, 6]), (2, 70))
    want = np.resize(f32([np.nan, -0.0]), (2, 70))
    assert_same(ann.dequantize(codes, f32([[0], [0]]), 7, fill_value=5), want)
    assert_same(ann.quantize(f32([-4, 10]), 2, 7, "int8", fill_value=5), np.int8([4, 12]))


def test_a_fill_as_files_hold_it():
    for fill in (np.int16(-9), np.array([-9], ">i2"), -9.0, np.float32(-9)):
        assert_same(ann.dequantize(np.int16([-9, 1]), 2, fill_value=fill), f32([np.nan, 2]))
    assert_same(ann.dequantize([1], 2, fill_value=65535), f32([2]))


@WORKING_TYPES
@pytest.mark.parametrize(
    "shape", [(2100, 3), (70, 33), (9, 384), (3, 2049), (3, 5, 7), (3, 4, 1100)], ids=str
)
def test_offsets_along_any_axes(rng, real, shape):
    x = real(np.where(rng.random(shape) < 0.1, np.nan, rng.normal(300, 9, shape)))
    for own in itertools.product(*[(1, extent) for extent in shape]):
        add_offset = real(rng.normal(300, 5, own))
        for scale in (real(0.01), real(rng.uniform(0.01, 0.02, own)), real(x[:1] * 0 != 0) + 1):
            packing = {"add_offset": add_offset, "fill_value": -32768}
            want = np.int16(np.nan_to_num(np.rint((x - add_offset) / scale), nan=-32768))
            assert_same(ann.quantize(x, scale, dtype="int16", **packing), want)
            restored = np.where(np.isnan(x), x, real(want) * scale + add_offset)
            assert_same(ann.dequantize(want, scale, **packing), restored)


@WORKING_TYPES
@pytest.mark.parametrize("block_size", [1, 2, 5, 32, 100])
def test_offsets_in_blocks(rng, real, block_size):
    x = real(rng.normal(0, 9, (37, 250)))
    for axis in (0, 1):
        blocked = x.take(range(0, x.shape[axis], block_size), axis)
        options = {"axis": axis, "block_size": block_size, "add_offset": blocked, "fill_value": 0}
        for scale in (real(0.3), np.abs(blocked) + 1):
            codes = assert_matches_reference(
                "quantize", x, scale, 2, "int8", limits=(-128, 127), **options
            )
            assert_matches_reference("dequantize", codes, scale, 2, **options)


@pytest.mark.parametrize(("dtype", "floats"), [("int32", "float32"), ("int16", "float16")])
def test_in_place(rng, dtype, floats):
    codes = random_codes(rng, 3000, dtype)
    packing = {"add_offset": 0.1, "fill_value": codes[7]}
    values = ann.dequantize(codes, 0.3, dtype=floats, **packing)
    again = ann.quantize(values, 0.3, dtype=dtype, **packing)
    assert_same(ann.dequantize(codes, 0.3, out=codes.view(floats), **packing), values)
    assert_same(ann.quantize(codes.view(floats), 0.3, out=codes, **packing), again)


@pytest.mark.parametrize("floats", ["float32", "float64", "float16"])
@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 13, 16, 29, 32, 64, 65, 300])
def test_skip_nan(rng, floats, length):
    x = rng.normal(9, 1, (150, length)).astype(floats) * rng.choice(np.int8([-1, 1]), (150, 1))
    x[rng.random(x.shape) < 0.4] = np.nan
    x[3], x[:, length // 2 + 1 :: 7] = np.nan, np.nan
    x[5, 0] = np.inf
    x.view(f"u{x.itemsize}")[3, 0] = x.view(f"u{x.itemsize}")[5, 0] + 1  # a signalling NaN
    for batch_axis, others in ((None, None), (0, 1), (1, 0)):
        is_gap, keeps = np.isnan(x), others is not None
        low = np.where(is_gap, np.inf, x).min(others, keepdims=keeps)
        high = np.where(is_gap, -np.inf, x).max(others, keepdims=keeps)
        want = np.where(is_gap.all(others, keepdims=keeps), 0, np.stack([low, high]))
        want = np.moveaxis(want, 0, -1).astype(np.result_type(floats, np.float32))
        got = assert_matches_reference("minmax", x, batch_axis=batch_axis, skip_nan=True)
        assert_same(got, want)
        assert np.isnan(ann.minmax(x, batch_axis=batch_axis)).any()
