import re

import numpy as np
import pytest

import armnn_py as ann
from helpers import f32

X, Q, IMAGE = np.ones((2, 3), np.float32), np.ones((2, 3), np.uint8), np.ones((2, 2, 4), np.uint8)
FROZEN = np.broadcast_to(Q, Q.shape)
SELF_OVERLAPPING = np.lib.stride_tricks.as_strided(Q.copy(), strides=(0, 1))

TYPE_ERRORS = {
    "dtype is missing": lambda: ann.quantize(X, 1),
    "dtype is missing; name": lambda: ann.normalize(IMAGE, 0, 1, scale=1),
    "dtype is missing, and Python": lambda: ann.requantize([1], 1, 0, 2),
    "dtype has type int32": lambda: ann.quantize_dynamic(X, "int32"),
    "dtype has type float64": lambda: ann.exp(Q, scale=1, dtype=float),
    "dtype='int9' is not": lambda: ann.quantize(X, 1, 0, "int9"),
    "dtype is int8, but out has type uint8": lambda: ann.quantize(X, 1, 0, "int8", out=Q.copy()),
    "dtype has type float8_e5m2": lambda: ann.quantize_minmax(X, dtype="float8_e5m2"),
    "in codes needs a workload": lambda: ann.exp(Q, scale=1, dtype="uint8"),
    "codes need a scale": lambda: ann.normalize(IMAGE, 0, 1, dtype="int8"),
    "codes has type int64": lambda: ann.dequantize(Q.astype(np.int64), 1),
    "in which NaT is NaN": lambda: ann.minmax(np.zeros(2, "datetime64[s]")),
    "use its filled(np.nan)": lambda: ann.minmax(np.ma.array(X), skip_nan=True),
    "codes holds floats": lambda: ann.dequantize([1.5], 1),
    "convert it to int32 or float64": lambda: ann.argmax(np.int64([1])),
    "dtype has type int64": lambda: ann.quantize(X, 1, 0, "int64"),
    "codes has type int16": lambda: ann.pack_nibbles(np.int16(Q)),
    "use 'float4_e2m1fn' and pack_nibbles": lambda: ann.quantize(X, 1, 0, "float4_e2m1fn_x2"),
    "decode it first: with dequantize_gguf": lambda: ann.quantize_gguf(Q, "Q8_0"),
    "must hold F16 data (uint8, float16)": lambda: ann.dequantize_gguf(X, "F16"),
    "x has type float64": lambda: ann.exp(X.astype(float)),
    "pass scale= if it is codes": lambda: ann.exp(Q),
    "drop scale": lambda: ann.exp(X, scale=1),
    "use requantize": lambda: ann.quantize(X.astype("float8_e5m2"), 1, 0, "int8"),
    "x is a masked array": lambda: ann.exp(np.ma.array(X)),
    "scale is a masked array": lambda: ann.dequantize(Q, np.ma.array(X)),
    "out is a masked array": lambda: ann.exp(X, out=np.ma.array(X.copy())),
    "masked array, or holds one": lambda: ann.minmax([list(np.ma.array(X))]),
    "pass dtype= by name": lambda: ann.quantize(X, 1, "int8"),
    "new_scale is True": lambda: (ann.requantize(Q, 1, 0, 1), ann.requantize(Q, 1, 0, True)),
    "mean is (1+0j)": lambda: (ann.normalize(IMAGE, 1, 1), ann.normalize(IMAGE, 1 + 0j, 1)),
    "zero_point is False": lambda: (ann.exp(X), ann.exp(X, zero_point=False)),
    "nan is True": lambda: [ann.quantize(X, 1, 0, "int8", nan=nan) for nan in (1, True)],
    "x has type complex64, but must be integers or floats": lambda: ann.exp(X * 1j),
    "x has type complex64": lambda: ann.minmax(X * 1j),
    "x has type object": lambda: ann.quantize(X.astype(object), 1, 0, "int8"),
    "x has type bool": lambda: ann.minmax(X > 0),
    "x is None": lambda: ann.exp(None),
    "scale is None": lambda: ann.dequantize(Q, None),
    "scale is '1'": lambda: ann.dequantize(Q, "1"),
    "zero_point is True": lambda: ann.dequantize(Q, 1, True),
    "ranges is None": lambda: ann.dequantize_minmax(Q, None),
    "out is a list": lambda: ann.exp(X, out=[]),
    "axis is 1.0": lambda: (ann.softmax(X, 1), ann.softmax(X, 1.0)),
    "limits is 3": lambda: ann.quantize(X, 1, 0, "int8", limits=3),
    "symmetric is 'no'": lambda: ann.quantize_dynamic(X, "int8", symmetric="no"),
    "n is 1.5": lambda: ann.set_num_threads(1.5),
}

VALUE_ERRORS = {
    "scale is too large": lambda: ann.dequantize(Q, 10**400),
    "scale is empty": lambda: ann.dequantize(Q, f32([])),
    "pass axis= for the compact form": lambda: ann.dequantize(Q, [1, 2, 3]),
    "pass batch_axis= for the compact": lambda: ann.dequantize_minmax(Q, [[0, 1], [0, 2]]),
    "must have shape (2,) or (2, 1)": lambda: ann.dequantize(Q, [[1, 2, 3]], axis=0),
    "need shape (2, 2)": lambda: ann.dequantize(Q, X, axis=1, block_size=2),
    "scale is a single value": lambda: ann.dequantize(Q, 1, axis=1, block_size=2),
    "pass the axis": lambda: ann.quantize_dynamic(X, "int8", block_size=2),
    "block_size is -1": lambda: ann.quantize_dynamic(X, "int8", axis=0, block_size=-1),
    "axis is 2": lambda: ann.dequantize(Q, 1, axis=2),
    "in doubt; sort it": lambda: ann.dequantize_minmax(
        Q[:, :2], np.ones((2, 2, 2)), batch_axis=(1, 0)
    ),
    "names an axis twice": lambda: ann.minmax(X, batch_axis=(1, -1)),
    "must be 0 for int32": lambda: ann.dequantize(Q.astype(np.int32), 1, 1),
    "must be 0 for float8_e5m2": lambda: ann.quantize(X, 1, 1, "float8_e5m2"),
    "there is no scale": lambda: (ann.exp(X), ann.exp(X, zero_point=3)),
    "new_scale is 0": lambda: ann.requantize(Q, 1, 0, 0),
    "new_zero_point is 256": lambda: ann.requantize(Q, 1, 0, 1, 256),
    "rounding is 'up'": lambda: ann.quantize(X, 1, 0, "int8", rounding="up"),
    "always rounds ties to even": lambda: ann.quantize(X, 1, 0, "float8_e5m2", rounding="floor"),
    "takes none": lambda: ann.quantize(X, 1, 0, "float8_e5m2", limits=(0, 1)),
    "NaN stays NaN": lambda: ann.quantize(X, 1, 0, "float8_e4m3fn", nan=0),
    "nan is 2.5": lambda: ann.quantize(X, 1, 0, "float4_e2m1fn", nan=2.5),
    "nan is 256": lambda: ann.quantize(X, 1, 0, "uint8", nan=256),
    "limits is -1": lambda: ann.quantize(X, 1, 0, "uint8", limits=(-1, 3)),
    "low must not be above high": lambda: ann.quantize(X, 1, 0, "uint8", limits=(3, 2)),
    "no negative codes": lambda: ann.quantize_dynamic(X, "uint8", symmetric=True),
    "ranges is [2, 1]": lambda: ann.quantize_minmax(X, [2, 1]),
    "ranges at index 1 is [0.0, inf]": lambda: ann.affine_params([[0, 1], [0, np.inf]], "int8"),
    "last axis of (min, max)": lambda: ann.dequantize_minmax(Q, [1, 2, 3]),
    "codes runs from 256 to 256": lambda: ann.dequantize_minmax([256], [0, 1]),
    "out has shape (3, 2)": lambda: ann.exp(X, out=X.T.copy()),
    "out is read-only": lambda: (ann.quantize(X, 1, out=Q.copy()), ann.quantize(X, 1, out=FROZEN)),
    "out is broadcast": lambda: ann.quantize(X, 1, out=SELF_OVERLAPPING),
    "not a rectangular array": lambda: ann.exp([[1], [1, 2]]),
    "needs (..., H, W, C)": lambda: ann.normalize(Q, 0, 1),
    "needs 3 channels": lambda: ann.normalize(IMAGE, 0, 1, reverse_channels=True),
    "mean has shape (3,)": lambda: ann.normalize(IMAGE, [1, 2, 3], 1),
    "std at index (:, :, 1) is 0": lambda: ann.normalize(IMAGE, 0, [1, 0, 1, 1]),
    "mean is nan": lambda: ann.normalize(IMAGE, np.nan, 1),
    "pass the axis that they run along": lambda: ann.unpack_nibbles(Q, "int4", (2, 5)),
    "block (0, 1) of x holds a NaN": lambda: ann.quantize_dynamic(
        X * [1, 1, np.nan], "int8", axis=(0, 1), block_size=(2, 2)
    ),
    "along axis 0 needs (3, 2)": lambda: ann.unpack_nibbles(Q, "int4", (6, 2), 0),
    "use one of Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, or pad the rows to 768": lambda: ann.quantize_gguf(
        np.ones(576), "Q4_K"
    ),
    "multiple of 32; keep this tensor as floats": lambda: ann.quantize_gguf(X, "Q4_0"),
    "rows of 3 bytes, but Q4_K needs a multiple of 144": lambda: ann.dequantize_gguf(Q, "Q4_K"),
    "mix of types for a whole file; use one of": lambda: ann.quantize_gguf(X, "Q4_K_M"),
    "cannot encode; use one of Q8_0": lambda: ann.quantize_gguf(X, "IQ4_NL"),
    "cannot decode; use one of Q8_0": lambda: ann.dequantize_gguf(Q, "IQ2_S"),
    "axis 1 has no values to choose from": lambda: ann.argmax(X[:, :0]),
    "dtype has type int8, but axis 0 has indices up to 128": lambda: ann.argmax(
        np.ones(129), dtype="int8"
    ),
    "drop it and pass image[..., 2::-1]": lambda: ann.normalize(IMAGE, 0, 1, reverse_channels=True),
    "only codes take one": lambda: ann.normalize(IMAGE, 0, 1, rounding="floor"),
    "x has no axes": lambda: ann.quantize_gguf(1.0, "Q8_0"),
    "give one size for each axis": lambda: ann.dequantize(Q, X, axis=(0, 1), block_size=2),
    "blocks of (2, 2) along axis (0, 1) of data of shape (2, 3) need shape (1, 2)": lambda: (
        ann.dequantize(Q, X, axis=(0, 1), block_size=(2, 2))
    ),
    "shape (3,) needs 2": lambda: ann.unpack_nibbles([1], "int4", 3),
    "runs only": lambda: ann.set_isa("mmx"),
    "at least 1": lambda: ann.set_num_threads(0),
}


@pytest.mark.parametrize("message", [*TYPE_ERRORS, *VALUE_ERRORS])
def test_the_error_names_the_cause(message):
    kind = TypeError if message in TYPE_ERRORS else ValueError
    with pytest.raises(kind, match=re.escape(message)):
        (TYPE_ERRORS | VALUE_ERRORS)[message]()


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(
    ("name", "bad"),
    [
        *(("scale", bad) for bad in (0.0, -0.0, np.inf, -np.inf, np.nan, 1e-50, -1e-50, 1e39)),
        *(("zero_point", bad) for bad in (0.5, 1 + 1e-12, -1.0, 256.0, np.nan, 2.0**40)),
    ],
)
def test_values_are_checked_on_every_call_before_anything_is_written(name, bad, as_array, isa):
    x, out = np.ones((3000, 2), np.float32), np.zeros((3000, 2), np.uint8)
    given = {key: np.ones((3000, 1)) if as_array else 1.0 for key in ("scale", "zero_point")}
    ann.quantize(x, **given, out=out.copy())
    if as_array:
        given[name][2999] = bad
    else:
        given[name] = bad
    with pytest.raises(ValueError, match=rf"^{name} .*is {re.escape(str(bad))}"):
        ann.quantize(x, **given, out=out)
    assert not out.any()


def test_parameters_changed_in_place_are_read_afresh():
    scale, mean = f32([[1], [2]]), f32([0, 1, 2, 3])
    for value in (1, 3, 5):
        scale[0], mean[0] = value, value
        assert ann.dequantize(Q, scale)[0, 0] == value
        assert ann.requantize(Q * 15, 1, 0, scale)[0, 0] == 15 / value
        assert ann.normalize(IMAGE, mean, 1)[0, 0, 0] == 1 - value
