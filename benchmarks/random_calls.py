"""Seeded random calls, each with the NumPy expression that does the same."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import armnn_py as ann

from .peers import ml_dtypes
from .timing import OURS, Contest
from .wide import NUMPY_MATH

type Array = np.ndarray

FLOATS = ["float32"] * 4 + ["float16", "float64"] + ["bfloat16"] * bool(ml_dtypes)
INTEGERS = ["int8", "int8", "uint8", "int16"] + ["int4"] * bool(ml_dtypes)
CODES = INTEGERS + ["float8_e4m3fn"] * bool(ml_dtypes)
SMALL_EXTENTS = [
    1,
    2,
    2,
    3,
    3,
    4,
    5,
    7,
    8,
    13,
    16,
    17,
    31,
    32,
    33,
    64,
    65,
    100,
    256,
    384,
    1000,
    4097,
]
BLOCKS = [2, 3, 16, 32, 32, 64, 128]
LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "dense": lambda a: a,
    "Fortran order": np.asfortranarray,
    "cropped": lambda a: np.concatenate([a, a[..., :1]], -1)[..., :-1],
    "every other": lambda a: a.repeat(2, -1)[..., ::2],
    "reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
}


class RandomCall(NamedTuple):
    family: str  # the operation and its types: calls of one family are neighbours
    details: str
    is_dense: bool
    elements: int
    contest: Contest


class Draw:
    """The choices for one call."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        wanted = 2 ** self.rng.uniform(16, self.pick([18] * 9 + [21.5]))
        others: list[int] = []
        for _ in range(self.rng.integers(4)):
            others.append(self.pick([n for n in SMALL_EXTENTS if n * math.prod(others) <= wanted]))
        others.insert(self.rng.integers(len(others) + 1), math.ceil(wanted / math.prod(others)))
        self.shape = tuple(others)
        self.layout = self.pick(["dense"] * 7 + list(LAYOUTS))
        self.axis = int(self.rng.integers(len(self.shape)))
        self.block = 0
        self.items = "one set of parameters"

    def pick[T](self, choices: list[T]) -> T:
        return choices[self.rng.integers(len(choices))]

    def values(self, dtype: str) -> Array:
        return LAYOUTS[self.layout](self.rng.standard_normal(self.shape, np.float32).astype(dtype))

    def codes(self, dtype: str) -> Array:
        return LAYOUTS[self.layout](self.rng.integers(0, 8, self.shape, np.int8).astype(dtype))

    def choose_items(self, forms: list[str]) -> dict[str, int]:
        """Which elements share parameters, as a call's options."""
        self.form = self.pick(forms)
        if self.form == "axis":
            self.items = f"axis {self.axis}"
            return {"axis": self.axis}
        if self.form == "blocks":
            self.block = self.pick(BLOCKS)
            self.items = f"blocks of {self.block} on axis {self.axis}"
            return {"axis": self.axis, "block_size": self.block}
        return {}

    def reduce(self, function: np.ufunc, x: Array) -> Array:
        """One value for each item."""
        if self.form == "blocks":
            return function.reduceat(x, range(0, x.shape[self.axis], self.block), self.axis)
        shared = [axis for axis in range(x.ndim) if self.form != "axis" or axis != self.axis]
        return function.reduce(x, tuple(shared), keepdims=True)

    def spread(self, parameters: Array) -> Array:
        """So that they broadcast against the data."""
        if self.form != "blocks":
            return parameters
        cut = (slice(None),) * self.axis + (slice(self.shape[self.axis]),)
        return parameters.repeat(min(self.block, self.shape[self.axis]), self.axis)[cut]

    def scales(self) -> Array:
        """In the memory order of the data, as the functions return them."""
        shape = self.reduce(np.maximum, np.zeros(self.shape, np.int8)).shape
        scales = self.rng.uniform(0.3, 0.6, shape).astype(np.float32)
        return np.asfortranarray(scales) if self.layout == "Fortran order" else scales


def _working(x: Array) -> Array:
    return x if x.dtype == np.float64 else x.astype(np.float32, copy=False)


def _limits(dtype: str) -> Any:
    return (ml_dtypes or np).finfo(dtype) if "float" in dtype else (ml_dtypes or np).iinfo(dtype)


def _as_codes(quotient: Array, dtype: str) -> Array:
    if "float" not in dtype:
        np.rint(quotient, out=quotient)
    limits = _limits(dtype)
    return quotient.clip(float(limits.min), float(limits.max), out=quotient).astype(dtype)


type Pair = tuple[str, Callable[[], Any], Callable[[], Any]]  # the types, our call and NumPy's
ALL_FORMS = ["tensor", "axis", "axis", "blocks"]


def quantize(draw: Draw) -> Pair:
    x, dtype = draw.values(draw.pick(FLOATS)), draw.pick(CODES)
    options, scale = draw.choose_items(ALL_FORMS), draw.scales()
    ours = partial(ann.quantize, x, scale, 0, dtype, **options)
    return f"{x.dtype} to {dtype}", ours, lambda: _as_codes(_working(x) / draw.spread(scale), dtype)


def dequantize(draw: Draw) -> Pair:
    codes, dtype = draw.codes(draw.pick(CODES)), draw.pick(FLOATS)
    options, scale = draw.choose_items(ALL_FORMS), draw.scales()

    def with_numpy() -> Array:
        values = codes.astype(dtype if dtype == "float64" else np.float32)
        values *= draw.spread(scale)
        return values.astype(dtype, copy=False)

    ours = partial(ann.dequantize, codes, scale, dtype=dtype, **options)
    return f"{codes.dtype} to {dtype}", ours, with_numpy


def requantize(draw: Draw) -> Pair:
    codes, dtype = draw.codes(draw.pick(CODES)), draw.pick(INTEGERS)
    draw.choose_items(["tensor", "axis"])
    scale = draw.scales()
    ours = partial(ann.requantize, codes, scale, 0, 0.25, 0, dtype)
    return (
        f"{codes.dtype} to {dtype}",
        ours,
        lambda: _as_codes(_working(codes) * scale / np.float32(0.25), dtype),
    )


def minmax(draw: Draw) -> Pair:
    x = draw.values(draw.pick(FLOATS))
    axis = draw.choose_items(["tensor", "axis", "axis"]).get("axis")
    return (
        f"{x.dtype}",
        partial(ann.minmax, x, batch_axis=axis),
        lambda: np.stack([draw.reduce(each, x) for each in (np.minimum, np.maximum)], -1),
    )


def quantize_minmax(draw: Draw) -> Pair:
    x = draw.values(draw.pick(FLOATS))
    axis = draw.choose_items(["tensor", "axis", "axis"]).get("axis")

    def with_numpy() -> Array:
        values = _working(x)
        low, high = (draw.reduce(each, values) for each in (np.minimum, np.maximum))
        moved = values - low
        moved /= np.maximum((high - low) / 255, 1e-30)
        return np.rint(moved, out=moved).astype(np.uint8)

    return f"{x.dtype}", partial(ann.quantize_minmax, x, batch_axis=axis), with_numpy


def dequantize_minmax(draw: Draw) -> Pair:
    codes = draw.codes("uint8")
    draw.choose_items(["tensor", "axis", "axis"])
    high = draw.scales()
    low = -high

    def with_numpy() -> Array:
        values = codes * ((high - low) / 255)
        values += low
        return values

    return "uint8", partial(ann.dequantize_minmax, codes, np.stack([low, high], -1)), with_numpy


def quantize_dynamic(draw: Draw) -> Pair:
    x, dtype = draw.values(draw.pick(FLOATS)), draw.pick([each for each in CODES if each[0] != "u"])
    options = draw.choose_items(ALL_FORMS)

    def with_numpy() -> Array:
        values = _working(x)
        peak = draw.reduce(np.maximum, np.abs(values)).astype(np.float32, copy=False)
        scale = np.maximum(peak / np.float32(_limits(dtype).max), 1e-30)
        return _as_codes(values / draw.spread(scale), dtype)

    ours = partial(ann.quantize_dynamic, x, dtype, symmetric=True, **options)
    return f"{x.dtype} to {dtype}", ours, with_numpy


def softmax(draw: Draw) -> Pair:
    x = draw.values(draw.pick([each for each in FLOATS if each != "float64"]))
    draw.items = f"axis {draw.axis}"

    def with_numpy() -> Array:
        values = _working(x)
        powers = values - values.max(draw.axis, keepdims=True)
        np.exp(powers, out=powers)
        powers /= powers.sum(draw.axis, keepdims=True)
        return powers.astype(x.dtype, copy=False)

    return f"{x.dtype}", partial(ann.softmax, x, draw.axis), with_numpy


def unary(draw: Draw) -> Pair:
    name = draw.pick(list(NUMPY_MATH))
    x = draw.values(draw.pick([each for each in FLOATS if each != "float64"]))
    draw.items = "elementwise"
    np.maximum(np.abs(x), 0.001, out=x, casting="unsafe")  # within rsqrt's domain
    return f"{name} of {x.dtype}", partial(getattr(ann, name), x), partial(NUMPY_MATH[name], x)


OPERATIONS = [
    *(quantize, dequantize, quantize_dynamic) * 2,
    *(requantize, minmax, quantize_minmax, dequantize_minmax, softmax, unary),
]


def random_call(seed: int) -> RandomCall:
    draw = Draw(seed)
    operation = draw.pick(OPERATIONS)
    types, ours, with_numpy = operation(draw)
    # NumPy's math on narrow floats rounds each step, and its long sums drift.
    tolerances = (1e-6, 3e-2) if operation in (softmax, unary) else (0, 0)
    return RandomCall(
        f"{operation.__name__}, {types}",
        f"{draw.shape}, {draw.items}, {draw.layout}",
        draw.layout in ("dense", "Fortran order"),
        math.prod(draw.shape),
        Contest({OURS: ours, "NumPy": with_numpy}, *tolerances),
    )
