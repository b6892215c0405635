"""An array as users really hold it gives the result of a clean one."""

import re
from collections import deque

import numpy as np
import pytest

import armnn_py as ann
from armnn_py._run import boxes
from helpers import LAYOUTS, assert_same, f32, random_codes, random_scales


def calls(rng, shape):
    """Name: (function of arrays, the arrays)."""
    x, codes = f32(rng.normal(0, 3, shape)), random_codes(rng, shape, "int8")
    scales, zeros = (
        random_scales(rng, (shape[0], 1, shape[2])),
        random_codes(rng, (1, shape[1], 1), "int8"),
    )
    blocks = random_scales(rng, (shape[0], -(-shape[1] // 4), shape[2]))
    return {
        "quantize": (lambda x, s, z, **o: ann.quantize(x, s, z, "int16", **o), x, scales, zeros),
        "float64": (lambda x, **o: ann.quantize(x, 0.1, 3, "int8", **o), x.astype(float)),
        "blocks": (
            lambda c, s, **o: ann.dequantize(c, s, axis=1, block_size=4, **o),
            codes,
            blocks,
        ),
        "requantize": (
            lambda c, s, **o: ann.requantize(c, s, 1, 0.2, 2, "uint16", **o),
            codes,
            scales,
        ),
        "dynamic": (lambda x, **o: ann.quantize_dynamic(x, "int8", axis=1, block_size=4, **o), x),
        "dynamic whole": (lambda x, **o: ann.quantize_dynamic(x, "uint8", **o), x),
        "minmax codes": (lambda x, **o: ann.quantize_minmax(x, batch_axis=(0, 2), **o), x),
        "minmax values": (ann.dequantize_minmax, codes, ann.minmax(x, batch_axis=(0, 1))),
        "exp": (ann.exp, x.astype("float16")),
        "sigmoid": (lambda c, **o: ann.sigmoid(c, scale=0.1, **o), codes),
        "normalize": (
            lambda x, **o: ann.normalize(x, range(shape[2]), 3, channels_first=True, **o),
            x,
        ),
    }


NAMES = list(calls(np.random.default_rng(), (2, 2, 2)))


def data_of(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.fixture(params=[boxes.CHUNK, 50, 3], ids=lambda size: f"chunk{size}")
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(boxes, "CHUNK", request.param)


@pytest.mark.parametrize("name", NAMES)
def test_any_layout_of_any_argument(rng, name, chunk_size):
    function, *arrays = calls(rng, (5, 10, 3))[name]
    want = function(*arrays)
    for layout in [*LAYOUTS.values()] * 2:
        assert_same(function(*map(layout, arrays)), want)
        assert_same(function(layout(arrays[0]), *arrays[1:]), want)
        out = layout(np.zeros_like(data_of(want)))
        got = function(*arrays, out=out)
        assert data_of(got) is out
        assert_same(got, want)


@pytest.mark.parametrize("name", NAMES)
def test_large_arrays_in_any_layout(rng, name):
    function, *arrays = calls(rng, (7, 1501, 19))[name]
    want = function(*arrays)
    for layout in LAYOUTS.values():
        assert_same(function(*map(layout, arrays)), want)


@pytest.mark.parametrize("name", NAMES)
def test_read_only_broadcast_and_mapped_inputs(rng, name, tmp_path):
    function, x, *rest = calls(rng, (5, 10, 3))[name]
    repeated = np.broadcast_to(x[:, :1], x.shape)
    assert_same(function(repeated, *rest), function(repeated.copy(), *rest))
    np.save(tmp_path / "x.npy", x)
    got = function(np.load(tmp_path / "x.npy", mmap_mode="r"), *rest)
    assert type(data_of(got)) is np.ndarray
    assert_same(got, function(x, *rest))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_results_take_the_order_that_a_ufunc_gives(layout):
    x = LAYOUTS[layout](np.ones((3, 4, 5), np.float32))
    for array in (x, np.broadcast_to(x[:1], x.shape)):
        for _ in range(2):
            assert ann.exp(array).strides == np.exp(array).strides


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1, 1)], ids=str)
def test_degenerate_shapes(shape):
    x = np.full(shape, 2, np.float32)
    for _ in range(2):
        codes = ann.quantize(x, 0.5, 1, "uint8")
        assert_same(codes, np.full(shape, 5, np.uint8))
        assert_same(ann.dequantize(codes, f32([0.5]), np.int32([1]), axis=0, block_size=0), x)
        assert_same(ann.dequantize_minmax(*ann.quantize_minmax(x)), x)
        zeros = np.zeros_like(x)
        assert_same(ann.dequantize(*ann.quantize_dynamic(zeros, "int8")), zeros)
        assert_same(ann.neg(x), -x)


def test_python_numbers():
    assert_same(ann.exp(0), f32(1))
    assert_same(ann.neg([2**70, 1]), f32([-(2.0**70), -1]))
    assert_same(ann.abs([[-1, 2.5]]), f32([[1, 2.5]]))
    assert_same(ann.quantize((1e300, 1), 0.5, dtype=np.int8), np.int8([127, 2]))
    assert_same(ann.dequantize([0, 200], 0.5, 40000), f32([-20000, -19900]))
    assert_same(ann.dequantize([-70000], 2), [-140000.0])
    assert_same(ann.dequantize([], 2), f32([]))
    assert_same(ann.neg([3], scale=2, zero_point=1), f32([-4]))
    assert_same(ann.dequantize_minmax([0, 255], (1, 2)), [1.0, 2.0])


@pytest.mark.filterwarnings("error")
def test_broadcast_arrays_raise_no_warning():
    codes, scale = np.broadcast_arrays(np.int8([[1], [2]]), f32([[1, 2]]))
    for _ in range(2):
        assert_same(ann.dequantize(codes, scale), f32([[1, 2], [2, 4]]))


def test_constants_that_compare_equal_are_told_apart():
    image = np.full((1, 1, 1), -0.0, np.float32)
    for mean in (-0.0, 0.0, -0.0):
        assert_same(ann.normalize(image, mean, 1), image - f32(mean))


def test_square_arrays_round_trip_along_either_axis(rng):
    x = f32(rng.normal(size=(6, 6)) * 10.0 ** np.arange(6))
    np.testing.assert_allclose(
        ann.dequantize_minmax(*ann.quantize_minmax(x, batch_axis=1)) / x.std(0),
        x / x.std(0),
        atol=0.02,
    )
    np.testing.assert_allclose(
        ann.dequantize(*ann.quantize_dynamic(x.T, "int8", axis=0)).T / x.std(0),
        x / x.std(0),
        atol=0.02,
    )


OVERLAPPING = {
    "exp": (ann.exp, "float32", "float32"),
    "widen": (lambda x, **o: ann.neg(x, dtype="float32", **o), "float16", "float32"),
    "quantize": (lambda x, **o: ann.quantize(x, 0.1, 0, "int8", **o), "float32", "int8"),
    "same size": (lambda x, **o: ann.quantize_dynamic(x, "int16", axis=0, **o), "float16", "int16"),
    "dequantize": (lambda x, **o: ann.dequantize(x, 0.1, dtype="float16", **o), "int16", "float16"),
    "requantize": (lambda x, **o: ann.requantize(x, 0.1, 1, 0.2, **o), "int8", "int8"),
    "softmax": (lambda x, **o: ann.softmax(x, 1, **o), "float32", "float32"),
    "softmax of codes": (lambda x, **o: ann.softmax(x, scale=0.1, **o), "int32", "float32"),
    "swap": (
        lambda x, **o: ann.normalize(x, 1, 2, reverse_channels=True, **o),
        "float32",
        "float32",
    ),
    "planes": (
        lambda x, **o: ann.normalize(x, 1, 2, channels_first=True, **o),
        "float32",
        "float32",
    ),
}


@pytest.mark.parametrize("name", OVERLAPPING)
@pytest.mark.parametrize("rows", [7, 601])
def test_out_may_overlap_the_input(rng, name, rows, isa):
    function, source, result = OVERLAPPING[name]
    values = rng.normal(0, 9, (rows, 91, 3)).astype(source)
    want = function(values)
    memory = np.empty(values.size * 4 + 128, np.uint8)
    for shift, step in [(0, 1), (0, -1), (4, 1), (-4, 1), (64, 1), (0, 1)]:
        x = np.ndarray(values.shape, source, memory, 64)
        x[...] = values
        out = np.ndarray(data_of(want).shape, result, memory, 64 + shift)[::step]
        assert_same(function(x, out=out), want)


def test_out_may_hold_the_parameters():
    out = np.full((300, 70), 2, np.float32)
    ann.dequantize(np.full(out.shape, 3, np.int8), out[:1], out=out)
    assert (out == 6).all()


def test_returned_ranges_survive_an_out_that_holds_them():
    ranges = f32([0, 255])
    assert_same(
        ann.quantize_minmax(f32(range(8)), ranges, out=ranges.view(np.uint8)).ranges, f32([0, 255])
    )


def test_errors_give_indices_in_the_callers_order(chunk_size):
    x, scales = np.ones((4, 5, 6), np.float32), np.ones((4, 1, 6))
    for layout in LAYOUTS.values():
        held = layout(x)
        ann.quantize(held, 1, dtype="int8")
        held[3, 1, 4] = np.nan
        with pytest.raises(ValueError, match=r"index \(3, 1, 4\) is NaN"):
            ann.quantize(held, 1, dtype="int8")
        with pytest.raises(ValueError, match=r"batch item \(3, 4\) "):
            ann.quantize_minmax(held, batch_axis=(2, 0))
        scales[2, 0, 5], out = 0, np.zeros(x.shape, np.int8)
        with pytest.raises(ValueError, match=r"scale at index \(2, :, 5\) is 0"):
            ann.quantize(layout(x), scales, out=out)
        assert not out.any()


def test_returned_ranges_are_the_results_own():
    for ranges in (f32([0, 255]), f32([[0, 255]])):
        result = ann.quantize_minmax(f32([10, 200]), ranges)
        ranges[..., 1] = 1
        assert_same(ann.dequantize_minmax(*result), f32([10, 200]))


@pytest.mark.parametrize("name", NAMES)
def test_out_may_have_leading_axes_of_length_one(rng, name):
    function, *arrays = calls(rng, (5, 10, 3))[name]
    want = data_of(function(*arrays))
    for leading in [(1,), (1, 1)] * 2:
        out = np.zeros(leading + want.shape, want.dtype)
        assert data_of(function(*arrays, out=out)) is out
        assert_same(out.reshape(want.shape), want)
    for shape in [(2, *want.shape), (*want.shape, 1), (1, *want.shape[::-1])]:
        with pytest.raises(ValueError, match=re.escape(f"out has shape {shape}, but the result")):
            function(*arrays, out=np.zeros(shape, want.dtype))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_parameters_fit_an_out_with_more_axes(rng, axis):
    x, out = f32(rng.normal(size=(4, 4))), np.zeros((1, 4, 4), np.uint8)
    want = ann.dequantize(*ann.quantize_dynamic(x, "uint8", axis=axis))
    assert_same(ann.dequantize(*ann.quantize_dynamic(x, axis=axis, out=out)), want[None])
    want = ann.dequantize_minmax(*ann.quantize_minmax(x, batch_axis=axis))
    for ranges in (None, ann.minmax(x, batch_axis=axis)):
        result = ann.quantize_minmax(x, ranges, batch_axis=axis, out=out)
        assert_same(ann.dequantize_minmax(*result), want[None])


@pytest.mark.parametrize("shape", [(1, 3), (1, 1, 3), (1, 1, 1, 3)], ids=str)
def test_channel_constants_may_have_leading_axes_of_length_one(rng, shape):
    image, mean, std = rng.integers(0, 256, (3, 3, 3), np.uint8), f32([1, 2, 3]), f32([4, 5, 6])
    got = ann.normalize(image, mean.reshape(shape), std.reshape(shape))
    assert_same(got, (image - mean) / std)


class HoldsMasked:
    """As a netCDF4 variable does."""

    def __array__(self, dtype=None, copy=None):
        return np.ma.masked_equal(f32([1, -9999]), -9999)


@pytest.mark.parametrize(
    "held",
    [HoldsMasked(), [HoldsMasked()], deque([HoldsMasked().__array__()])],
    ids=["alone", "list", "deque"],
)
def test_a_mask_is_never_dropped(held):
    with pytest.raises(TypeError, match="x is a masked array"):
        ann.minmax(held)
    with pytest.raises(TypeError, match="scale is a masked array"):
        ann.dequantize(np.int8([1, 2]), held)


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
def test_of_several_nans_the_first_in_memory_is_named(backend):
    x = np.ones((3, 4, 5), np.float32)
    x[0, 3, 4] = x[2, 1, 0] = np.nan
    factory, reals = ann.WorkloadFactory(backend), ann.TensorInfo(x.shape, "float32")
    quantize = factory.create_quantize(reals, ann.TensorInfo(x.shape, "int8", 1))
    outputs = ann.TensorInfo(x.shape, "int8"), ann.TensorInfo((3, 5, 2), "float32")
    derive = factory.create_quantize_minmax(reals, *outputs, batch_axis=(0, 2))
    for order, index, item in [("C", "0, 3, 4", "0, 4"), ("F", "2, 1, 0", "2, 0")]:
        with pytest.raises(ValueError, match=rf"index \({index}\)"):
            quantize(x.copy(order))
        with pytest.raises(ValueError, match=rf"item \({item}\)"):
            derive(x.copy(order))


def test_out_may_overlap_the_far_end_of_a_reversed_input():
    for _ in range(2):
        memory = np.arange(9000, dtype=np.float32)
        x = memory[:2999:-1]
        want = -x
        assert_same(ann.neg(x, out=memory[:6000]), want)


def test_a_sequence_of_any_class_keeps_no_mask_hidden():
    class Rows:
        def __len__(self):
            return 1

        def __getitem__(self, index):
            return [np.ma.masked_equal(f32([1, -9999]), -9999)][index]

    with pytest.raises(TypeError, match="x is a masked array"):
        ann.minmax(Rows())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stretch_of_nan_adds_nothing_to_a_range(rng, chunk_size, layout):
    x = rng.uniform(5, 9, (3, 3000))
    x[0], x[:, :1500] = np.nan, np.nan
    want = [[[0, 0]], *([[row.min(), row.max()]] for row in x[1:, 1500:])]
    for held in (x, x.astype(np.longdouble)):  # which C cannot read, so it goes in chunks
        assert_same(ann.minmax(LAYOUTS[layout](held), batch_axis=0, skip_nan=True), want)


def test_softmax_down_columns_too_long_to_hold_together(rng):
    x = rng.normal(0, 1, (800_000, 3)).astype("float16")
    want = ann.softmax(f32(x), 0)
    np.testing.assert_allclose(f32(ann.softmax(x, 0, dtype="bfloat16")), want, rtol=2**-8 + 1e-5)
    reals, codes = ann.TensorInfo(x.shape, "float16"), ann.TensorInfo(x.shape, "uint8", 1e-6)
    x[5, 1] = np.nan
    with pytest.raises(ValueError, match=r"index \(0, 1\) is NaN"):
        ann.WorkloadFactory().create_softmax(reals, codes, axis=0)(x)


def test_argmax_gives_places_that_float32_cannot_count():
    last = 2**24 + 1
    x = np.zeros((last + 1, 2), np.int8)
    x[last] = 1
    assert ann.argmax(x, 0).tolist() == [last, last]
    assert ann.argmax(x[:, 0].copy()) == last
