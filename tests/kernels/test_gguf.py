import re
import zlib
from functools import cache

import numpy as np
import pytest

import armnn_py as ann
from armnn_py._model.gguf import GGUF_TYPES
from helpers import FLOATS, LAYOUTS, assert_same, f32, forced_sharing, guarded
from oracle import ref
from weights import DECODED_TYPES, ENCODED_TYPES, GGML_CHECKSUMS, every_kind, weights

EVERY_KIND = every_kind(32)
BOTH_BACKENDS = pytest.mark.parametrize("backend", [ann, ref], ids=["CpuAcc", "CpuRef"])


@cache
def reference_bytes(gguf_type):
    return ref.quantize_gguf(EVERY_KIND, gguf_type)


@cache
def random_blocks(gguf_type):
    """Three batches of any bytes, and their values."""
    row = GGUF_TYPES[gguf_type]
    data = np.random.default_rng(5).integers(0, 256, (3072 // row.values, row.bytes), np.uint8)
    return data, ref.dequantize_gguf(data, gguf_type)


@pytest.mark.parametrize("gguf_type", ENCODED_TYPES)
def test_the_bytes_are_ggmls(isa, gguf_type):
    data = ann.quantize_gguf(EVERY_KIND, gguf_type)
    assert_same(data, reference_bytes(gguf_type))
    assert zlib.crc32(data) == GGML_CHECKSUMS[gguf_type]


def test_codes_that_are_still_changing_in_the_last_round(isa):
    x = weights("negative", 64)
    assert_same(ann.quantize_gguf(x, "Q3_K"), ref.quantize_gguf(x, "Q3_K"))


def test_a_block_worked_by_hand(isa):
    x = np.zeros(32, np.float32)
    x[[0, 1, 16, 31]] = 4, -4, 1.2, -1.3  # the first peak gets code 0, so the scale is -0.5
    assert ann.quantize_gguf(x, "Q4_0").tobytes().hex() == "00b8" + "608f" + "88" * 13 + "b8"
    values = ann.dequantize_gguf(ann.quantize_gguf(x, "q4_0"), "Q4_0")
    assert values[[0, 1, 16, 31]].tolist() == [4, -3.5, 1, -1.5]


@pytest.mark.parametrize("gguf_type", [*DECODED_TYPES, "F32", "F16", "BF16"])
def test_any_bytes_decode_at_any_length_and_touch_nothing_else(isa, gguf_type):
    data, values = random_blocks(gguf_type)
    batch = len(data) // 3
    for dtype in FLOATS:
        for count in (1, 3, batch - 1, batch, batch + 1, len(data)):
            out = guarded(np.zeros(values[:count].shape, dtype))
            ann.dequantize_gguf(guarded(data[:count]), gguf_type, out=out)
            assert_same(out, values[:count].astype(dtype))
    for layout in LAYOUTS.values():
        assert_same(ann.dequantize_gguf(layout(data), gguf_type), values)
        assert_same(ann.dequantize_gguf(data, gguf_type, out=layout(values * 0)), values)


def test_every_exponent_of_mxfp4(isa):
    data = np.full((256, 17), 0xA2, np.uint8)
    data[:, 0] = np.arange(256)
    want = np.ldexp([1.0] * 16 + [-1.0] * 16, np.arange(256)[:, None] - 127)
    assert_same(ann.dequantize_gguf(data, "MXFP4"), f32(want))


@pytest.mark.parametrize(
    ("gguf_type", "dtype"), [("F32", "float32"), ("F16", "float16"), ("BF16", "bfloat16")]
)
@BOTH_BACKENDS
def test_floats_come_as_they_are_or_as_bytes(backend, gguf_type, dtype):
    x = weights("bell-shaped", 3, 35).astype(dtype)
    stored = x.view(f"u{x.itemsize}").astype(f"<u{x.itemsize}").view(np.uint8)
    for held in (x, stored):
        values = backend.dequantize_gguf(held, gguf_type)
        assert_same(values, f32(x))
        assert not np.shares_memory(values, x)


@pytest.mark.parametrize("gguf_type", ENCODED_TYPES)
def test_encoding_at_any_length_touches_nothing_else(isa, gguf_type):
    row = GGUF_TYPES[gguf_type]
    x = EVERY_KIND.reshape(-1, row.values)
    want = reference_bytes(gguf_type).reshape(-1, row.bytes)
    batch = 1024 // row.values
    for count in (1, batch - 1, batch, batch + 1):
        out = guarded(np.zeros_like(want[:count]))
        assert_same(ann.quantize_gguf(guarded(x[:count]), gguf_type, out=out), want[:count])


@pytest.mark.parametrize("dtype", [*FLOATS, "float64", "longdouble"])
@pytest.mark.parametrize(
    ("gguf_type", "shape"), [("Q5_1", (37, 288)), ("Q8_0", (2, 67, 32)), ("Q3_K", (5, 512))]
)
def test_any_array_gives_the_bytes_of_its_float32_copy(isa, rng, gguf_type, shape, dtype):
    x = rng.normal(size=shape).astype(dtype)
    want = ann.quantize_gguf(f32(x), gguf_type)
    matrices_transposed = x.swapaxes(-1, -2).copy().swapaxes(-1, -2)
    for held in (*(layout(x) for layout in LAYOUTS.values()), matrices_transposed):
        data = ann.quantize_gguf(held, gguf_type)
        assert_same(data, want)
        assert data.flags.c_contiguous
    for layout in LAYOUTS.values():
        assert_same(ann.quantize_gguf(matrices_transposed, gguf_type, out=layout(want * 0)), want)


def test_a_transposed_array_in_the_other_byte_order():
    x = weights("tie-heavy", 32)  # whose bytes are small numbers in either order
    assert_same(ann.quantize_gguf(x.astype(">f4").T, "Q8_0"), ref.quantize_gguf(x.T, "Q8_0"))


def test_arrays_that_are_staged_in_several_boxes():
    x = weights("bell-shaped", 2, 4200 * 32)
    data = ann.quantize_gguf(x, "Q4_1")
    values = ann.dequantize_gguf(data, "Q4_1")
    assert_same(ann.quantize_gguf(x, "Q4_1", out=np.zeros_like(data, order="F")), data)
    assert_same(ann.dequantize_gguf(data, "Q4_1", out=np.zeros_like(x, order="F")), values)
    # Results over the end of their own input, which is read last.
    over = x.reshape(-1).view(np.uint8)[-data.size :].reshape(data.shape)
    assert_same(ann.quantize_gguf(x, "Q4_1", out=over), data)
    assert_same(ann.dequantize_gguf(over, "Q4_1", out=x), values)


@BOTH_BACKENDS
@pytest.mark.parametrize("gguf_type", ["Q4_0", "Q4_K", "Q6_K"])
def test_empty_arrays(backend, gguf_type):
    for shape, packed in [((0, 256), (0, reference_bytes(gguf_type).shape[1])), ((3, 0), (3, 0))]:
        data = backend.quantize_gguf(np.zeros(shape, np.float32), gguf_type)
        assert data.shape == packed
        assert backend.dequantize_gguf(data, gguf_type).shape == shape


@pytest.mark.parametrize("gguf_type", ENCODED_TYPES)
def test_subnormals_decode_to_zeros(isa, gguf_type):
    x = f32(weights("bell-shaped", 4) * np.ldexp(1.0, [[-120], [-124], [-130], [-140]]))
    data = ann.quantize_gguf(x, gguf_type)
    assert_same(data, ref.quantize_gguf(x, gguf_type))
    assert not ann.dequantize_gguf(data, gguf_type).any()


@pytest.mark.parametrize("gguf_type", ENCODED_TYPES)
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.nan, "nan, which"),
        (-np.inf, "-inf, which"),
        (1e9, "1e+09, so its"),
        (-3e38, "-3e+38, so its"),
    ],
)
def test_the_first_value_with_no_code_is_named(isa, gguf_type, bad, message):
    x = weights("bell-shaped", 6, 512)
    x[2, 301] = bad
    x[3, 0] = x[5, 7] = np.nan
    with pytest.raises(
        ValueError, match=re.escape(f"x at index (2, 301) is {message} {gguf_type}")
    ):
        ann.quantize_gguf(x, gguf_type)


@pytest.mark.parametrize("layout", ["dense", "fortran", "reversed"])
@BOTH_BACKENDS
def test_the_place_of_a_fault_is_in_c_order(backend, layout):
    x = weights("bell-shaped", 40, 768)
    x[20, 700], x[20, 701], x[21, 3] = np.inf, np.nan, np.nan
    with forced_sharing(3), pytest.raises(ValueError, match=r"index \(20, 701\) is nan"):
        backend.quantize_gguf(LAYOUTS[layout](x), "Q8_0")


@BOTH_BACKENDS
def test_a_scale_or_a_min_may_reach_the_largest_float16(backend):
    for gguf_type, last in [("Q4_0", 65519 * 8), ("Q4_1", 65519)]:
        data = backend.quantize_gguf(np.full(32, last, np.float32), gguf_type)
        assert np.allclose(backend.dequantize_gguf(data, gguf_type), last, rtol=2**-11)
        with pytest.raises(ValueError, match="beyond float16"):
            backend.quantize_gguf(np.full(32, last * 65520 / 65519, np.float32), gguf_type)
    with pytest.raises(ValueError, match="beyond float16"):
        backend.quantize_gguf(np.full(256, -65520 * 63, np.float32), "Q4_K")


def test_a_read_only_memory_map(tmp_path):
    EVERY_KIND.tofile(tmp_path / "floats")
    reference_bytes("Q4_K").tofile(tmp_path / "blocks")
    x = np.memmap(tmp_path / "floats", np.float32, "r").reshape(EVERY_KIND.shape)
    data = np.memmap(tmp_path / "blocks", np.uint8, "r").reshape(len(x), -1)
    assert_same(ann.quantize_gguf(x, "Q4_K"), reference_bytes("Q4_K"))
    assert_same(ann.dequantize_gguf(data, "Q4_K"), ref.dequantize_gguf(data, "Q4_K"))
