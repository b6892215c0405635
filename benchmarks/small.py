"""What a call costs in itself: ways to spell one on 1,024 elements, against np.exp's time."""

import itertools
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

import armnn_py as ann

from .grid import normal, random_codes
from .peers import torch
from .timing import OURS, Call, Cell, Contest

ELEMENTS = 1024
X = normal(4, 256)
CODES = random_codes(4, 256)
SCALES = np.linspace(0.02, 0.04, 4, dtype=np.float32)[:, None]

# The most of np.exp's time that each may take.
PLAIN, NEW_LENGTH, SPELLING, NEW_SHAPE = 0.8, 1, 6, 25


def _against_exp(ours: Call) -> Contest:
    return Contest({OURS: ours, "np.exp": lambda: np.exp(X)}, unchecked=("np.exp",))


def _mapped(array: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, array.dtype, "w+", shape=array.shape)
    mapped[...] = array
    return mapped


def _new_lengths() -> Contest:
    arrays = [normal(length) for length in range(ELEMENTS - 550, ELEMENTS + 550)]
    ours, theirs = (itertools.cycle(arrays) for _ in range(2))
    return Contest(
        {OURS: lambda: ann.exp(next(ours)), "np.exp": lambda: np.exp(next(theirs))}, rtol=1e-6
    )


def _new_shapes() -> Contest:
    """Twice as many shapes as are remembered."""
    shapes = [(rows, ELEMENTS // rows + extra) for rows in range(2, 10) for extra in range(-64, 64)]
    calls = itertools.cycle(
        [(normal(*shape), np.full((shape[0], 1), 0.03, np.float32)) for shape in shapes]
    )
    return _against_exp(lambda: ann.quantize(*next(calls), 0, "int8"))


def _spellings() -> dict[str, Call]:
    zeros = np.full((4, 1), 120, np.int64)
    scales = SCALES.ravel().tolist()
    image = random_codes(16, 16, 4)
    changing = itertools.count(1.0)
    mapped_scales = _mapped(SCALES)
    mapped_out = _mapped(CODES)
    strided_out = np.zeros((4, 512), np.uint8)[:, ::2]
    calls = {
        "int64 zero points": lambda: ann.quantize(X, SCALES, zeros, "uint8"),
        "scales as a list": lambda: ann.quantize(X, scales, 0, "int8", axis=0),
        "ranges as a tuple": lambda: ann.quantize_minmax(X, (-3, 3)),
        "limits as a list": lambda: ann.quantize(X, 0.03, 0, "int8", limits=[-127, 127]),
        "a changing new_scale": lambda: ann.requantize(CODES, 0.03, 120, next(changing)),
        "a changing mean": lambda: ann.normalize(image, (next(changing), 2, 3, 4), (5, 6, 7, 8)),
        "scales in a memory map": lambda: ann.quantize(X, mapped_scales, 0, "int8"),
        "out in a memory map": lambda: ann.quantize(X, 0.03, 120, out=mapped_out),
        "a strided out": lambda: ann.quantize(X, 0.03, 120, out=strided_out),
    }
    if torch:
        calls["a PyTorch tensor"] = partial(ann.exp, torch.from_numpy(X))
    return calls


def cells(sizes: list[int]) -> Iterator[Cell]:
    plain = {
        "exp": lambda: ann.exp(X),
        "quantize": lambda: ann.quantize(X, 0.03, 120, "uint8"),
        "dequantize": lambda: ann.dequantize(CODES, 0.03, 120),
    }
    cell = partial(Cell, "Calls on 1 Ki values, against `np.exp`")
    for name, call in plain.items():
        yield cell(name, partial(_against_exp, call), goal=1 / PLAIN)
    yield cell("exp, a new length each call", _new_lengths, goal=1 / NEW_LENGTH)
    for name, call in _spellings().items():
        yield cell(name, partial(_against_exp, call), goal=1 / SPELLING)
    yield cell("a new shape each call, with a scale for each row", _new_shapes, goal=1 / NEW_SHAPE)
