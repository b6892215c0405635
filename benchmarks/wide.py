"""Awkward shapes, layouts and types against plain NumPy, to find what nobody has tuned."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import armnn_py as ann

from .grid import normal, random_codes
from .peers import ml_dtypes
from .timing import OURS, Cell, Contest, size_text

F32 = np.float32
type Array = np.ndarray


def _unaligned(array: Array) -> Array:
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "dense": lambda a: a,
    "odd length": lambda a: a.reshape(-1)[1:-2],
    "transposed": lambda a: a.T,
    "cropped": lambda a: np.hstack([a, a[:, :7]])[:, :-7],
    "every other": lambda a: a.repeat(2, axis=1)[:, ::2],
    "unaligned": _unaligned,
}


def _against(
    ours: Callable[[], Any], with_numpy: Callable[[], Any], atol: float = 0, rtol: float = 1e-5
) -> Contest:
    return Contest({OURS: ours, "NumPy": with_numpy}, atol, rtol)


def _shared(x: Array, axis: int | None) -> tuple[int, ...]:
    return tuple(other for other in range(x.ndim) if other != axis)


def _working(x: Array) -> type:
    return np.float64 if x.dtype == np.float64 else F32


def _scales(x: Array, axis: int | None) -> Any:
    if axis is None:
        return F32(0.03)
    return np.expand_dims(np.linspace(0.02, 0.04, x.shape[axis], dtype=F32), _shared(x, axis))


def quantize(
    x: Array, axis: int | None = None, dtype: str = "int8", rounding: str = "half_even"
) -> Contest:
    scale = _scales(x, axis)
    info = (ml_dtypes or np).finfo(dtype) if "float" in dtype else (ml_dtypes or np).iinfo(dtype)
    nearest = {"floor": np.floor}.get(rounding, np.positive if "float" in dtype else np.rint)
    return _against(
        lambda: ann.quantize(x, scale, 0, dtype, rounding=rounding),
        lambda: (
            nearest(np.divide(x, scale, dtype=_working(x)))
            .clip(F32(info.min), F32(info.max))
            .astype(dtype)
        ),
        atol=rounding == "half_away",
    )


def dequantize(codes: Array, axis: int | None = None, dtype: str = "float32") -> Contest:
    scale = _scales(codes, axis)
    return _against(
        lambda: ann.dequantize(codes, scale, dtype=dtype),
        lambda: (codes.astype(dtype if dtype == "float64" else F32) * scale).astype(
            dtype, copy=False
        ),
    )


def minmax(x: Array, axis: int | None = None) -> Contest:
    shared = _shared(x, axis)
    return _against(
        lambda: ann.minmax(x, batch_axis=axis), lambda: np.stack([x.min(shared), x.max(shared)], -1)
    )


def dynamic(x: Array, axis: int | None = None) -> Contest:
    def with_numpy() -> Array:
        scale = np.abs(x).max(_shared(x, axis), keepdims=True).astype(F32) / F32(127)
        return np.rint(np.divide(x, scale, dtype=_working(x))).astype(np.int8)

    return _against(lambda: ann.quantize_dynamic(x, "int8", symmetric=True, axis=axis), with_numpy)


def softmax(x: Array, axis: int = -1) -> Contest:
    def with_numpy() -> Array:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return np.divide(powers, powers.sum(axis, keepdims=True), out=powers)

    return _against(lambda: ann.softmax(x, axis), with_numpy, rtol=1e-3)


NUMPY_MATH = {
    "exp": np.exp,
    "abs": np.abs,
    "neg": np.negative,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def unary(name: str, x: Array) -> Contest:
    dtype = F32 if x.dtype == np.float64 else x.dtype
    rtol = 1e-5 if dtype == F32 else 3e-2
    return _against(
        partial(getattr(ann, name), x, dtype=dtype), partial(NUMPY_MATH[name], x), 3e-45, rtol
    )


def requantize(codes: Array) -> Contest:
    return _against(
        lambda: ann.requantize(codes, 0.03, 0, 0.05, 0, "int16"),
        lambda: np.rint(codes.astype(F32) * F32(0.03) / F32(0.05)).astype(np.int16),
    )


def normalize(image: Array, first: bool) -> Contest:
    mean = np.arange(image.shape[-1], dtype=F32)

    def with_numpy() -> Array:
        if first:
            return (np.moveaxis(image, -1, 0).astype(F32, order="C") - mean[:, None, None]) / F32(
                57
            )
        return (image - mean) / F32(57)

    return _against(lambda: ann.normalize(image, mean, 57, channels_first=first), with_numpy)


def pack(codes: Array) -> Contest:
    bits = codes.view(np.uint8).reshape(-1)
    return _against(lambda: ann.pack_nibbles(codes), lambda: bits[::2] | bits[1::2] << 4)


def cases(n: int) -> Iterator[tuple[str, Callable[[], Contest]]]:
    """Names and contests of about `n` elements."""
    x, codes = normal(n // 256, 256), random_codes(n // 256, 256)
    for name, layout in LAYOUTS.items():
        for function in (quantize, minmax, dynamic, softmax):
            yield f"{function.__name__}, {name}", partial(function, layout(x))
        yield f"dequantize, {name}", partial(dequantize, layout(codes))
        yield f"exp, {name}", partial(unary, "exp", layout(x))
        yield f"abs, {name}", partial(unary, "abs", layout(x))
    shapes = [(n // row, row) for row in (3, 7, 33, 100, 5001)] + [(n // 715, 13, 55)]
    for shape in shapes:
        for axis in range(len(shape)):
            where = f"{('N', *shape[1:])} axis {axis}".replace("'", "")
            for function in (quantize, minmax, dynamic, softmax):
                yield f"{function.__name__}, {where}", partial(function, normal(*shape), axis)
            yield f"dequantize, {where}", partial(dequantize, random_codes(*shape), axis)
    extra_codes = ["int4", "uint2", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"] * bool(
        ml_dtypes
    )
    for dtype in ["uint8", "int16", *extra_codes]:
        some = ann.quantize(x, 0.5, dtype=dtype)
        yield f"quantize to {dtype}", partial(quantize, x, dtype=dtype)
        yield f"dequantize {dtype}", partial(dequantize, some)
        yield f"dequantize {dtype} per row", partial(dequantize, some, 0)
        yield f"requantize {dtype}", partial(requantize, some)
    yield "dequantize int32", partial(dequantize, codes.astype(np.int32))
    yield "quantize to int32", partial(quantize, x, dtype="int32")
    for rounding in ("half_away", "floor"):
        yield f"quantize, {rounding}", partial(quantize, x, rounding=rounding)
    for dtype in ["float64", "float16", *["bfloat16"] * bool(ml_dtypes)]:
        for function in (quantize, minmax, dynamic):
            yield f"{function.__name__} {dtype}", partial(function, x.astype(dtype))
        for name in NUMPY_MATH:
            yield f"{name} {dtype}", partial(unary, name, np.abs(x).astype(dtype))
        yield f"dequantize to {dtype}", partial(dequantize, codes, dtype=dtype)
    for name in ("neg", "rsqrt", "sigmoid"):
        yield name, partial(unary, name, np.abs(x))
    yield "exp, subnormal results", partial(unary, "exp", x - 95)
    yield "quantize, saturating", partial(quantize, x * 1e6)
    for pixels, channels in [*(("uint8", c) for c in (1, 3, 4, 7)), ("uint16", 3), ("float32", 3)]:
        image = random_codes(n // channels // 100, 100, channels).astype(pixels)
        for first in (False, True):
            yield (
                f"normalize {pixels} x {channels}{', channels first' * first}",
                partial(normalize, image, first),
            )
    if ml_dtypes:
        yield "pack_nibbles", partial(pack, (codes & 15).view("uint4"))


def cells(sizes: list[int]) -> Iterator[Cell]:
    for n in sizes[1:3] or sizes:
        for job, prepare in cases(n):
            yield Cell("Untuned inputs, against NumPy", job, prepare, size_text(n))
