import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOATS,
    LAYOUTS,
    LENGTHS,
    assert_same,
    f32,
    forced_sharing,
    guarded,
    random_codes,
)
from oracle import ref

pytestmark = pytest.mark.usefixtures("isa")

TYPES = [*FLOATS, "float64", *CODES, "int32", "uint32"]
# Each has kernels of its own.
DIRECT_TYPES = ["int8", "uint8", "float32", "float64"]


def with_ties(rng, shape, dtype):
    """Drawn from a few values, so that most lines have their peak twice."""
    if dtype in (*CODES, "int32"):
        few = random_codes(rng, 12, dtype)
    else:
        few = rng.uniform(0 if dtype == "uint32" else -1000, 1000, 12).astype(dtype)
    return few[rng.integers(0, 12, shape)]


def check(x, axis, ks=(1, 3)):
    assert_same(ann.argmax(x, axis), x.astype(float).argmax(axis))
    for k in {min(k, x.shape[axis]) for k in ks}:
        assert_same(ann.top_k(x, k, axis), ref.top_k(x, k, axis))


@pytest.mark.parametrize("dtype", DIRECT_TYPES)
def test_every_length_and_width_touches_nothing_else(rng, dtype):
    for length in (*LENGTHS, 255, 256, 257, 1000, 2048, 2049):
        x = with_ties(rng, (1 + length % 37 + 16 * (length > 256), length), dtype)
        for axis in (0, 1):
            assert_same(ann.argmax(guarded(x, at_start=length % 2), axis), x.argmax(axis))


@pytest.mark.parametrize("dtype", DIRECT_TYPES)
@pytest.mark.parametrize("length", [21, 80, 256, 300])
def test_a_peak_is_found_at_every_place(dtype, length):
    lowest, highest = (np.iinfo(dtype).min, np.iinfo(dtype).max) if "int" in dtype else (-np.inf, 0)
    for peak in (highest, np.nextafter(-1e30, 0) if lowest == -np.inf else lowest + 1):
        x = np.where(np.triu(np.ones((length + 1, length))), peak, lowest).astype(dtype)
        want = np.append(np.arange(length), 0)
        assert_same(ann.argmax(x), want)
        assert_same(ann.argmax(x.T.copy(), 0), want)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type(rng, dtype):
    for shape in [(5, 9, 70), (2, 4200), (300, 3)]:
        x = with_ties(rng, shape, dtype)
        for axis in range(x.ndim):
            check(x, axis)


@pytest.mark.parametrize("dtype", ["int8", "float32", "float16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(rng, layout, dtype):
    x = with_ties(rng, (3, 40, 67), dtype)
    for axis in range(3):
        check(LAYOUTS[layout](x), axis)
        want = x.argmax(axis).astype("int16")
        out = LAYOUTS[layout](np.zeros_like(want))
        assert ann.argmax(x, axis, out=out) is out
        assert_same(out, want)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_crops_of_a_batch(rng, dtype):
    x = guarded(with_ties(rng, (3, 20, 5, 330), dtype))
    for crop in (x[:, 4:], x[..., 1:4, 7:-9], x[:, ::2], x[:, ::-1], x[::-1, :, :, 200:]):
        for axis in (0, 1, 3):
            check(crop, axis, ks=(1,))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_wide_slabs(rng, dtype):
    for width in (511, 513, 577, 1100):
        x = with_ties(rng, (2, 19, width), dtype)
        assert_same(ann.argmax(x, 1), x.argmax(1))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "float8_e5m2"])
@pytest.mark.parametrize("length", [3, 21, 200, 700, 5000])
def test_nan_is_greatest_and_zeros_are_equal(rng, dtype, length):
    specials = np.array([np.nan, np.inf, 1, 0, -0.0, -np.inf])
    x = np.stack([rng.choice(specials[i % 6 :], length) for i in range(36)])
    x[6:18, : length // 2] = -np.inf
    x[18:24] = np.where(rng.random((6, length)) < 0.99, -np.inf, x[18:24])
    x = x.astype(dtype)
    check(x, 1, ks=(1, 7, length))
    assert_same(ann.argmax(x.T.copy(), 0), x.astype(float).argmax(1))


def test_top_k_worked_by_hand():
    x = f32([0, np.nan, -0.0, 5, -np.inf, 5, np.nan])
    values, indices = ann.top_k(x, 7)
    assert indices.tolist() == [1, 6, 3, 5, 0, 2, 4]
    assert values.tobytes() == x[indices].tobytes()


@pytest.mark.parametrize("length", [64, 65, 4096, 4097, 64**3 + 1])
def test_top_k_with_trees_of_every_height(rng, length):
    x = f32(rng.permutation(length))
    for row in (x, np.sort(x), np.sort(x)[::-1]):
        values, indices = ann.top_k(row, 64)
        assert_same(values, f32(np.arange(length)[::-1][:64]))
        assert_same(row[indices], values)
    assert_same(ann.top_k(np.ones(length, np.int8), 64).indices, np.arange(64))


def test_values_that_float32_cannot_tell_apart():
    for x in (np.int32([2**30, 2**30 + 1]), np.array([1, 1 + 2**-40]), [2**30, 2**30 + 1]):
        assert ann.argmax(x) == ann.top_k(x, 1).indices == 1


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "uint32", "uint64"])
def test_an_index_type_may_be_just_wide_enough(dtype):
    length = min(np.iinfo(dtype).max + 1, 70_000)
    x = np.zeros((length, 2), np.int8)
    x[-1] = 1
    assert_same(ann.argmax(x, 0, dtype=dtype), np.full(2, length - 1, dtype))
    assert_same(ann.argmax(x.T.copy(), dtype=dtype), np.full(2, length - 1, dtype))


def test_out_may_lie_on_the_input(rng):
    x = with_ties(rng, (3000, 50), "uint8")
    want = x.argmax(0).astype("uint16")
    assert_same(ann.argmax(x, 0, out=x[:2].reshape(-1).view("uint16")), want)
    x = with_ties(rng, (2, 3000), "uint8")
    want = x.T.argmax(1).astype("uint8")
    assert_same(ann.argmax(x, 0, out=x[0]), want)
    x = with_ties(rng, (30_000, 2), "uint8")
    want = x.argmax(1).astype("uint8")
    with forced_sharing(4):
        assert_same(ann.argmax(x, out=x.reshape(-1)[: len(x)]), want)


def test_no_lines_at_all():
    assert ann.argmax(np.zeros((0, 4), np.int8)).shape == (0,)
    assert ann.top_k(np.zeros((4, 0, 3), np.int8), 2, 0).indices.shape == (2, 0, 3)
