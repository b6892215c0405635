"""A call like an earlier one runs in C alone, and one that only looks alike is validated afresh."""

import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import armnn_py as ann
from helpers import LAYOUTS, assert_same, f32, validates
from oracle import ref

X = f32(np.arange(24).reshape(4, 6))
Q = X.astype(np.uint8)
ROWS = f32([[1], [2], [4], [8]])


def mapped(array):
    return array.copy().view(np.memmap)


# Each takes the functions to use, and a number that changes from call to call.
SPELLINGS = {
    "a new length": lambda f, n: f.neg(X[:n]),
    "a new length with out": lambda f, n: f.quantize(X[:n], n, 1, out=Q[:n].copy()),
    "a new length to derive from": lambda f, n: f.quantize_dynamic(X[:n], np.int8),
    "int64 zero points": lambda f, n: f.quantize(X, ROWS, np.full((4, 1), n), "int8"),
    "float64 zero points": lambda f, n: f.dequantize(Q, 2, np.full((4, 1), float(n))),
    "scales as a list": lambda f, n: f.dequantize(Q, [1, 2.5, 3, n], axis=0),
    "scales as nested tuples": lambda f, n: f.dequantize(Q, ((1,), (2,), (3,), (n,))),
    "NumPy scalars": lambda f, n: f.dequantize(Q, np.float32(n), np.uint8(n), axis=np.int64(0)),
    "ranges as a list": lambda f, n: f.quantize_minmax(X, [0, 9 * n]),
    "ranges to decode with": lambda f, n: f.dequantize_minmax(Q, [[0, n]] * 4, batch_axis=(0,)),
    "ranges to settle": lambda f, n: f.affine_params([-1.0, n], "int8"),
    "limits as a list": lambda f, n: f.quantize(X, n, 0, "int8", limits=[0, 9], nan=3),
    "a new add_offset": lambda f, n: f.quantize(X, 2, 0, "int8", add_offset=n / 3, fill_value=1),
    "float32 attributes": lambda f, n: f.dequantize(
        Q, np.float32(n), add_offset=np.float32(n), fill_value=np.uint8(1)
    ),
    "a new new_scale": lambda f, n: f.requantize(Q, 1, 0, n / 3, n),
    "a new mean": lambda f, n: f.normalize(Q[None], np.arange(6) * n, (1, 2, 3, 4, 5, n)),
    "memory maps": lambda f, n: f.quantize(mapped(X), mapped(ROWS * n), out=mapped(Q)),
    "big-endian data and out": lambda f, n: f.quantize(X.astype(">f8"), n, out=Q.astype(">i4")),
    "uint32 data": lambda f, n: f.minmax(X.astype(np.uint32) * n),
    "a strided out": lambda f, n: f.quantize(X, n, out=LAYOUTS["strided"](Q)),
    "an out with more axes": lambda f, n: f.quantize_minmax(X * n, batch_axis=0, out=Q[None] * 0),
    "Fortran order": lambda f, n: f.quantize_dynamic(X.T * n, "int8", axis=0, block_size=4),
    "an unpickled array": lambda f, n: f.abs(pickle.loads(pickle.dumps(X * -n))),
    "a new string": lambda f, n: f.quantize(X, n, dtype="".join(["in", "t8"])),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_repeat_skips_validation_and_uses_its_own_values(name):
    call = SPELLINGS[name]
    call(ann, 2)
    assert not validates(lambda: call(ann, 3))
    assert validates(lambda: call(ref, 3))
    assert_same(call(ann, 4), call(ref, 4))


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        (lambda: ann.exp(X, out=X.copy()), lambda: ann.exp(X, out=X[:3].copy()), "out has shape"),
        (lambda: ann.exp(X[0], out=X[0].copy()), lambda: ann.exp(X[0], out=[0.0] * 6), "a list"),
        (lambda: ann.softmax(X, 1), lambda: ann.softmax(X[0], 1), "axis is 1"),
        (lambda: ann.exp(X, zero_point=0.0), lambda: ann.exp(X, zero_point=1.0), "no scale"),
        (lambda: ann.exp(X, zero_point=[0]), lambda: ann.exp(X, zero_point=[1]), "no scale"),
        (lambda: ann.dequantize(Q, ROWS), lambda: ann.dequantize(Q[:3], ROWS), "does not fit"),
        (lambda: ann.dequantize(Q, [1]), lambda: ann.dequantize(Q, [True]), "has type bool"),
        (
            lambda: ann.dequantize(Q, mapped(ROWS)),
            lambda: ann.dequantize(Q, np.ma.array(ROWS)),
            "masked",
        ),
        (
            lambda: ann.dequantize(Q[0], 1, axis=0, block_size=6),
            lambda: ann.dequantize(Q.ravel(), 1, axis=0, block_size=6),
            "a single value",
        ),
        (
            lambda: ann.normalize(Q.reshape(2, 4, 3), 0, 1, reverse_channels=True),
            lambda: ann.normalize(Q.reshape(2, 3, 4), 0, 1, reverse_channels=True),
            "needs 3 channels",
        ),
        (
            lambda: ann.quantize(X, 1, 0, "int8", limits=(0, 1)),
            lambda: ann.quantize(X, 1, 0, "int8", limits=(0, 1.5)),
            "limits is 1.5",
        ),
    ],
)
def test_a_call_that_only_looks_alike_is_refused(good, bad, message):
    good()
    with pytest.raises((TypeError, ValueError), match=message):
        bad()


def test_an_option_changed_in_place_is_read_afresh():
    limits = [0, 5]
    for high in (5, 7):
        limits[1] = high
        assert ann.quantize(X, 1, 0, "int8", limits=limits).max() == high


def test_a_nan_is_reported_though_the_input_has_been_overwritten():
    for _ in range(2):
        x = np.ones(5000, np.float16)
        ann.quantize(x.copy(), 1, out=x.view(np.int16))
        x[:] = -1  # whose codes are NaN as float16
        x[4000] = np.nan
        with pytest.raises(ValueError, match="index 4000 is NaN"):
            ann.quantize(x, 1, out=x.view(np.int16))


def test_threads_meet_more_shapes_than_are_remembered():
    def call(length):
        codes = np.ones((2, length), np.uint8)
        assert_same(ann.dequantize(codes, ROWS[:2] * length), codes * ROWS[:2] * length)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, [*range(4000, 5300)] * 2))


@pytest.fixture
def quick_collections():
    """The collector then skips the objects of every library that other tests have imported."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_repeat_leaks_no_objects(name, quick_collections):
    def blocks_after(calls):
        for _ in range(calls):
            SPELLINGS[name](ann, 3)
        gc.collect()
        # Python's cache of attributes keeps hundreds of the names that pickle looks up.
        sys._clear_internal_caches()
        return sys.getallocatedblocks()

    before = blocks_after(300)
    assert blocks_after(1000) - before < 100


def test_a_call_keeps_no_reference_to_its_arguments():
    arrays = [X.copy(), mapped(ROWS), mapped(Q)]
    for _ in range(2):
        ann.quantize(arrays[0], arrays[1], out=arrays[2])
    references = [weakref.ref(array) for array in arrays]
    arrays.clear()
    assert [reference() for reference in references] == [None] * 3


def test_a_workload_takes_its_recipes_with_it():
    source = ann.TensorInfo(Q.shape, "uint8", ROWS)
    workload = ann.WorkloadFactory().create_dequantize(source, ann.TensorInfo(Q.shape, "float32"))
    for held in (Q, Q.copy("F")):
        assert_same(workload(held), Q * ROWS)
        assert not validates(lambda held=held, workload=workload: workload(held))
    with pytest.raises(ValueError, match="input has shape"):
        workload(Q[:2])
    scales = weakref.ref(source.scale)
    del source, workload
    assert scales() is None


def test_a_long_call_lets_other_threads_run():
    x = np.zeros(1 << 22, np.float32)
    out = np.zeros_like(x)
    ann.exp(x[:1], out=out[:1])
    ann.set_num_threads(1)
    with ThreadPoolExecutor(1) as pool:
        for _ in range(200):
            out[:] = 0
            running = pool.submit(ann.exp, x, out=out)
            while not running.done():
                if out[:: x.size - 1].tolist() == [1, 0]:  # begun, and not ended
                    return
    pytest.fail("the call was never seen part way through")


@pytest.mark.parametrize("huge", [10**20, 2**63, -(2**63), 2**64 - 1, 1e20], ids=str)
def test_lists_with_integers_of_any_size(huge):
    for _ in range(2):
        assert_same(ann.dequantize(Q[:2], [huge, 1], axis=0), Q[:2] * f32([[huge], [1]]))
        assert_same(ann.quantize_minmax(X, sorted([huge, 0])).ranges, np.sort(f32([huge, 0])))


@pytest.mark.parametrize("function_name", ["learn", "adopt", "_validated"])
def test_exception_of_a_signal_handler_propagates(function_name):
    """A profile hook raises it where a handler could: in Python code that the entry has called."""
    out = mapped(f32([0]))
    info = ann.TensorInfo(1, "float32")
    is_armed = False

    def raise_in_callee(frame, event, _):
        nonlocal is_armed
        if is_armed and event in ("call", "c_call"):
            raise TimeoutError  # which also removes the hook
        is_armed |= frame.f_code.co_name == function_name

    sys.setprofile(raise_in_callee)
    try:
        with pytest.raises(TimeoutError):
            ann.softmax(f32([1]), beta=1 + len(function_name) / 977, out=out)
            ann.WorkloadFactory().is_softmax_supported(info, info)
    finally:
        sys.setprofile(None)
