"""The core operations against NumPy, PyTorch and ONNX Runtime, each in its fastest spelling."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

import armnn_py as ann

from .peers import onnx, onnx_runtime, onnxruntime, torch
from .timing import OURS, Call, Cell, Contest, size_text

TABLE = "Functions"
ROW = 256
SCALE, ZERO = np.float32(0.03), 120


@cache
def _pool() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def normal(*shape: int) -> np.ndarray:
    return np.resize(_pool()[: math.prod(shape)], shape)


def random_codes(*shape: int) -> np.ndarray:
    return np.resize(np.random.default_rng(0).integers(0, 256, 1 << 20, np.uint8), shape)


class Setting:
    """A size, a thread count, and whether results go into existing arrays."""

    def __init__(self, elements: int, threads: int, reuses: bool) -> None:
        self.shape, self.threads, self.reuses = (elements // ROW, ROW), threads, reuses

    def out(self, dtype: Any) -> Any:
        return np.zeros(self.shape, dtype) if self.reuses else None

    def torch_out(self, dtype: Any) -> Any:
        return torch.from_numpy(self.out(dtype)) if self.reuses else None

    def onnx(
        self, body: str, inputs: dict[str, np.ndarray], dtype: Any, **constants: Any
    ) -> dict[str, Call]:
        if not (onnx and onnxruntime):
            return {}
        return {
            "ONNX Runtime": onnx_runtime(body, inputs, constants, self.threads, self.out(dtype))
        }


def _numpy_round(scaled: np.ndarray, zero: Any, out: Any) -> np.ndarray:
    np.rint(scaled, out=scaled)
    if zero is not None:
        scaled += zero
    scaled.clip(0, 255, out=scaled)
    if out is None:
        return scaled.astype(np.uint8)
    out[...] = scaled
    return out


def _quantize(setting: Setting, scale: Any, zero: Any) -> tuple[np.ndarray, dict[str, Call]]:
    x, out, work = normal(*setting.shape), setting.out("uint8"), setting.out("float32")
    float_zero = np.float32(zero)
    calls = {
        OURS: lambda: ann.quantize(x, scale, zero, "uint8", out=out),
        "NumPy": lambda: _numpy_round(np.divide(x, scale, out=work), float_zero, out),
    }
    constants = {"s": np.float32(scale).squeeze(), "z": np.uint8(zero).squeeze()}
    return x, calls | setting.onnx(
        "y = QuantizeLinear <axis=0> (x, s, z)", {"x": x}, "uint8", **constants
    )


def quantize(setting: Setting) -> Contest:
    x, calls = _quantize(setting, float(SCALE), ZERO)
    if torch:
        calls["PyTorch"] = partial(
            torch.quantize_per_tensor, torch.from_numpy(x), float(SCALE), ZERO, torch.quint8
        )
    return Contest(calls, atol=1)  # PyTorch multiplies by the reciprocal


def quantize_per_row(setting: Setting) -> Contest:
    scale = np.linspace(0.02, 0.04, setting.shape[0], dtype=np.float32)[:, None]
    zero = np.full(scale.shape, ZERO, np.uint8)
    x, calls = _quantize(setting, scale, zero)
    if torch:
        tensors = map(torch.from_numpy, (x, scale[:, 0].astype(float), zero[:, 0].astype(np.int64)))
        calls["PyTorch"] = partial(torch.quantize_per_channel, *tensors, 0, torch.quint8)
    return Contest(calls, atol=1)


def dequantize(setting: Setting, dtype: str = "float32") -> Contest:
    codes, out, work = random_codes(*setting.shape), setting.out(dtype), setting.out("float32")
    scale, zero = float(SCALE), np.float32(ZERO)

    def with_numpy() -> np.ndarray:
        values = np.subtract(codes, zero, out=work, dtype=np.float32)
        values *= SCALE
        return values.astype(dtype, copy=False)

    calls = {
        OURS: lambda: ann.dequantize(codes, scale, ZERO, dtype=dtype, out=out),
        "NumPy": with_numpy,
    }
    constants = {"s": SCALE.astype(dtype), "z": np.uint8(ZERO)}
    calls |= setting.onnx("y = DequantizeLinear(x, s, z)", {"x": codes}, dtype, **constants)
    if torch:
        tensor = torch._make_per_tensor_quantized_tensor(torch.from_numpy(codes), scale, ZERO)
        calls["PyTorch"] = (
            tensor.dequantize if dtype == "float32" else lambda: tensor.dequantize().half()
        )
    return Contest(calls, rtol=0 if dtype == "float32" else 2e-3)


def quantize_minmax(setting: Setting) -> Contest:
    x, out, work = normal(*setting.shape), setting.out("uint8"), setting.out("float32")

    def with_numpy() -> np.ndarray:
        low, high = x.min(1, keepdims=True), x.max(1, keepdims=True)
        scaled = np.subtract(x, low, out=work)
        scaled /= (high - low) / 255
        return np.rint(scaled, out=scaled).astype(np.uint8)

    calls = {OURS: lambda: ann.quantize_minmax(x, batch_axis=0, out=out), "NumPy": with_numpy}
    body = """low = ReduceMin(x, axes); high = ReduceMax <keepdims=0> (x, axes);
        flat = Squeeze(low, axes); width = Sub(high, flat); step = Div(width, levels);
        moved = Sub(x, low); y = QuantizeLinear <axis=0> (moved, step)"""
    calls |= setting.onnx(body, {"x": x}, "uint8", axes=[1], levels=np.float32(255))
    read = {}
    if torch:
        # PyTorch's embedding kernel: each row's codes, then its step and min.
        calls["PyTorch"] = pack = partial(
            torch.ops.quantized.embedding_bag_byte_prepack, torch.from_numpy(x)
        )
        read["PyTorch"] = lambda: pack()[:, :ROW]
    return Contest(calls, atol=1, read=read)


def dequantize_minmax(setting: Setting) -> Contest:
    x, out = normal(*setting.shape), setting.out("float32")
    codes, ranges = ann.quantize_minmax(x, batch_axis=0)
    low = ranges[..., 0].copy()
    step = (ranges[..., 1] - low) / 255

    def with_numpy() -> np.ndarray:
        values = np.multiply(codes, step, out=out)
        values += low
        return values

    calls = {OURS: lambda: ann.dequantize_minmax(codes, ranges, out=out), "NumPy": with_numpy}
    body = "scaled = DequantizeLinear <axis=0> (x, step); y = Add(scaled, low)"
    calls |= setting.onnx(body, {"x": codes}, "float32", step=step[:, 0], low=low)
    if torch:
        packed = torch.from_numpy(np.hstack([codes, step.view(np.uint8), low.view(np.uint8)]))
        calls["PyTorch"] = partial(torch.ops.quantized.embedding_bag_byte_unpack, packed)
    return Contest(calls, atol=1e-6)


def exp(setting: Setting, dtype: str = "float32") -> Contest:
    x, out = normal(*setting.shape).astype(dtype), setting.out(dtype)
    calls = {OURS: lambda: ann.exp(x, out=out), "NumPy": lambda: np.exp(x, out=out)}
    calls |= setting.onnx("y = Exp(x)", {"x": x}, dtype)
    if torch:
        calls["PyTorch"] = partial(torch.exp, torch.from_numpy(x), out=setting.torch_out(dtype))
    return Contest(calls, rtol=4 * float(np.finfo(dtype).eps))


OPERATIONS: dict[str, Callable[[Setting], Contest]] = {
    "quantize": quantize,
    "dequantize": dequantize,
    "dequantize to float16": partial(dequantize, dtype="float16"),
    "quantize per row": quantize_per_row,
    "min/max quantize": quantize_minmax,
    "min/max dequantize": dequantize_minmax,
    "exp": exp,
    "exp float16": partial(exp, dtype="float16"),
}


def allocating(sizes: list[int]) -> Iterator[Cell]:
    for threads in sorted({1, ann.get_num_threads()}):
        table = TABLE if threads == 1 else f"{TABLE} on {threads} threads"
        for (job, operation), n in product(OPERATIONS.items(), sizes):
            prepare = partial(operation, Setting(n, threads, reuses=False))
            yield Cell(table, job, prepare, size_text(n), threads=threads)


def with_out(sizes: list[int]) -> Iterator[Cell]:
    for (job, operation), n in product(OPERATIONS.items(), sizes):
        prepare = partial(operation, Setting(n, 1, reuses=True))
        yield Cell(f"{TABLE} with `out=`", job, prepare, size_text(n))


def _without_onnx_runtime(job: str, elements: int) -> Contest:
    """It cannot be held to an instruction set."""
    contest = OPERATIONS[job](Setting(elements, 1, reuses=False))
    contest.calls.pop("ONNX Runtime", None)
    return contest


def on_lesser_isas(sizes: list[int]) -> Iterator[Cell]:
    lesser = [isa for isa in ann.available_isas()[1:] if isa in ("avx2", "sse2")]
    for isa, job, n in product(lesser, OPERATIONS, sizes[1:3]):
        table = f"{TABLE} on {isa.upper()}, with peers on AVX2"
        yield Cell(table, job, partial(_without_onnx_runtime, job, n), size_text(n), isa=isa)
