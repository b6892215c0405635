"""The MX formats, against torchao's default rule for scales."""

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same
from weights import every_kind

torch = pytest.importorskip("torch")
mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")

BLOCKS = {"axis": -1, "block_size": 32}
TYPES = {
    "float4_e2m1fn": torch.float4_e2m1fn_x2,
    "float8_e4m3fn": torch.float8_e4m3fn,
    "float8_e5m2": torch.float8_e5m2,
}


def as_bytes(tensor):
    return tensor.view(torch.uint8).numpy()


@pytest.mark.parametrize("floats", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("dtype", TYPES)
def test_both_ways(isa, dtype, floats):
    x = torch.from_numpy(every_kind(40)).to(floats)
    their_scale, their_codes = mx.to_mx(x, TYPES[dtype], 32)
    codes, scale, _ = ann.quantize_dynamic(x, dtype, scale_dtype=torch.float8_e8m0fnu, **BLOCKS)
    stored = ann.pack_nibbles(codes, -1) if dtype == "float4_e2m1fn" else codes.view(np.uint8)
    assert_same(scale.view(np.uint8), as_bytes(their_scale))
    assert_same(stored, as_bytes(their_codes))
    want = mx.to_dtype(their_codes, their_scale, TYPES[dtype], 32, floats)
    values = ann.dequantize(codes, their_scale, out=torch.empty_like(x), **BLOCKS)
    assert_same(as_bytes(values), as_bytes(want))


def test_torchao_halves_the_values_under_the_lowest_scale():
    x = torch.full((32,), 2.0**-125)
    their_scale, their_codes = mx.to_mx(x, TYPES["float8_e5m2"], 32)
    codes, scale, _ = ann.quantize_dynamic(x, "float8_e5m2", scale_dtype="float8_e8m0fnu")
    assert scale.tobytes() == as_bytes(their_scale).tobytes() == b"\0"
    assert (codes[0], their_codes[0].item()) == (4, 2)
