"""Every kind of operation, shared between threads, gives the bits and errors of one thread."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, f32, forced_sharing, random_codes, signed_scales

_rng = np.random.default_rng(3)
X = f32(_rng.normal(0, 3, (30, 41, 53)))
CODES = random_codes(_rng, X.shape, "int8")
IMAGE = _rng.integers(0, 256, (2, 61, 47, 3), np.uint8)
SCALES = signed_scales(_rng, (1, 41, 1))
RANGES = np.sort(f32(_rng.normal(0, 3, (30, 1, 1, 2))))
WIDE = _rng.normal(1e9, 3, X.shape)
GAPS = np.where(np.arange(30)[:, None, None] % 17 < 9, np.nan, WIDE)
MATRIX = f32(_rng.normal(size=(64, 512)))
PACKING = {"add_offset": WIDE[:1, :, :1].copy(), "fill_value": -7}


def bound_exp():
    info, out = ann.TensorInfo(X.shape, "int8", 0.02), np.zeros_like(CODES)
    workload = ann.WorkloadFactory().create_elementwise_unary(ann.UnaryOperation.Exp, info, info)
    workload.bind([CODES], [out])
    workload.execute()
    return out


CALLS = {
    "quantize": lambda: ann.quantize(X, 0.1, 1, "int8"),
    "quantize along an axis": lambda: ann.quantize(X, SCALES, 1, "int16"),
    "quantize a strided array": lambda: ann.quantize(X[::-1, :, ::2], SCALES, 0, "float8_e5m2"),
    "quantize a foreign type": lambda: ann.quantize(X.astype(np.longdouble), 0.1, 0, "int4"),
    "quantize big-endian data": lambda: ann.quantize(X.astype(">f4"), 0.1, 0, "int4"),
    "dequantize": lambda: ann.dequantize(CODES, SCALES, 3),
    "dequantize blocks": lambda: ann.dequantize(CODES, X[..., :11], axis=2, block_size=5),
    "pack": lambda: ann.quantize(GAPS, SCALES, 0, "int32", **PACKING),
    "unpack": lambda: ann.dequantize(CODES, SCALES, **PACKING),
    "float64 planes": lambda: ann.normalize(WIDE[..., :3], 1e9, (1, 2, 3), channels_first=True),
    "requantize": lambda: ann.requantize(CODES, 0.1, 1, SCALES),
    "given ranges": lambda: ann.quantize_minmax(X, RANGES),
    "dequantize_minmax": lambda: ann.dequantize_minmax(CODES, RANGES),
    "exp": lambda: ann.exp(X),
    "a table": lambda: ann.sigmoid(CODES, scale=0.1),
    "a bound table": bound_exp,
    "dynamic blocks": lambda: ann.quantize_dynamic(X, "int4", axis=2, block_size=32),
    "dynamic long rows": lambda: ann.quantize_dynamic(X.reshape(3, -1), "int8", axis=1),
    "dynamic small slabs": lambda: ann.quantize_dynamic(
        X.reshape(-1, 5, 2), "int8", axis=1, block_size=3
    ),
    "dynamic tiles": lambda: ann.quantize_dynamic(
        X, "float4_e2m1fn", axis=(1, 2), block_size=(4, 16), scale_dtype="float8_e8m0fnu"
    ),
    "argmax of one line": lambda: ann.argmax(X.ravel()),
    "top_k of one line": lambda: ann.top_k(CODES.ravel(), 50),
    "top_k": lambda: ann.top_k(X, 4, 1),
    "log_softmax": lambda: ann.log_softmax(X, 1, beta=0.5),
    "many planes": lambda: ann.normalize(X, X[0, 0], 2, channels_first=True),
    "to GGUF": lambda: ann.quantize_gguf(MATRIX, "Q5_0"),
    "to GGUF by a search": lambda: ann.quantize_gguf(MATRIX[:9], "Q3_K"),
    "to GGUF in panels": lambda: ann.quantize_gguf(MATRIX.T, "Q8_0"),
    "from GGUF": lambda: ann.dequantize_gguf(IMAGE.ravel()[: 17 * 1000], "MXFP4"),
    "long rows": lambda: ann.dequantize(CODES.reshape(10, -1), X.reshape(10, -1)[:1]),
    "pixels": lambda: ann.normalize(IMAGE, (1, 2, 3), 70),
    "planes": lambda: ann.normalize(IMAGE, (1, 2, 3), 70, channels_first=True),
    "swapped pixels": lambda: ann.normalize(f32(IMAGE), 1, 70, reverse_channels=True),
}
for _axis in (None, 0, 1, 2):
    CALLS |= {
        f"minmax {_axis}": lambda axis=_axis: ann.minmax(X, batch_axis=axis),
        f"minmax codes {_axis}": lambda axis=_axis: ann.quantize_minmax(X, batch_axis=axis),
        f"skip NaN {_axis}": lambda axis=_axis: ann.minmax(GAPS, batch_axis=axis, skip_nan=True),
        f"float64 minmax codes {_axis}": lambda axis=_axis: ann.quantize_minmax(
            WIDE, batch_axis=axis
        ),
        f"float64 dynamic {_axis}": lambda axis=_axis: ann.quantize_dynamic(
            WIDE - 1e9, "uint8", axis=axis
        ),
        f"dynamic {_axis}": lambda axis=_axis: ann.quantize_dynamic(X, "uint8", axis=axis),
    }
for _axis in (0, 1, 2):
    CALLS |= {
        f"argmax {_axis}": lambda axis=_axis: ann.argmax(X, axis),
        f"best codes {_axis}": lambda axis=_axis: ann.top_k(CODES, 1, axis),
        f"softmax {_axis}": lambda axis=_axis: ann.softmax(X, axis),
        f"softmax of codes {_axis}": lambda axis=_axis: ann.softmax(
            CODES, axis, scale=0.1, dtype="float16"
        ),
    }


@pytest.mark.parametrize("name", CALLS)
def test_bits_do_not_depend_on_the_thread_count(name, isa):
    ann.set_num_threads(1)
    want = CALLS[name]()
    for threads in (2, 5):
        with forced_sharing(threads) as threads_that_shared:
            assert_same(CALLS[name](), want)
            assert threads_that_shared() == threads


@pytest.mark.parametrize("special", [-7, 9, np.nan])
def test_a_range_holds_what_any_thread_found(special):
    for position in range(0, 4000, 250):
        x = np.ones(4000, np.float32)
        x[position] = special
        with forced_sharing(4) as threads_that_shared:
            assert_same(ann.minmax(x), f32([x.min(), x.max()]))
            assert threads_that_shared() == 4


def softmax_to_codes(x):
    reals, codes = ann.TensorInfo(x.shape, "float32"), ann.TensorInfo(x.shape, "uint8", 1 / 256)
    return ann.WorkloadFactory().create_softmax(reals, codes)(x)


@pytest.mark.parametrize(
    ("call", "place"),
    [
        (lambda x: ann.quantize(x, 1, dtype="int8"), r"index \(71, 5, 1\) "),
        (
            lambda x: ann.normalize(x, 0, 1, scale=1, dtype="int8", channels_first=True),
            r"index \(71, 5, 1\) ",
        ),
        (softmax_to_codes, r"index \(71, 5, 0\) "),
        (lambda x: ann.quantize_minmax(x, batch_axis=0), "item 71 "),
        (lambda x: ann.quantize_minmax(x, batch_axis=(0, 1)), r"item \(71, 5\) "),
    ],
)
def test_the_first_nan_is_the_one_reported(call, place):
    x = np.zeros((200, 50, 3), np.float32)
    x[71::9, 5, 1] = np.nan
    for _ in range(5):
        with forced_sharing(4) as threads_that_shared:
            with pytest.raises(ValueError, match=place):
                call(x)
            assert threads_that_shared() == 4


def test_threads_that_interrupt_each_other_keep_their_own_scratch(rng):
    x = f32(rng.normal(0, 3, (1500, 4000)))  # long enough that more threads than cores take turns
    ann.set_isa("scalar")
    ann.set_num_threads(1)
    want = ann.softmax(x, dtype="float16")
    with forced_sharing(6):
        assert_same(ann.softmax(x, dtype="float16"), want)
