import gc
import itertools
import pickle
import sys
import threading
import tracemalloc

import numpy as np
import pytest

import armnn_py as ann
from armnn_py import DataType, TensorInfo, UnaryOperation
from helpers import (
    CODES,
    FLOATS,
    INTEGER_CODES,
    ROOT,
    assert_log_softmax,
    assert_same,
    assert_softmax,
    every_value,
    f32,
)

SHAPE = (2, 3)
REALS = TensorInfo(SHAPE, DataType.Float32)
BYTES = TensorInfo(SHAPE, DataType.QAsymmU8, scale=0.5, offset=1)
Q = np.uint8([[1, 2, 3], [4, 5, 255]])
X = f32([[0, 0.5, 1], [1.5, 2, 127]])


@pytest.fixture(params=["CpuAcc", "CpuRef"])
def factory(request):
    return ann.WorkloadFactory(request.param)


def test_call_and_bind(factory):
    workload = factory.create_dequantize(BYTES, REALS)
    assert_same(workload(Q), X)
    assert_same(workload(Q.tolist()), X)
    q, y = Q.copy(), np.zeros_like(X)
    assert workload(q, out=y) is y
    workload.bind([q], [y])
    q[0, 0] = 9
    workload.execute()
    assert y[0, 0] == 4


def test_tiles_with_exponents_for_scales(factory):
    scale = np.uint8([[126, 132]]).view("float8_e8m0fnu")
    tiled = TensorInfo(SHAPE, DataType.Float4E2M1FN, scale, axis=[0, 1], block_size=(2, 2))
    assert pickle.loads(pickle.dumps(tiled)) == tiled
    assert tiled != TensorInfo(SHAPE, tiled.data_type, f32(scale), axis=(0, 1), block_size=(2, 2))
    codes = factory.create_quantize(REALS, tiled)(-X)
    assert_same(codes, np.array([[-0.0, -1, -0.0], [-3, -4, -4]], "float4_e2m1fn"))
    assert factory.create_dequantize(tiled, REALS)(codes).tolist() == [
        [0, -0.5, 0],
        [-1.5, -2, -128],
    ]


@pytest.mark.parametrize("axis", [0, 1])
def test_argmax(factory, axis):
    want = Q.argmax(axis).astype(np.int32)
    workload = factory.create_argmax(BYTES, TensorInfo(want.shape, "int32"), axis=axis)
    for q in (Q, Q, Q.copy("F")):
        assert_same(pickle.loads(pickle.dumps(workload))(q), want)
        assert_same(workload(q), want)
        assert_same(workload(q, out=np.zeros_like(want)), want)
    q, best = Q.copy(), np.ones_like(want)
    workload.bind([q], [best])
    q[0, 0] = q[0, 1] = q[0, 2] = 255
    workload.execute()
    assert not best[0]
    assert_same(best, q.argmax(axis).astype(np.int32))


@pytest.mark.parametrize(
    ("source", "result", "reason"),
    [
        (TensorInfo(SHAPE, "int8", [1, 2], axis=0), TensorInfo(2, "uint8"), ""),
        (
            TensorInfo(SHAPE, "int8", [1, 2, 3], axis=1),
            TensorInfo(2, "uint8"),
            "one positive scale",
        ),
        (TensorInfo(SHAPE, "int8", -1), TensorInfo(2, "uint8"), "one positive scale"),
        (REALS, TensorInfo((2, 1), "int32"), "needs shape (2,)"),
        (REALS, TensorInfo(2, "int32", 0.5), "holds indices"),
        (REALS, TensorInfo(2, "float32"), "must hold indices"),
    ],
)
def test_what_argmax_supports(factory, source, result, reason):
    support = factory.is_argmax_supported(source, result)
    assert bool(support) == (not reason)
    assert reason in support.reason


def test_beta(factory):
    assert_softmax(factory.create_softmax(BYTES, REALS, beta=0.1)(Q), X, 1, 0.1)
    assert_log_softmax(factory.create_log_softmax(BYTES, REALS, axis=0, beta=3)(Q), X, 0, 3)
    assert "beta is 0" in factory.is_log_softmax_supported(BYTES, REALS, beta=0).reason


def test_bound_arrays_are_kept_alive(factory):
    workload, y = factory.create_dequantize(BYTES, REALS), np.zeros_like(X)
    workload.bind([Q.copy()], [y[:]])
    gc.collect()
    litter = [np.full(SHAPE, 7, np.uint8) for _ in range(100)]
    workload.execute()
    assert_same(y, X)
    assert litter


def test_binding_permuted_arrays_with_parameters_along_both_axes(factory):
    scale = f32([[1, 2, 3], [4, 5, 6]])
    workload = factory.create_quantize(REALS, TensorInfo(SHAPE, "int8", scale))
    x, codes = (scale * 3).copy("F"), np.zeros(SHAPE, np.int8, order="F")
    workload.bind([x], [codes])
    workload.execute()
    assert (codes == 3).all()
    x[0, 2] = np.nan
    with pytest.raises(ValueError, match=r"index \(0, 2\)"):
        workload.execute()


def test_execute_allocates_nothing():
    info = TensorInfo(1 << 16, "float32")
    workload = ann.WorkloadFactory().create_elementwise_unary(UnaryOperation.Exp, info, info)
    workload.bind([np.zeros(info.shape, np.float32)], [np.zeros(info.shape, np.float32)])
    workload.execute()
    tracemalloc.start()
    workload.execute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak == 0


def test_ranges_are_a_tensor_that_may_change(factory):
    codes, pairs = TensorInfo(SHAPE, "uint8"), TensorInfo((2, 2), "float32")
    encode = factory.create_quantize_minmax(REALS, codes, pairs)
    q, ranges, y = np.zeros_like(Q), np.zeros((2, 2), np.float32), np.zeros_like(X)
    for x, held in itertools.product([X, X, X.copy("F")], [ranges.copy("F"), ranges]):
        held[...] = 0
        assert encode(x, out=(q, held)).ranges is held
        assert_same(held, f32([[0, 1], [1.5, 127]]))
    decode = factory.create_dequantize_minmax(codes, pairs, REALS)
    decode.bind([q, ranges], [y])
    ranges[0] = 10, 265
    decode.execute()
    assert_same(y[0], f32(q[0]) + 10)
    ranges[1] = 2, 1
    with pytest.raises(ValueError, match="min not above max"):
        decode.execute()


@pytest.mark.parametrize("operation", UnaryOperation)
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_table_gives_what_the_three_steps_give(rng, isa, operation, dtype):
    codes = rng.choice(every_value(dtype), 1000)
    if operation.name in ("Log", "Sqrt", "Rsqrt"):
        codes = np.maximum(codes, 5)
    source, result = TensorInfo(1000, dtype, 0.03, 5), TensorInfo(1000, dtype, 0.02, 7)
    workload = ann.WorkloadFactory().create_elementwise_unary(operation, source, result)
    want = ann.quantize(
        getattr(ann, operation.value)(codes, scale=0.03, zero_point=5), 0.02, 7, dtype
    )
    workload.bind([codes], [codes])
    workload.execute()
    assert_same(codes, want)
    if operation.name in ("Log", "Sqrt", "Rsqrt"):
        codes[:], codes[777] = 9, 4
        with pytest.raises(ValueError, match="index 777 is NaN"):
            workload.execute()


def test_a_bound_table_follows_the_isa():
    codes, y = np.arange(256, dtype=np.uint8), np.zeros(256, np.float32)
    workload = ann.WorkloadFactory().create_elementwise_unary(
        UnaryOperation.Exp, TensorInfo(256, "uint8", 0.1), TensorInfo(256, "float32")
    )
    workload.bind([codes], [y])
    for name in ann.available_isas():
        ann.set_isa(name)
        workload.execute()
        assert_same(y, ann.exp(codes, scale=0.1))


def test_python_numbers_must_be_codes_of_the_type(factory):
    workload = factory.create_dequantize(
        TensorInfo(2, "float8_e4m3fn", 2), TensorInfo(2, "float32")
    )
    assert_same(workload([0.25, 448]), f32([0.5, 896]))
    with pytest.raises(ValueError, match="not float8_e4m3fn codes"):
        workload([0.3, 1000])


def test_wrong_arrays(factory):
    workload, y = factory.create_dequantize(BYTES, REALS), np.zeros_like(X)
    workload(Q, out=y)
    memory = np.zeros(32, np.uint8)
    for kind, message, call in [
        (ValueError, "call bind", workload.execute),
        (TypeError, "input has type int8", lambda: workload(Q.view(np.int8))),
        (ValueError, r"input has shape \(3, 2\)", lambda: workload(Q.T)),
        (TypeError, "takes 1 inputs", lambda: workload(Q, y)),
        (TypeError, "out has type float16", lambda: workload(Q, out=y.astype("float16"))),
        (ValueError, "read-only", lambda: workload(Q, out=np.broadcast_to(y, SHAPE))),
        (TypeError, "list or tuple of 1", lambda: workload.bind(Q, y)),
        (TypeError, "would be copied", lambda: workload.bind([Q.tolist()], [y])),
        (ValueError, r"outputs\[0\] has shape", lambda: workload.bind([Q], [y.T])),
        (ValueError, "read-only", lambda: workload.bind([Q], [np.broadcast_to(y, SHAPE)])),
        (ValueError, "dense", lambda: workload.bind([Q[::-1]], [y])),
        (ValueError, "dense", lambda: workload.bind([Q], [y.copy("F")])),
        (
            ValueError,
            "overlap",
            lambda: workload.bind([memory[:6].reshape(SHAPE)], [np.ndarray(SHAPE, "f", memory)]),
        ),
    ]:
        with pytest.raises(kind, match=message):
            call()


@pytest.mark.parametrize(
    ("source", "result", "reason"),
    [
        (REALS, REALS, r"input \(Float32\) has type float32"),
        (BYTES, BYTES, r"output \(QAsymmU8\) has type uint8"),
        (BYTES, TensorInfo(6, "float32"), "shape"),
        (TensorInfo(SHAPE, "uint8"), REALS, "needs the parameter scale"),
        (TensorInfo(SHAPE, "uint8", 0.0), REALS, "input scale is 0"),
        (TensorInfo(SHAPE, "uint8", 1, 300), REALS, "input offset is 300"),
        (TensorInfo(SHAPE, "uint8", [1, 2]), REALS, "pass axis="),
        (TensorInfo(SHAPE, DataType.QSymmS8, 1, 1), REALS, "must be 0 for QSymmS8"),
        (BYTES, TensorInfo(SHAPE, "float32", 2), "holds floats"),
        (TensorInfo((2**30,) * 3, "uint8", 1), REALS, "too large"),
        (None, REALS, "must be a TensorInfo"),
    ],
)
def test_the_reason_names_the_cause(factory, source, result, reason):
    support = factory.is_dequantize_supported(source, result)
    with pytest.raises(ann.UnsupportedError, match=reason) as raised:
        factory.create_dequantize(source, result)
    assert not support
    assert support.reason == raised.value.reason


def test_create_succeeds_exactly_when_the_query_says_so(factory):
    pairs, decodable = TensorInfo((2, 2), "float32"), [*CODES, "int32"]
    for kinds in itertools.product(DataType, repeat=2):
        names = [kind.dtype.name for kind in kinds]
        bare = [TensorInfo(SHAPE, kind) for kind in kinds]
        scaled = [
            TensorInfo(SHAPE, kind, None if kind.dtype.name in FLOATS else 0.5) for kind in kinds
        ]
        for layer, arguments, reads, writes in [
            ("quantize", scaled, FLOATS + decodable, CODES),
            ("dequantize", scaled, decodable, FLOATS),
            ("quantize_minmax", [*bare, pairs], FLOATS, INTEGER_CODES),
            ("dequantize_minmax", [bare[0], pairs, bare[1]], INTEGER_CODES, FLOATS),
            (
                "elementwise_unary",
                [UnaryOperation.Exp, *scaled],
                FLOATS + decodable,
                FLOATS + CODES,
            ),
            ("log_softmax", scaled, FLOATS + decodable, FLOATS + CODES),
            ("softmax", scaled, FLOATS + decodable, FLOATS + CODES),
        ]:
            support, create = (
                getattr(factory, f"is_{layer}_supported")(*arguments),
                getattr(factory, f"create_{layer}"),
            )
            assert bool(support) == (names[0] in reads and names[1] in writes)
            if support:
                workload = create(*arguments)
                result = workload(*(np.ones(info.shape, info.dtype) for info in workload.inputs))
                assert (result[0] if isinstance(result, tuple) else result).dtype == names[1]
            else:
                with pytest.raises(ann.UnsupportedError, match="type"):
                    create(*arguments)


@pytest.mark.parametrize("scale", [0.0, 1.0])
def test_floats_may_carry_arm_nns_default_scale(factory, scale):
    assert_same(factory.create_dequantize(BYTES, TensorInfo(SHAPE, "float32", scale))(Q), X)


def test_tensor_info_is_a_value():
    scale = f32([1, 2])
    info = TensorInfo([2, 3], np.int8, scale, axis=0)
    scale[0] = 9
    assert info == TensorInfo(SHAPE, DataType.QAsymmS8, [1, 2], axis=0) != BYTES
    assert len({info, pickle.loads(pickle.dumps(info))}) == 1
    assert (
        repr(info)
        == "TensorInfo((2, 3), DataType.QAsymmS8, scale=array([1., 2.], dtype=float32), axis=0)"
    )
    with pytest.raises(AttributeError):
        info.axis = 1
    with pytest.raises(TypeError, match="data_type has type float64"):
        TensorInfo(SHAPE, float)


def test_a_pickled_workload_names_nothing_private(factory):
    workload = factory.create_quantize(REALS, BYTES, rounding="floor")
    workload.bind([X], [Q.copy()])
    stored = pickle.dumps(workload)
    assert b"armnn_py._" not in stored
    restored = pickle.loads(stored)
    assert repr(restored) == repr(workload)
    assert f"Quantize workload on {factory.backend}, rounding='floor'" in repr(restored)
    assert_same(restored(X + 0.4), Q)


def test_tensor_infos_compare_scales_exactly():
    scales = 0.1, np.float32(0.1), np.float16(0.1)
    assert len({ann.TensorInfo(2, "int8", scale) for scale in scales}) == 3
    assert ann.TensorInfo(2, "int8", scales[1]) == ann.TensorInfo(2, "int8", float(scales[1]))


def test_tensor_info_with_a_ragged_axis_equals_its_copy():
    assert TensorInfo(2, "int8", 1, axis=[0, [1]]) == TensorInfo(2, "int8", 1, axis=[0, [1]])


@pytest.mark.parametrize("error", [RuntimeError, TypeError, ValueError])
def test_tensor_info_comparison_propagates_a_signal_handlers_exception(error):
    """A profile hook raises it at each call in turn, until the comparison has no more calls."""
    first, second = (TensorInfo(2, "int8", [0.1, 0.2], axis=0) for _ in range(2))

    def raise_after_countdown(*_):
        nonlocal countdown
        countdown -= 1
        if countdown == 0:
            raise error  # which also removes the hook

    gc.collect()  # or the hook could raise in a finalizer, where exceptions are ignored
    for event_count in itertools.count(1):
        countdown = event_count
        try:
            sys.setprofile(raise_after_countdown)
            is_equal = first == second
            sys.setprofile(None)
        except error:
            continue
        break
    assert is_equal and countdown > 0 and event_count > 10


def test_what_version_0_1_stored_still_opens():
    workload, codes = pickle.loads((ROOT / "tests/stored/0.1.pickle").read_bytes())
    assert_same(workload(Q), np.float16([[0, 0.5, 1], [4, 6, 506]]) * -1)
    assert_same(ann.dequantize_minmax(*codes), f32([1, 256]))


def test_what_version_0_2_stored_still_opens():
    stored = pickle.loads((ROOT / "tests/stored/0.2.pickle").read_bytes())
    assert_same(stored["workload"](np.int32([1, -3])), f32([0.5, -1.5]))
    assert_same(ann.dequantize(*stored["saturated"]), f32([-243, -153, 8, 12]) * 65504)
    assert_same(ann.dequantize_minmax(*stored["minmax"]), 1.7e9 + np.array([0, 10, 255]))
    packed = ann.dequantize(stored["packed"], 0.25, add_offset=273.0, fill_value=-32768)
    assert_same(packed, [280.5, np.nan, 273 + 32767 / 4])


def test_profiler_records_every_thread_only_while_open(factory):
    workload = factory.create_dequantize(BYTES, REALS)
    workload.bind([Q], [X.copy()])
    threads = [threading.Thread(target=lambda: [workload(Q) for _ in range(50)]) for _ in range(4)]
    with ann.profile() as outer:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        with ann.profile() as inner:
            workload.execute()
    workload.execute()
    assert (len(outer.events), len(inner.events)) == (201, 1)
    isa = ann.get_isa() if factory.backend == "CpuAcc" else None
    assert {event[:4] for event in outer.events} == {("Dequantize", factory.backend, isa, 6)}
    assert all(event.seconds > 0 for event in outer.events)
    assert str(outer).splitlines()[1].split()[:5] == [
        "Dequantize",
        factory.backend,
        isa or "-",
        "6",
        "201",
    ]


def test_ranges_may_be_written_over_the_input(factory):
    infos = (
        TensorInfo((4, 3), "float32"),
        TensorInfo((4, 3), "uint8"),
        TensorInfo((4, 2), "float32"),
    )
    encode = factory.create_quantize_minmax(*infos)
    for _ in range(2):
        x = f32(np.arange(12).reshape(4, 3) ** 2)
        want = encode(x)
        out = np.zeros(x.shape, np.uint8), x.reshape(6, 2)[:4]
        assert_same(encode(x, out=out), want)
