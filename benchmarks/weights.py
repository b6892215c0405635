"""Model weights in GGUF's and OCP's block formats, on one thread."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import armnn_py as ann
from tests import ggml
from tests.weights import DECODED_TYPES, ENCODED_TYPES

from . import jobs
from .grid import normal
from .peers import gguf, ml_dtypes, optional, torch
from .timing import KI, MI, OURS, Cell, Contest

TABLE = "GGUF"
ROW = 4096
MX_BLOCKS = {"axis": 1, "block_size": 32}
# Times ggml, on AVX-512. AVX2 has half the lanes, and half the goal.
ENCODING_GOALS = {"Q2_K": 10, "Q3_K": 5, "Q4_K": 10, "Q5_K": 10, "Q6_K": 10}


def matrix(elements: int) -> np.ndarray:
    return normal(elements // ROW, ROW) * np.float32(0.02)


def encode(name: str, elements: int) -> Contest:
    x = matrix(elements)
    calls = {
        OURS: partial(ann.quantize_gguf, x, name),
        "ggml": partial(ggml.quantize, x, gguf.GGMLQuantizationType[name]),
    }
    return Contest(calls)


def decode(name: str, peer: str, elements: int) -> Contest:
    gguf_type = gguf.GGMLQuantizationType[name]
    x = matrix(elements)
    if name in ENCODED_TYPES:
        data = ann.quantize_gguf(x, name)
    else:  # a few rows will do, and ggml is slow at these
        data = np.tile(ggml.quantize(x[:4], gguf_type), (len(x) // 4, 1))
    peers = {
        "ggml": partial(ggml.dequantize, data, gguf_type, x.shape),
        "gguf-py": partial(gguf.dequantize, data, gguf_type),
    }
    return Contest({OURS: partial(ann.dequantize_gguf, data, name), peer: peers[peer]})


def mxfp4(encodes: bool, elements: int) -> Contest:
    mx = optional("torchao.prototype.mx_formats.mx_tensor")
    x = matrix(elements)
    tensor = torch.from_numpy(x)

    def to_packed() -> tuple[np.ndarray, np.ndarray]:
        codes, scale, _ = ann.quantize_dynamic(
            x, "float4_e2m1fn", scale_dtype="float8_e8m0fnu", **MX_BLOCKS
        )
        return ann.pack_nibbles(codes, 1), scale

    def their_packed() -> tuple[object, object]:
        return mx.to_mx(tensor, torch.float4_e2m1fn_x2, 32)[::-1]

    if encodes:
        return Contest({OURS: to_packed, "torchao": their_packed})
    packed, scale = to_packed()
    calls = {
        OURS: lambda: ann.dequantize(
            ann.unpack_nibbles(packed, "float4_e2m1fn", x.shape, 1), scale, **MX_BLOCKS
        ),
        "torchao": partial(mx.to_dtype, *their_packed(), torch.float4_e2m1fn_x2, 32, torch.float32),
    }
    return Contest(calls)


def transposed_nibbles(elements: int) -> Contest:
    """PyTorch only transposes, which is less work, and so gives another result."""
    codes = ann.quantize(matrix(elements), 0.005, 8, "uint4")
    tensor = torch.from_numpy(codes.view(np.uint8))
    calls = {OURS: lambda: ann.pack_nibbles(codes.T), "PyTorch": lambda: tensor.T.contiguous()}
    return Contest(calls, unchecked=("PyTorch",))


def cells(sizes: list[int]) -> Iterator[Cell]:
    elements = max(min(sizes[-1], MI), 16 * KI)
    is_wide = ann.get_isa().startswith("avx512")
    if gguf and ggml.LIBRARY.exists():
        for name in ENCODED_TYPES:
            goal = ENCODING_GOALS.get(name, 4) / (1 if is_wide else 2)
            yield Cell(TABLE, name, partial(encode, name, elements), "Encode, ggml", goal)
        for peer, goal in [("ggml", 1.3 if is_wide else 1), ("gguf-py", 7)]:
            for name in DECODED_TYPES:
                prepare = partial(decode, name, peer, elements)
                yield Cell(TABLE, name, prepare, f"Decode, {peer}", goal)
    if torch and ml_dtypes:
        cell = partial(Cell, jobs.TABLE)
        if optional("torchao"):
            goal = 30 if is_wide else 1
            yield cell("matrix to packed MXFP4", partial(mxfp4, True, elements), goal=goal)
            yield cell("matrix from packed MXFP4", partial(mxfp4, False, elements), goal=goal)
        yield cell("nibbles of a transposed matrix", partial(transposed_nibbles, elements))
