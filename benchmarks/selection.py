"""The best classes, and log and its kin, against NumPy, PyTorch and ONNX Runtime on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import armnn_py as ann

from .grid import normal, random_codes
from .peers import onnx, onnx_runtime, onnxruntime, torch
from .timing import OURS, Call, Cell, Contest

# Shapes, and the axis of their classes.
CLASSES = [((513, 513, 21), 2), ((21, 513, 513), 0), ((80, 8400), 0), ((8400, 80), 1)]
LONG_ROWS = [((1000, 1000), 1), ((1 << 20,), 0)]
MATH_SHAPE = 256, 256


def runtimes(x: np.ndarray, in_torch: Callable, node: str, **constants: object) -> dict[str, Call]:
    calls = {}
    if torch:
        calls["PyTorch"] = partial(in_torch, torch.from_numpy(x))
    if onnx and onnxruntime:
        calls["ONNX Runtime"] = onnx_runtime(node, {"x": x}, constants, threads=1)
    return calls


def argmax(shape: tuple[int, ...], axis: int, dtype: str) -> Contest:
    x = normal(*shape) if dtype == "float32" else random_codes(*shape).view(dtype)
    calls = {OURS: lambda: ann.argmax(x, axis), "NumPy": lambda: x.argmax(axis)}
    node = f"y = ArgMax <axis={axis}, keepdims=0> (x)"
    # PyTorch's max gives the indices faster than its argmax does.
    return Contest(calls | runtimes(x, lambda tensor: tensor.max(axis).indices, node))


def top_k(shape: tuple[int, ...], k: int) -> Contest:
    x = normal(*shape)

    def with_numpy() -> tuple[np.ndarray, np.ndarray]:
        best = np.argpartition(x, -k)[..., -k:]
        values = np.take_along_axis(x, best, -1)
        order = np.argsort(-values)
        return np.take_along_axis(values, order, -1), np.take_along_axis(best, order, -1)

    calls = {OURS: lambda: ann.top_k(x, k), "NumPy": with_numpy}
    return Contest(calls | runtimes(x, lambda t: t.topk(k), "y, i = TopK (x, k)", k=np.int64([k])))


def sorted_top_k(shape: tuple[int, ...], k: int) -> Contest:
    x = normal(*shape)
    rising = np.sort(x)
    return Contest({OURS: lambda: ann.top_k(rising, k), "random order": lambda: ann.top_k(x, k)})


def unary(name: str) -> Contest:
    x = np.abs(normal(*MATH_SHAPE)) + 1
    calls = {OURS: partial(getattr(ann, name), x), "NumPy": partial(getattr(np, name), x)}
    peers = runtimes(x, lambda tensor: getattr(tensor, name)(), f"y = {name.title()} (x)")
    return Contest(calls | peers, atol=1e-6)


def log_softmax() -> Contest:
    x = normal(*MATH_SHAPE)

    def with_numpy() -> np.ndarray:
        z = x - x.max(1, keepdims=True)
        return np.subtract(z, np.log(np.exp(z).sum(1, keepdims=True)), out=z)

    calls = {OURS: lambda: ann.log_softmax(x), "NumPy": with_numpy}
    return Contest(calls | runtimes(x, lambda t: t.log_softmax(1), "y = LogSoftmax (x)"), atol=1e-5)


def cells(sizes: list[int]) -> Iterator[Cell]:
    cell = partial(Cell, "Selection and logs")
    for dtype, goal in [("int8", 10), ("float32", 3)]:
        for shape, axis in CLASSES + LONG_ROWS:
            own_goal = goal if (shape, axis) in CLASSES else 1
            prepare = partial(argmax, shape, axis, dtype)
            yield cell(f"argmax of {shape}, axis {axis}", prepare, dtype, own_goal)
    for shape, k, goal in [((150_000,), 40, 3), ((256, 1000), 5, 3), ((50_000, 8), 2, 1)]:
        job = f"top {k} of {shape}"
        yield cell(job, partial(top_k, shape, k), "float32", goal)
        prepare = partial(sorted_top_k, shape, k)
        yield Cell("`top_k` of sorted data, against random order", job, prepare, goal=1 / 3)
    yield cell(f"log of {MATH_SHAPE}", partial(unary, "log"), "float32", 1.5)
    yield cell(f"sqrt of {MATH_SHAPE}", partial(unary, "sqrt"), "float32", 2)
    yield cell(f"log_softmax of {MATH_SHAPE}", log_softmax, "float32", 1.5)
