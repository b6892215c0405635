"""C writes a strided `out`: its own elements, and none between them."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, f32

pytestmark = pytest.mark.usefixtures("isa")

CALLS = {
    "quantize": lambda x, **out: ann.quantize(x, f32([[[1, 2, -3]]]) / 9, 1, "int8", **out),
    "a table": lambda x, **out: ann.sigmoid(x.astype("i1"), scale=0.1, **out),
    "exp": lambda x, **out: ann.exp(x, dtype="float16", **out),
    "dynamic": lambda x, **out: ann.quantize_dynamic(x, "int16", axis=0, **out).codes,
    "softmax of pixels": lambda x, **out: ann.softmax(x, **out),
    "softmax down columns": lambda x, **out: ann.softmax(x, 0, dtype="bfloat16", **out),
    "planes": lambda x, **out: ann.normalize(x, (1, 2, 3), 2, channels_first=True, **out),
    "swapped pixels": lambda x, **out: ann.normalize(x, 1, 2, reverse_channels=True, **out),
}
# Each picks the result's place in a canvas that is twice as long on every axis.
PLACES = {
    "a letterbox": lambda a, b, c: np.s_[1 : a + 1, 1 : b + 1, :c],
    "every other": lambda a, b, c: np.s_[::2, ::2, ::2],
    "backwards": lambda a, b, c: np.s_[: a - 1 : -1, :b, : c - 1 : -1],
}


@pytest.mark.parametrize("width", [5, 700])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", CALLS)
def test_only_the_views_elements_are_written(rng, name, place, width):
    x = f32(rng.normal(0, 3, (9, width, 3)))
    want = CALLS[name](x)
    expected = np.full([2 * extent for extent in want.shape], 7, want.dtype)
    canvas = expected.copy()
    view = PLACES[place](*want.shape)
    expected[view] = want
    CALLS[name](x, out=canvas[view])
    assert_same(canvas, expected)


@pytest.mark.parametrize("shift", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("width", [511, 512, 1100])
def test_long_rows_in_place(rng, width, shift):
    memory = np.zeros(5 * 1200 * 2 + 1, np.uint8)
    canvas = np.ndarray((5, 1200), np.int16, memory, shift)
    canvas[...] = rng.integers(-999, 999, canvas.shape)
    expected = canvas.copy()
    expected[:, 3 : 3 + width] *= 2
    view = canvas[:, 3 : 3 + width]
    ann.requantize(view, 1, 0, 0.5, out=view)
    assert_same(canvas.copy(), expected)
