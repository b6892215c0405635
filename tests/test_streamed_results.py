"""Results large enough to be written past the cache, at any alignment and row length."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, f32

STREAMED_BYTES = 24 << 20
ROWS = 67  # the data repeats after this many, so a small call gives the expected values
GUARD = 0xA5

pytestmark = pytest.mark.parametrize(
    ("width", "shift"), [(384, 0), (384, 16), (384, 4), (257, 0)], ids=str
)


def check_streamed(function, x, shift):
    """`function` maps rows and an `out`, and here `out` starts `shift` bytes into a cache line."""
    want = function(x, None)
    repeats = STREAMED_BYTES // want.nbytes + 1
    memory = np.full(repeats * want.nbytes + 192, GUARD, np.uint8)
    start = 64 + (shift - memory.ctypes.data) % 64
    end = start + repeats * want.nbytes
    out = memory[start:end].view(want.dtype).reshape(-1, want.shape[1])
    function(np.tile(x, (repeats, 1)), out)
    assert_same(out[:ROWS], want)
    assert (memory[start:end].reshape(repeats, -1) == memory[start:][: want.nbytes]).all()
    assert (memory[:start] == GUARD).all()
    assert (memory[end:] == GUARD).all()


def row_scales(rows):
    return np.resize(np.linspace(0.02, 0.05, ROWS, dtype=np.float32), (len(rows), 1))


def test_floats(rng, isa, width, shift):
    codes = rng.integers(0, 256, (ROWS, width), np.uint8)
    assert_same(ann.dequantize(codes, row_scales(codes)), codes * row_scales(codes))
    check_streamed(lambda q, out: ann.dequantize(q, row_scales(q), out=out), codes, shift)
    check_streamed(lambda q, out: ann.softmax(q, scale=0.1, out=out), codes, shift)


def test_codes(rng, isa, width, shift):
    x = f32(rng.normal(0, 2, (ROWS, width)))
    x[5, 7], x[60, -1] = np.nan, 1e30  # each makes a span be written a second time
    for scale in (lambda x: 0.03, row_scales):
        check_streamed(
            lambda x, out, scale=scale: ann.quantize(x, scale(x), 3, "int8", nan=9, out=out),
            x,
            shift,
        )


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_codes_with_their_own_ranges(rng, isa, width, shift, dtype):
    x = f32(rng.normal(0, 2, (ROWS, width)))
    check_streamed(
        lambda x, out: ann.quantize_minmax(x, batch_axis=0, dtype=dtype, out=out)[0], x, shift
    )


def test_packed_data(rng, isa, width, shift):
    x = np.where(rng.random((ROWS, width)) < 0.1, np.nan, rng.normal(1e9, 2, (ROWS, width)))
    packing = {"add_offset": 1e9, "fill_value": -5}
    check_streamed(lambda x, out: ann.quantize(x, 1e-6, 0, "int32", out=out, **packing), x, shift)
    codes = ann.quantize(x, 1e-3, 0, "int16", **packing)
    check_streamed(lambda q, out: ann.dequantize(q, 1e-3, out=out, **packing), codes, shift)


def test_gguf_blocks(rng, isa, width, shift):
    data = ann.quantize_gguf(f32(rng.normal(0, 2, (ROWS, width // 32 * 32))), "Q4_1")
    check_streamed(lambda data, out: ann.dequantize_gguf(data, "Q4_1", out=out), data, shift)
