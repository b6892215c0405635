"""Each argument of each function, given each kind of bad value, with the error stated here."""

import inspect
import re

import ml_dtypes
import numpy as np
import pytest

import armnn_py as ann

X, Q = np.ones((2, 2, 3), np.float32), np.ones((2, 2, 3), np.int8)
AFFINE = {"scale": 0.5, "zero_point": 1}
GOOD_CALLS = {
    "quantize": {"x": X, **AFFINE, "dtype": "int8", "axis": 0},
    "dequantize": {"codes": Q, **AFFINE, "axis": 0},
    "requantize": {"codes": Q, **AFFINE, "new_scale": 2.0},
    "quantize_dynamic": {"x": X, "dtype": "int8", "axis": 0},
    "affine_params": {"ranges": np.float32([0, 1]), "dtype": "int8"},
    "minmax": {"x": X},
    "quantize_minmax": {"x": X, "ranges": np.float32([0, 1])},
    "dequantize_minmax": {"codes": Q, "ranges": np.float32([0, 1])},
    "exp": {"x": Q, **AFFINE},
    "softmax": {"x": Q, **AFFINE},
    "log_softmax": {"x": Q, **AFFINE},
    "argmax": {"x": X},
    "top_k": {"x": X, "k": 2},
    "normalize": {"image": X, "mean": 1.0, "std": 2.0, **AFFINE, "dtype": "int8"},
    "quantize_gguf": {"x": np.ones((2, 32), np.float32), "gguf_type": "Q8_0"},
    "dequantize_gguf": {"data": np.ones((2, 34), np.uint8), "gguf_type": "Q8_0"},
    "pack_nibbles": {"codes": Q.astype(ml_dtypes.int4)},
    "unpack_nibbles": {"packed": np.uint8([1]), "dtype": "int4", "shape": 2},
}

LONG = 5000  # far more than a message may hold
NOT_NUMBERS = ["x" * LONG, b"x" * LONG, 1j, True, {}, [None] * LONG, np.ma.array(X)]
NOT_INTEGERS = ["x" * LONG, 1.0, True, np.ones(LONG)]
DATA = NOT_NUMBERS, [[[1], [1, 2]]]
SCALE = NOT_NUMBERS, [0, np.nan, np.inf, -np.inf, 1e-50, 10**5000, [1] * LONG]
ZERO_POINT = [*NOT_NUMBERS, None], [0.5, 128, -129, np.nan, 10**5000, [1] * LONG]
FLAG = [2, "x" * LONG, None, [True] * LONG], []
# For each argument: values that raise TypeError, and values that raise ValueError.
BAD_VALUES = {
    **dict.fromkeys(["x", "codes", "image", "data"], DATA),
    "gguf_type": ([8, None, b"Q8_0", ["Q8_0"] * LONG], ["x" * LONG, "", "Q8_K"]),
    "scale_dtype": (["x" * LONG, "int8", "float64", "float8_e5m2"], ["float8_e8m0fnu"]),
    "packed": (["x" * LONG, [1.5], np.int8([1])], [b"x" * LONG, [256]]),
    **dict.fromkeys(["scale", "new_scale", "std"], SCALE),
    **dict.fromkeys(["zero_point", "new_zero_point"], ZERO_POINT),
    **dict.fromkeys(["symmetric", "channels_first", "reverse_channels", "skip_nan"], FLAG),
    "mean": ([*NOT_NUMBERS, None], [np.nan, np.inf, [1] * LONG, np.ones((3, 1)), np.ones((2, 3))]),
    "ranges": (NOT_NUMBERS, [1, [2, 1], [0, np.inf], [np.nan, 1], [0] * LONG]),
    "dtype": (["x" * LONG, "bool", complex, 3, [("a" * LONG, "f4")]], []),
    "axis": (NOT_INTEGERS, [3, -4, 10**5000]),
    "batch_axis": (NOT_INTEGERS, [3, -4, (0, 0), [0] * LONG]),
    "block_size": (NOT_INTEGERS, [-1, -(10**5000), (), (2, 2), [1] * LONG]),
    "k": (NOT_INTEGERS, [0, -1, 4, 10**5000]),
    "beta": ([*NOT_NUMBERS, None], [0, -1, np.nan, np.inf, 1e-50, 1e39, 10**5000]),
    "rounding": ([], ["x" * LONG, None, 0]),
    "limits": ([3, "x" * LONG, (1, 2, 3), [0] * LONG], [(2, 1), (0, 128), (0.5, 1)]),
    "nan": (["x" * LONG, True, [0] * LONG], [128, 0.5, np.nan]),
    "add_offset": (NOT_NUMBERS, [np.nan, np.inf, [0, -np.inf], 10**5000, [1] * LONG]),
    "fill_value": (["x" * LONG, True, [[0] * LONG] * 2], [128, [0, -129], 0.5, 10**5000]),
    "valid_range": ([3, "x" * LONG, (1, 2, 3), [0] * LONG], [(2, 1), (0, 128), (0.5, 1)]),
    "out": (["x" * LONG, [0] * LONG, np.zeros(X.shape, complex)], []),
    "shape": (["x" * LONG, 1.5, [None] * LONG], [-1, [1] * LONG, 10**5000, 5]),
}


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        (name, each)
        for name in GOOD_CALLS
        for each in inspect.signature(getattr(ann, name)).parameters
    ],
)
def test_a_bad_value_gets_a_short_error_that_names_it_and_nothing_is_written(name, argument):
    function, good = getattr(ann, name), dict(GOOD_CALLS[name])
    result = function(**good)
    out = np.zeros_like(result[0] if isinstance(result, tuple) else result)
    if "out" in inspect.signature(function).parameters:
        function(**good, out=out.copy())
        good["out"] = out
    for kind, values in zip((TypeError, ValueError), BAD_VALUES[argument], strict=True):
        for position, value in enumerate(values):
            print(kind.__name__, position)
            with pytest.raises(kind) as raised:
                function(**good | {argument: value})
            assert len(str(raised.value)) < 400
            assert re.search(rf"\b{argument}\b", str(raised.value))
            assert not any(out.tobytes())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fill_value": 1, "nan": 1}, "fill_value and nan are both given"),
        ({"fill_value": 1, "limits": (1, 1)}, "no code but fill_value"),
        ({"fill_value": 1, "dtype": "float8_e5m2"}, "only integer codes take one"),
        ({"fill_value": 2**31, "dtype": "int32"}, "must be one of int32's values"),
        ({"limits": (0, 1), "valid_range": (2, 3)}, "no code but fill_value"),
        ({"valid_range": (0, 1), "dtype": "float8_e5m2"}, "float8_e5m2 takes none"),
        ({"add_offset": np.inf}, "add_offset is inf, but must be finite as a float64"),
        ({"add_offset": [1, np.nan], "axis": 1}, "add_offset at index (:, 1, :) is nan"),
        ({"zero_point": 1, "dtype": "int32"}, "must be 0 for int32 codes"),
    ],
)
def test_packing_that_cannot_work_is_refused_before_anything_is_written(options, message):
    out = np.zeros(X.shape, options.get("dtype", "int8"))
    with pytest.raises(ValueError, match=re.escape(message)):
        ann.quantize(X, 0.5, out=out, **options)
    assert not any(out.tobytes())


def test_bytes_get_their_remedy():
    frame = np.zeros((1080, 1920, 3), np.uint8)
    with pytest.raises(TypeError, match=r"^image is bytes, .{,40}np\.frombuffer\(image, .{,40}$"):
        ann.normalize(frame.tobytes(), 0, 255)


@pytest.mark.parametrize(
    "call",
    [
        ann.set_isa,
        ann.set_num_threads,
        ann.WorkloadFactory,
        lambda junk: ann.TensorInfo(junk, "int8"),
        lambda junk: ann.TensorInfo(1, junk),
        lambda junk: ann.WorkloadFactory().create_elementwise_unary(junk, None, None),
        lambda junk: ann.exp(X, zero_point=junk),
    ],
)
@pytest.mark.parametrize("junk", ["x" * LONG, [-1] * LONG, -(10**5000)], ids=["str", "list", "int"])
def test_no_other_message_grows_with_its_argument(call, junk):
    with pytest.raises((TypeError, ValueError)) as raised:
        call(junk)
    assert len(str(raised.value)) < 400
    assert "Exceeds the limit" not in str(raised.value)
