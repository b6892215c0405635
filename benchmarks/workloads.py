"""Bound workloads against LiteRT's invoke(), and against the cheapest thing NumPy can do."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import armnn_py as ann

from .grid import ROW, SCALE, ZERO, normal, random_codes
from .peers import litert
from .timing import KI, OURS, Cell, Contest, size_text

FACTORY = ann.WorkloadFactory()
OPERATIONS = ("quantize", "dequantize", "exp", "softmax")


def _create(operation: str, source: ann.TensorInfo, result: ann.TensorInfo) -> ann.Workload:
    if operation == "exp":
        return FACTORY.create_elementwise_unary(ann.UnaryOperation.Exp, source, result)
    return getattr(FACTORY, f"create_{operation}")(source, result)


def _bound(workload: ann.Workload, x: np.ndarray, **tolerance: Any) -> Contest:
    out = np.zeros(x.shape, workload.outputs[0].dtype)
    workload.bind([x], [out])
    return Contest({OURS: workload.execute}, read={OURS: lambda: out}, **tolerance)


def _infos(shape: tuple[int, ...]) -> tuple[ann.TensorInfo, ann.TensorInfo]:
    return ann.TensorInfo(shape, "float32"), ann.TensorInfo(shape, "uint8", float(SCALE), ZERO)


def against_litert(operation: str, elements: int, threads: int) -> Contest:
    shape = elements // ROW, ROW
    reals, codes = _infos(shape)
    source, x = (
        (codes, random_codes(*shape)) if operation == "dequantize" else (reals, normal(*shape))
    )
    result = codes if operation == "quantize" else reals
    contest = _bound(_create(operation, source, result), x, atol=int(result is codes), rtol=2e-5)
    if litert:
        from examples.litert_model import one_operator

        interpreter = one_operator(operation.upper(), source, result, threads)
        interpreter.set_tensor(0, x)
        contest.calls["LiteRT"] = interpreter.invoke
        contest.read["LiteRT"] = lambda: interpreter.get_tensor(1)
    return contest


def small_exp(elements: int) -> Contest:
    x, out, (reals, _) = normal(elements), normal(elements), _infos((elements,))
    contest = _bound(_create("exp", reals, reals), x, rtol=1e-6)
    contest.calls["np.exp"] = lambda: np.exp(x, out)
    return contest


def table_exp(elements: int) -> Contest:
    x, out, (_, codes) = random_codes(elements), random_codes(elements), _infos((elements,))
    every_code = _infos((256,))[1]
    table = _create("exp", every_code, every_code)(np.arange(256, dtype=np.uint8))
    contest = _bound(_create("exp", codes, codes), x)
    contest.calls["np.take"] = lambda: table.take(x, out=out, mode="wrap")
    return contest


def against_bare_memory(operation: str, elements: int) -> Contest:
    """The float32 side alone: NumPy's quickest read of it, or a write that bypasses the cache."""
    reals, codes = _infos((elements,))
    x = normal(elements)
    if operation == "quantize":
        contest = _bound(_create(operation, reals, codes), x)
        contest.calls["bare read"] = x.view(np.uint32).max
    else:
        contest = _bound(_create(operation, codes, reals), random_codes(elements))
        contest.calls["bare write"] = lambda: x.view(np.uint8).fill(1)
    contest.unchecked = ("bare read", "bare write")
    return contest


def cells(sizes: list[int]) -> Iterator[Cell]:
    for threads, job, n in product(sorted({1, ann.get_num_threads()}), OPERATIONS, sizes):
        table = "Workloads" if threads == 1 else f"Workloads on {threads} threads"
        prepare = partial(against_litert, job, n, threads)
        yield Cell(table, job, prepare, size_text(n), 0.95, threads)
    table = "Small workloads, against NumPy"
    yield Cell(table, "exp of 1 Ki floats", partial(small_exp, KI), goal=2)
    yield Cell(table, "exp of 64 Ki codes, to codes", partial(table_exp, 64 * KI), goal=5)


def at_memory_limit(sizes: list[int]) -> Iterator[Cell]:
    for job in ("quantize", "dequantize"):
        prepare = partial(against_bare_memory, job, sizes[-1])
        yield Cell("Against a bare read or write", job, prepare, size_text(sizes[-1]), 0.85)
