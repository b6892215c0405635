import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    CODES,
    FLOATS,
    LENGTHS,
    assert_log_softmax,
    assert_same,
    assert_softmax,
    every_value,
    f32,
    random_codes,
    ulp_errors,
)

pytestmark = pytest.mark.usefixtures("isa")

TRUE_FUNCTIONS = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "sqrt": (np.sqrt, 0.5),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
    "abs": (np.abs, 0),
    "neg": (np.negative, 0),
}
each_function = pytest.mark.parametrize("name", TRUE_FUNCTIONS)


def assert_within_bound(name, got, x):
    function, bound = TRUE_FUNCTIONS[name]
    errors = ulp_errors(got, function(x.astype(float)))
    assert errors.max() <= bound, x[errors.argmax()]


@each_function
def test_float32(rng, name):
    edges = f32(
        [88.72284, 87, -87, -87.33655, -103.27893, -103.97208, 0.34657359, -0.34657359, 1e-38]
    )
    x = np.concatenate(
        [
            rng.integers(0, 2**32, 30_000, np.uint32).view(np.float32),
            f32(rng.uniform(-105, 90, 30_000)),
            f32(rng.uniform(-20, 20, 30_000)),
            f32(rng.uniform(0.3, 3, 30_000)),
            (edges.view(np.int32)[:, None] + np.arange(-200, 200, dtype=np.int32))
            .view(np.float32)
            .ravel(),
        ]
    )
    assert_within_bound(name, getattr(ann, name)(x), x)


@each_function
@pytest.mark.parametrize("floats", FLOATS[1:])
def test_every_narrow_float(name, floats):
    x = every_value(floats)
    got = getattr(ann, name)(x)
    assert got.dtype == floats
    assert_within_bound(name, got, x)


def test_special_values():
    inf, nan = np.inf, np.nan
    x = f32([0, -0.0, inf, -inf, nan])
    assert_same(ann.exp(x), f32([1, 1, inf, 0, nan]))
    assert_same(ann.log(x), f32([-inf, -inf, inf, nan, nan]))
    assert_same(ann.sqrt(x), f32([0, -0.0, inf, nan, nan]))
    assert_same(ann.rsqrt(x), f32([inf, -inf, 0, nan, nan]))
    assert_same(ann.sigmoid(x), f32([0.5, 0.5, 1, 0, nan]))
    assert_same(ann.abs(x), f32([0, 0, inf, inf, nan]))
    assert_same(ann.neg(x), f32([-0.0, 0, -inf, inf, nan]))


@each_function
def test_bits_depend_on_neither_position_nor_neighbours(rng, name):
    function, x = getattr(ann, name), f32(rng.uniform(-87, 87, 400))
    want = function(x)
    for length in LENGTHS:
        assert_same(function(x[length : 2 * length]), want[length : 2 * length])
    for far in (-95, -200, -np.inf):
        x[::4] = far
        assert_same(function(x)[1::4], want[1::4])
        assert_within_bound(name, function(x)[::4], x[::4])


@each_function
@pytest.mark.parametrize("dtype", [*CODES, "int32", "uint32"])
def test_codes_give_the_bits_of_their_values(rng, name, dtype):
    function, zero_point = getattr(ann, name), int(dtype.endswith("int8"))
    for length, floats in zip((2300, 2100, 131), FLOATS, strict=True):
        codes = random_codes(rng, length, dtype)
        want = function(ann.dequantize(codes, f32(0.07), zero_point), dtype=floats)
        assert_same(function(codes, scale=0.07, zero_point=zero_point, dtype=floats), want)


def test_softmax_of_every_length(rng):
    for length in LENGTHS:
        x = f32(rng.normal(0, 20, (18, length)))
        for axis in (0, 1):
            assert_softmax(ann.softmax(x, axis), x, axis)
            assert_log_softmax(ann.log_softmax(x, axis), x, axis)


@pytest.mark.parametrize(
    "shape",
    [
        (3, 5000),
        (2, 16, 1100),
        (40, 4, 3),
        (2, 300, 520),
        (9000, 2),
        (700, 3, 2),
        (90, 8, 15),
        (4100, 1),
    ],
    ids=str,
)
def test_softmax_on_any_axis_and_type(rng, shape):
    codes = random_codes(rng, shape, "int8")
    x = ann.dequantize(codes, 0.125, 3)
    for axis in range(len(shape)):
        assert_softmax(ann.softmax(x, axis), x, axis)
        assert_softmax(ann.softmax(codes, axis, scale=0.125, zero_point=3), x, axis)
        assert_softmax(ann.softmax(x.astype("float16"), axis), x, axis)
        on_codes = {"scale": 0.125, "zero_point": 3}
        assert_softmax(ann.softmax(codes, axis, beta=2.7, **on_codes), x, axis, 2.7)
        assert_log_softmax(ann.log_softmax(codes, axis, **on_codes), x, axis)
        assert_log_softmax(ann.log_softmax(x, axis, beta=0.3), x, axis, 0.3)


@pytest.mark.parametrize("length", [1, 3, 70])
def test_softmax_special_rows(length):
    x = np.zeros((6, length), np.float32)
    x[0], x[1, -1], x[2, 0], x[3, 1:], x[4] = -np.inf, np.inf, np.nan, -np.inf, 3e38
    for got in (ann.softmax(x), ann.softmax(x.T.copy(), 0).T):
        assert np.isnan(got[:3]).all()
        assert_softmax(got[3:], x[3:], 1)
    for got in (ann.log_softmax(x), ann.log_softmax(x.T.copy(), 0).T):
        assert np.isnan(got[:3]).all()
        assert_log_softmax(got[3:], x[3:], 1)


def test_log_softmax_keeps_what_softmax_would_lose():
    x = f32([0, -200, -1e30])
    assert ann.log_softmax(x, out=x).tolist() == f32([0, -200, -1e30]).tolist()


@pytest.mark.parametrize("length", [2, 7, 37, 300, 70_000])
def test_the_log_of_a_nearly_certain_class_has_all_its_digits(length):
    rows = min(19, 200_000 // length)
    x = (
        np.full((rows, length), -np.log(length), np.float32)
        - f32(np.geomspace(6, 60, rows))[:, None]
    )
    x[1::4] = 0  # and some rows that are not certain at all
    peaks = np.arange(rows), np.arange(rows) * 31 % length
    x[peaks] = 0
    others = np.exp(x.astype(float))
    others[peaks] = 0
    for got in (ann.log_softmax(x), ann.log_softmax(x.T.copy(), 0).T):
        assert_log_softmax(got, x, 1)
        np.testing.assert_allclose(got[peaks], -np.log1p(others.sum(1)), rtol=1e-5)


def test_log_does_not_depend_on_special_neighbours(rng):
    x = rng.integers(0x00800000, 0x7F800000, 2000, np.uint32).view(np.float32)
    want = ann.log(x)
    x[::4] = 0
    assert_same(ann.log(x)[1::4], want[1::4])


@pytest.mark.parametrize("code", [-128, 127])
def test_softmax_of_codes_whose_powers_would_overflow_or_vanish_in_a_sum(code):
    codes = np.full(5000, code, np.int8)
    for scale in (0.33, 0.4):  # exp of 255 steps is 3e36, which is finite, and then is not
        got = ann.softmax(codes, scale=scale, zero_point=-1 - code)
        np.testing.assert_allclose(got, 1 / 5000, rtol=1e-5)


@pytest.mark.parametrize("floats", FLOATS)
@pytest.mark.parametrize("name", ["abs", "neg"])
def test_signs_change_at_any_alignment_and_in_place(rng, name, floats):
    x = rng.normal(0, 5, 200).astype(floats)
    for start in range(33):
        got, want = x.copy(), x.copy()
        getattr(ann, name)(got[start : 3 * start + 70], out=got[start : 3 * start + 70])
        want[start : 3 * start + 70] = TRUE_FUNCTIONS[name][0](x[start : 3 * start + 70])
        assert_same(got, want)
