"""Against the real ggml, and against gguf-py's sizes and reader."""

import zlib

import numpy as np
import pytest

import armnn_py as ann
import ggml
from helpers import assert_same, validates
from oracle import ref
from weights import DECODED_TYPES, ENCODED_TYPES, GGML_CHECKSUMS, KINDS, every_kind, weights

gguf = pytest.importorskip("gguf")
Type = gguf.GGMLQuantizationType
pytestmark = pytest.mark.skipif(not ggml.LIBRARY.exists(), reason="see tests/ggml.py")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ENCODED_TYPES)
def test_encoding(name, kind):
    x = weights(kind, 100, 1024, seed=1)
    want = ggml.quantize(x, Type[name])
    for isa in ann.available_isas():
        ann.set_isa(isa)
        assert_same(ann.quantize_gguf(x, Type[name]), want)
    assert_same(ref.quantize_gguf(x[:20], name), want[:20])


@pytest.mark.parametrize("name", ENCODED_TYPES)
def test_the_checksums_that_other_processors_are_held_to(name):
    assert zlib.crc32(ggml.quantize(every_kind(32), Type[name])) == GGML_CHECKSUMS[name]


@pytest.mark.parametrize("name", DECODED_TYPES)
def test_decoding_any_bytes(rng, name):
    values, size = gguf.GGML_QUANT_SIZES[Type[name]]
    data = rng.integers(0, 256, (700, 3 * size), np.uint8)
    want = ggml.dequantize(data, Type[name], (700, 3 * values))
    for isa in ann.available_isas():
        ann.set_isa(isa)
        assert_same(ann.dequantize_gguf(data, Type[name]), want)
    assert_same(ref.dequantize_gguf(data, name), want)


def test_tensors_as_the_reader_gives_them(tmp_path):
    x = weights("bell-shaped", 6).reshape(2, 3, 256)
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "test")
    for name in ("F32", "F16", "BF16", "MXFP4", "Q5_1"):
        writer.add_tensor(name, gguf.quantize(x, Type[name]), raw_dtype=Type[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "m.gguf").tensors
    assert len(tensors) == 5
    for tensor in tensors:
        held = tensor.data, tensor.tensor_type
        assert_same(ann.dequantize_gguf(*held), gguf.dequantize(*held))
        assert not validates(lambda held=held: ann.dequantize_gguf(*held))
