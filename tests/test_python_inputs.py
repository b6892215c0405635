"""Python numbers, lists and NumPy scalars are converted without loss, or refused at once."""

import re
import sys

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, f32
from processes import run_python


@pytest.mark.parametrize("number", [1e-60, -1e-46, 1e39, -(10**39)])
@pytest.mark.parametrize("function", [ann.log, ann.rsqrt, ann.exp, ann.softmax])
def test_number_beyond_float32_is_refused_by_math(function, number):
    with pytest.raises(ValueError, match=re.escape(f"x holds {float(number)}, which is")):
        function([1, number])
    assert function([0, np.inf, np.nan, 1e-45, 3.4e38]).dtype == np.float32


@pytest.mark.parametrize("number", [1e-9, 70000])
def test_number_beyond_a_workloads_type_is_refused(number):
    info = ann.TensorInfo(1, "float16")
    workload = ann.WorkloadFactory().create_elementwise_unary(ann.UnaryOperation.Log, info, info)
    with pytest.raises(ValueError, match="as a float16"):
        workload([number])


def test_tiny_number_is_an_ordinary_weight():
    weights = [1e-60, *range(31)]
    assert_same(ann.quantize_gguf(weights, "Q8_0"), ann.quantize_gguf(f32(weights), "Q8_0"))


@pytest.mark.parametrize(
    "x", [[2**70, 2**70 + 1], [2.0**53, 2**53 + 1], [[0.5, -(2**60) - 1, -(2**60)]]], ids=str
)
def test_numbers_that_become_equal_are_refused_by_selection(x):
    for call in (ann.argmax, lambda x: ann.top_k(x, 1)):
        with pytest.raises(ValueError, match="equal as float64"):
            call(x)
    assert ann.argmax([1, 2**70 + 1, 2**70 + 1, np.inf, np.inf]) == 3


@pytest.mark.parametrize("x", [[2**70, 2**70 + 1], [2**24, 2**24 + 1], [1, 1 + 1e-12]], ids=str)
def test_numbers_that_become_equal_are_refused_by_an_argmax_workload(x):
    factory = ann.WorkloadFactory()
    workload = factory.create_argmax(ann.TensorInfo(2, "float32"), ann.TensorInfo((), "int32"))
    assert workload([0.1, 0.1]) == workload([np.nan, np.nan]) == 0
    with pytest.raises(ValueError, match="equal as float32"):
        workload(x)


@pytest.mark.parametrize("dtype", ["datetime64[ms]", "timedelta64[ms]"])
def test_hint_for_times_turns_nat_into_nan(dtype):
    x = np.array([1_700_000_000_000, "NaT", 1_700_000_254_000], object).astype(dtype)
    with pytest.raises(TypeError) as raised:
        ann.quantize_cf(x)
    seconds = eval(re.search("pass (.*), in which", str(raised.value))[1])
    assert_same(ann.quantize_cf(seconds, "uint8").codes, np.uint8([0, 255, 254]))


@pytest.mark.parametrize("argument", ["zero_point", "add_offset", "fill_value", "nan", "axis"])
def test_timedelta_is_refused_after_a_call_with_an_integer(argument):
    x = f32([1])
    for valid in (0, np.int64(0)):
        ann.quantize(x, 1, dtype="int8", **{argument: valid})
    for invalid in (np.timedelta64(0, "ns"), np.timedelta64(0, "s")):
        with pytest.raises(TypeError, match=argument):
            ann.quantize(x, 1, dtype="int8", **{argument: invalid})


def test_list_is_refused_as_out_after_a_call_with_an_array_subclass():
    x, ranges = np.uint8([1, 2]), f32([0, 255])
    ann.dequantize_minmax(x, ranges, out=np.zeros(2).view(np.memmap))
    with pytest.raises(TypeError, match="out is a list"):
        ann.dequantize_minmax(x, ranges, out=[0.0, 0.0])


def test_recursive_lists_and_huge_empty_arrays_terminate():
    """In another process, which has a timeout."""
    run_python(f"""
        import numpy as np, pytest, armnn_py as ann
        for recursive in ([1.0], []):
            recursive += [recursive, recursive]
            for call in (ann.exp, lambda scale: ann.quantize(np.ones(3), scale, dtype="int8")):
                with pytest.raises(ValueError, match="contains itself"):
                    call(recursive)
        empty = np.empty(({sys.maxsize // 16}, 0), np.float32)
        assert ann.quantize(empty, 1, dtype="int8").shape == ann.softmax(empty).shape == empty.shape
        assert ann.quantize_minmax(empty).ranges.tolist() == [0, 0]
        assert ann.pack_nibbles(empty.astype("u1"), 1).size == 0
    """)


@pytest.mark.parametrize("scalar", [np.float32(1), np.int32(1)], ids=repr)
def test_list_of_numpy_scalars_takes_no_python_call_for_each(scalar):
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        ranges = ann.minmax([scalar] * 100_000)
    finally:
        sys.setprofile(None)
    assert ranges.tolist() == [1, 1]
    assert len(events) < 10_000
