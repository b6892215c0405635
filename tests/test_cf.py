"""dequantize_cf and quantize_cf on their own. tests/outside compares them with other readers."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import LAYOUTS, assert_same, code_range, f32

CF_TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]
NAN = np.nan


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unsigned_codes_with_a_signed_fill_and_valid_range(isa, layout):
    codes = LAYOUTS[layout](np.resize(np.int16([100, -25536, -1, -6, -5]), (7, 25)))
    attributes = {"_Unsigned": "true", "scale_factor": np.float32(0.25), "_FillValue": np.int16(-1)}
    expected = np.resize(f32([25, 10000, NAN, 16382.5, 16382.75]), codes.shape)
    assert_same(ann.dequantize_cf(codes, attributes), expected)
    assert_same(ann.quantize_cf(expected, attributes=attributes).codes, codes)
    attributes["valid_range"] = np.int16([0, -6])
    assert_same(ann.dequantize_cf(codes, attributes), np.where(codes == -5, f32(NAN), expected))


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, np.int16([-999, -888, 4, 32000])),
        ({"_FillValue": NAN, "units": "K"}, np.int16([-999, -888, 4, 32000])),
        ({"_Unsigned": b"True"}, np.uint16([64537, 64648, 4, 32000])),
        ({"_FillValue": NAN, "scale_factor": 2}, [-1998.0, -1776, 8, 64000]),
        ({"_FillValue": 1e20, "missing_value": [4.5, 40000]}, f32([-999, -888, 4, 32000])),
        ({"missing_value": [-999, -888], "_FillValue": None}, f32([NAN, NAN, 4, 32000])),
        ({"valid_range": [0, 1000], "valid_max": 0}, f32([NAN, NAN, 4, NAN])),
        ({"valid_min": np.int16([-888]), "valid_max": 10**6}, f32([NAN, -888, 4, 32000])),
        ({"valid_min": f32(0), "scale_factor": f32(0.25)}, f32([NAN, NAN, 1, 8000])),
        (
            {"valid_min": -32767.0, "_FillValue": -32768, "scale_factor": 0.5},
            [-499.5, -444, 2, 16000],
        ),
        ({"valid_range": [0.0, 1e4]}, f32([NAN, NAN, 4, NAN])),
        ({"valid_range": [0, 65535]}, np.int16([-999, -888, 4, 32000])),
        ({"valid_range": f32([185.16, 331]), "add_offset": 0.0}, [-999.0, -888, 4, 32000]),
        ({"scale_factor": 0.0, "add_offset": 7.0, "_FillValue": 4}, [7.0, 7, NAN, 7]),
        ({"scale_factor": np.float32(0)}, f32([-0.0, -0.0, 0, 0])),
        ({"_Unsigned": "true", "_FillValue": 64537}, f32([NAN, 64648, 4, 32000])),
    ],
    ids=str,
)
def test_attributes_as_files_hold_them(attributes, expected):
    codes = np.int16([-999, -888, 4, 32000])
    actual = ann.dequantize_cf(codes, attributes)
    assert_same(actual, expected)
    assert not np.shares_memory(actual, codes)
    out = np.zeros((1, 4))
    assert ann.dequantize_cf(codes, attributes, out=out) is out
    assert_same(out[0], np.float64(expected))


@pytest.mark.parametrize("dtype", ["float32", "float64", ">f4", "int64"])
def test_variables_that_are_not_codes(dtype):
    actual = ann.dequantize_cf(np.array([7], dtype), {"scale_factor": f32(0.1)}, dtype="float64")
    assert_same(actual, [7 * float(f32(0.1))])
    data = np.array([[-999, 3], [50, 200]], dtype)
    attributes = {"_FillValue": -999.0, "valid_max": 100, "scale_factor": np.float32(0.5)}
    assert_same(ann.dequantize_cf(data, attributes), f32([[NAN, 1.5], [25, NAN]]))
    assert_same(ann.dequantize_cf(data[0, 0], {"_FillValue": -999}, dtype="f2"), np.float16(NAN))
    with pytest.raises(ValueError, match="out has shape"):
        ann.dequantize_cf(data, attributes, out=np.zeros((2, 2, 2)))


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("scale_factor", "0.01", TypeError),
        ("scale_factor", [1, 2], ValueError),
        ("scale_factor", NAN, ValueError),
        ("add_offset", np.inf, ValueError),
        ("add_offset", 1j, TypeError),
        ("_FillValue", b"\0", TypeError),
        ("_FillValue", [1, 2], ValueError),
        ("missing_value", ["a"], TypeError),
        ("missing_value", np.ones((2, 2)), ValueError),
        ("valid_range", [1, 2, 3], ValueError),
        ("valid_range", [5, 1], ValueError),
        ("valid_range", "0, 100", TypeError),
        ("valid_range", f32([150, 350]), ValueError),  # in unpacked units
        ("valid_min", [1, 2], ValueError),
        ("valid_min", 0.0, ValueError),  # in unpacked units, and below every code's value
        ("valid_max", {}, TypeError),
        ("_Unsigned", "yes", ValueError),
    ],
    ids=str,
)
def test_bad_attribute_is_named(name, value, error):
    attributes = {"scale_factor": 0.01, "add_offset": 477.66, name: value}
    with pytest.raises(error, match=name):
        ann.dequantize_cf(np.int16([1]), attributes)
    with pytest.raises(error, match=name):
        ann.quantize_cf([477.0], attributes=attributes)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ann.dequantize_cf(np.int8([1]), None), TypeError, "attributes .* mapping"),
        (lambda: ann.dequantize_cf([-1], {"_Unsigned": "true"}), TypeError, "stored type"),
        (lambda: ann.dequantize_cf(np.ma.array([1]), {}), TypeError, "masked"),
        (lambda: ann.quantize_cf([1], "int4"), TypeError, "dtype has type int4"),
        (
            lambda: ann.dequantize_cf(np.int8([1]), {"scale_factor": -1, "valid_min": 0.0}),
            ValueError,
            "valid_min",
        ),
        (lambda: ann.dequantize_cf(np.ones(1, "int4"), {}), TypeError, "codes has type int4"),
        (lambda: ann.quantize_cf([1.5], attributes={"units": "K"}), ValueError, "scale_factor"),
        (lambda: ann.quantize_cf([1, np.inf]), ValueError, "infinity"),
        (lambda: ann.quantize_cf([-1e308, 1e308], "uint8"), ValueError, "signed dtype"),
        (lambda: ann.quantize_cf([1], attributes={"scale_factor": 0}), ValueError, "scale_factor"),
        (lambda: ann.quantize_cf([NAN], attributes={"_FillValue": NAN}), ValueError, "is NaN"),
        (lambda: ann.quantize_cf(f32([1, 4e4]), attributes={}), ValueError, "index 1 needs"),
        (lambda: ann.quantize_cf([9], attributes={"valid_max": 8}), ValueError, "to 8 for"),
    ],
)
def test_call_that_would_lose_data_raises(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (
            {"_Unsigned": "true", "scale_factor": 0.001, "add_offset": -1.0, "valid_min": -1.0},
            r"valid_min holds \[-1\.0\] as floats",
        ),
        ({"_Unsigned": "true", "valid_range": [-1.0, 1.0]}, r"holds \[-1\.0, 1\.0\] as floats"),
        ({"valid_range": [10.0, 0.0]}, r"no int16 value lies in the range \(10, 0\)"),
    ],
)
def test_float_bounds_that_would_mask_valid_codes_raise(attributes, message):
    with pytest.raises(ValueError, match=message):
        ann.dequantize_cf(np.int16([0, 500, 2000]), attributes)


@pytest.mark.parametrize("floats", ["float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("dtype", CF_TYPES)
def test_chosen_attributes_keep_every_value_within_half_a_step(rng, isa, floats, dtype):
    low, high = code_range(dtype)
    for _ in range(25):
        exponent_range = (0, 4) if floats in ("float16", "int32") else (-30, 30)
        centre, spread = 10 ** rng.uniform(*exponent_range, 2) * [rng.choice([-1, 0, 1]), 1]
        x = (centre + spread * rng.uniform(-1, 1, rng.integers(1, 200))).astype(floats)
        if floats != "int32":
            x[rng.random(x.size) < rng.choice([0, 0.2, 1])] = NAN
        codes, attributes = ann.quantize_cf(x, dtype)
        wide, step = x.astype(float), attributes["scale_factor"]
        restored = ann.dequantize_cf(codes, attributes)
        assert codes.dtype == attributes["_FillValue"].dtype == dtype
        assert_same(np.isnan(restored), np.isnan(wide))
        values = wide[~np.isnan(wide)]
        rounding_error = 4 * np.spacing(np.abs(values).max(initial=0))
        assert not (np.abs(restored - wide) > step / 2 + rounding_error).any()
        if values.size and np.ptp(values):
            assert step * (high - low - 1) <= np.ptp(values) * (1 + 1e-12) + rounding_error


@pytest.mark.parametrize(
    "x",
    [[], [NAN], [7.3, 7.3], [5e-324, 0], [-1.7976931348623157e308, 1.7976931348623157e308]],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_degenerate_fields(x, dtype):
    restored = ann.dequantize_cf(*ann.quantize_cf(x, dtype))
    np.testing.assert_allclose(restored, x, rtol=1e-15, atol=1e-308)


def test_given_attributes_are_copied_and_their_fills_reserved():
    attributes = {"_FillValue": -9, "missing_value": [5, 6], "units": "m"}
    codes, returned = ann.quantize_cf(f32([NAN, 5, 6, -9, 7]), attributes=attributes)
    assert_same(codes, np.int16([-9, 4, 4, -8, 7]))
    assert returned == attributes
    assert returned is not attributes
