"""Seeded random calls: each equals CpuRef's, or raises the error that this file expects of it."""

import os
from contextlib import nullcontext

import numpy as np
import pytest

import armnn_py as ann
from armnn_py._run import boxes
from helpers import (
    CODES,
    FLOAT_CODES,
    FLOATS,
    INTEGER_CODES,
    LAYOUTS,
    ROUNDINGS,
    assert_same,
    code_range,
    every_value,
    f32,
    forced_sharing,
    random_codes,
    random_scales,
    random_zero_points,
    signed_scales,
)
from oracle import ref

SEEDS = int(os.environ.get("ARMNN_PY_TEST_SEEDS", 200))
JUNK = [
    None,
    -1,
    0,
    7,
    2.5,
    np.nan,
    10**30,
    "x",
    (),
    (1, 0),
    [1, 2],
    {},
    True,
    1j,
    np.ones((2, 2)),
    np.float32,
    "int64",
    b"\1",
    b"\1" * 5000,
    "x" * 5000,
    10**5000,
    -(10**5000),
    [None] * 5000,
    [0] * 5000,
    dict.fromkeys(range(5000)),
    np.zeros(1, [(f"field{i}", "f4") for i in range(500)]),
    np.dtype([(f"field{i}", "f4") for i in range(500)]),
]
UNARY = ["exp", "abs", "neg", "log", "sqrt", "rsqrt", "sigmoid"]
INEXACT = {"exp", "log", "rsqrt", "sigmoid", "softmax"}


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        rank = self.pick([0, 1, 1, 2, 2, 2, 3, 3, 4])
        extents = [1, 2, 3, 4, 7, 16, 33] + [70, 130] * (rank < 3) + [0] * self.chance(0.1)
        self.shape = tuple(self.pick(extents) for _ in range(rank))

    def pick(self, choices):
        return list(choices)[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def held(self, array):
        return self.pick([np.copy] * 5 + [*LAYOUTS.values()])(np.asarray(array))

    def values(
        self, types=(*FLOATS, "float32", "float64", "longdouble", "int64", "int32", "uint8")
    ):
        x = np.array(self.rng.normal(0, self.pick([0.1, 3, 100]), self.shape))
        dtype = self.pick(types)
        if x.size and "int" not in dtype and self.chance(0.1):
            special = self.pick([np.nan, np.nan, np.inf, -np.inf, 3e38, -0.0])
            x.flat[self.rng.integers(x.size, size=3)] = special
        return self.held(x.astype(dtype))

    def codes(self, dtype):
        return self.held(random_codes(self.rng, self.shape, dtype))

    def axis(self):
        return int(self.rng.integers(-len(self.shape), len(self.shape))) if self.shape else None

    def affine(self, dtype, takes_axis=True):
        form = self.pick(
            ["scalar", "full"] + ["compact", "blocks"] * bool(takes_axis and self.shape)
        )
        shape, options = (), {}
        if form == "full":
            shape = tuple(self.pick([1, n]) for n in self.shape)
        elif form == "compact":
            options = {"axis": self.axis()}
            shape = (self.shape[options["axis"]],)
        elif form == "blocks":
            options = {"axis": self.axis(), "block_size": self.pick([1, 2, 5, 32, 1000])}
            shape = list(self.shape)
            shape[options["axis"]] = -(-shape[options["axis"]] // options["block_size"])
        scale = signed_scales(self.rng, shape).astype(self.pick(["float32", "float32", "float64"]))
        zero_point = random_zero_points(self.rng, self.pick([shape, ()]), dtype)
        scale, zero_point = (
            p.item() if not p.ndim and self.chance(0.7) else self.held(p)
            for p in (scale, zero_point)
        )
        return {"scale": scale, "zero_point": zero_point, **options}

    def packed(self, dtype):
        """Affine parameters, perhaps with an add_offset of the scale's form, and a fill."""
        options = self.affine(dtype)
        if self.chance(0.4):
            offsets = self.rng.normal(0, 3, self.pick([np.shape(options["scale"]), ()]))
            options["add_offset"] = self.held(offsets.astype(self.pick(["float32", "float64"])))
        if dtype not in FLOAT_CODES and self.chance(0.3):
            options["fill_value"] = self.pick([0, 1, *code_range(dtype), [1, code_range(dtype)[1]]])
        if dtype not in FLOAT_CODES and self.chance(0.15):
            options["valid_range"] = self.pick([(0, 1), (0, code_range(dtype)[1])])
        return options

    def batch_axis(self):
        return self.pick(
            [None, self.axis(), tuple(a for a in range(len(self.shape)) if self.chance(0.5))]
        )

    def ranges(self):
        shape = self.pick([(), tuple(self.pick([1, n]) for n in self.shape)])
        return self.held(np.sort(self.rng.integers(-9, 9, (*shape, 2)) / 3).astype(self.pick("fd")))

    def arguments(self, name):
        dtype, integer, floats = self.pick(CODES), self.pick(INTEGER_CODES), self.pick(FLOATS)
        decoded = self.pick([*FLOATS, "float64", None])
        rounding = {"rounding": self.pick(ROUNDINGS)} if self.chance(0.4) else {}
        if name == "quantize":
            extras = self.pick([{}, {}, {"nan": 1}, {"limits": (0, 1)}])
            dtype = self.pick([*CODES, "int32", "uint32"])
            return {"x": self.values(), "dtype": dtype, **self.packed(dtype), **rounding, **extras}
        if name == "dequantize":
            dtype = self.pick([*CODES, "int32", "uint32"])
            return {"codes": self.codes(dtype), "dtype": decoded, **self.packed(dtype)}
        if name == "requantize":
            new = {f"new_{key}": value for key, value in self.affine(integer, False).items()}
            return {
                "codes": self.codes(dtype),
                "dtype": integer,
                **self.affine(dtype, False),
                **new,
                **rounding,
            }
        if name == "quantize_dynamic":
            axes = self.pick(
                [{}, {"axis": self.axis()}, {"axis": self.axis(), "block_size": self.pick([2, 32])}]
            )
            return {"x": self.values(), "dtype": dtype, "symmetric": self.chance(0.3), **axes}
        if name == "affine_params":
            return {"ranges": self.ranges(), "dtype": dtype, "symmetric": self.chance(0.3)}
        if name == "minmax":
            return {
                "x": self.values(),
                "batch_axis": self.batch_axis(),
                "skip_nan": self.chance(0.5),
            }
        if name == "quantize_minmax":
            items = self.pick([{"ranges": self.ranges()}, {"batch_axis": self.batch_axis()}])
            return {"x": self.values(), "dtype": integer, **items, **rounding}
        if name == "dequantize_minmax":
            return {"codes": self.codes(integer), "ranges": self.ranges(), "dtype": decoded}
        if name == "normalize":
            self.shape = (*(*self.shape, 50, 9)[:2], self.pick([1, 3, 3, 4, 6]))
            mean, std = (
                self.pick([2.5, random_scales(self.rng, self.shape[-1])]) for _ in range(2)
            )
            result = self.pick([{"dtype": floats}, {"dtype": dtype, "scale": 0.3}])
            order = {"channels_first": self.chance(0.5), "reverse_channels": self.chance(0.3)}
            return {"image": self.values(), "mean": mean, "std": std, **result, **order}
        source = self.pick(
            [{"x": self.values(FLOATS)}, {"x": self.codes(dtype), **self.affine(dtype, False)}]
        )
        return source | {"dtype": floats} | ({"axis": self.axis()} if name == "softmax" else {})


def expected_refusal(name, arguments):
    """Part of the ValueError that a drawn call must raise, by the manual's rules; or None."""
    x, dtype = next(iter(arguments.values())), arguments.get("dtype")
    if name == "softmax" and not x.ndim:
        return "axis"
    if arguments.get("block_size") and arguments["axis"] is None:
        return "pass the axis that the blocks run along"
    if arguments.get("symmetric") and dtype.startswith("uint"):
        return "has no negative codes"
    if arguments.get("reverse_channels") and x.shape[-1] != 3:
        return "reverse_channels needs 3 channels"
    if dtype in FLOAT_CODES and arguments.get("rounding", "half_even") != "half_even":
        return "always rounds ties to even"
    if dtype in FLOAT_CODES and "limits" in arguments:
        return "takes none"
    has_nan = dtype in ("float8_e4m3fn", "float8_e5m2", *FLOATS, "float64", None)
    if has_nan and "nan" in arguments:
        return "NaN stays NaN"
    if "nan" in arguments and "fill_value" in arguments:
        return "are both given"
    derives = name in ("quantize_dynamic", "quantize_minmax") and "ranges" not in arguments
    if derives and not np.isfinite(f32(x)).all():
        return "holds a NaN or an infinity"
    if not has_nan and not {"nan", "fill_value"} & arguments.keys() and np.isnan(f32(x)).any():
        return "is NaN, which"
    return None


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except (TypeError, ValueError) as error:
        return error


def assert_agrees(name, got, want):
    if isinstance(want, Exception):
        assert (type(got), str(got)) == (type(want), str(want))
    elif isinstance(got, Exception):
        raise got
    elif name not in INEXACT:
        assert_same(got, want)
    elif want.dtype.name in FLOATS:
        assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)
        rtol = {
            "float32": 1e-5 if name == "softmax" else 4e-7,
            "float16": 2**-10,
            "bfloat16": 2**-7,
        }
        atol = {"float32": 5e-45, "float16": 2**-24, "bfloat16": 2**-133}
        np.testing.assert_allclose(
            f32(got), f32(want), rtol[want.dtype.name], atol[want.dtype.name]
        )
    else:  # a last bit may move a value to the next code
        assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)
        ladder = np.unique(f32(every_value(want.dtype.name)))  # with one NaN, last
        steps = np.abs(ladder.searchsorted(f32(got)) - ladder.searchsorted(f32(want)))
        assert (np.isnan(f32(got)) == np.isnan(f32(want))).all()
        assert steps.max(initial=0) <= 1
        # Few values lie that close to a threshold, but equal inputs move together.
        assert np.unique(f32(want)[steps > 0]).size <= 2 + want.size // 20


def configure(draw, monkeypatch, selected_isas):
    ann.set_isa(draw.pick(selected_isas))
    monkeypatch.setattr(boxes, "CHUNK", draw.pick([1 << 17, 1000]))
    return forced_sharing(3) if draw.chance(0.3) else nullcontext()


FUNCTIONS = [
    "quantize",
    "dequantize",
    "requantize",
    "quantize_dynamic",
    "affine_params",
    "minmax",
    "quantize_minmax",
    "dequantize_minmax",
    "normalize",
    "softmax",
    *UNARY,
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions(name, monkeypatch, selected_isas):
    ran = 0
    for seed in range(SEEDS):
        print("seed", seed)
        draw = Draw([seed, *name.encode()])
        with configure(draw, monkeypatch, selected_isas):
            ran += check_function(name, draw)
    assert ran > SEEDS / 2


def check_function(name, draw):
    """Whether the call was one that gives a result."""
    arguments = draw.arguments(name)
    arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
    copies = tuple(array.copy() for array in arrays)
    want = outcome(getattr(ref, name), **arguments)
    for _ in range(2):
        got = outcome(getattr(ann, name), **arguments)
        assert_agrees(name, got, want)
    assert_same(tuple(arrays), copies)
    if "needs a code outside" in str(want):  # tests/kernels/test_masks.py checks the threshold
        assert {"add_offset", "valid_range"} & arguments.keys() and "limits" not in arguments
        return False
    if refusal := expected_refusal(name, arguments):
        assert isinstance(got, TypeError if refusal == "axis" else ValueError)
        assert refusal in str(got)
        return False
    assert not isinstance(got, Exception)
    results = got if isinstance(got, tuple) else (got,)
    assert not any(np.shares_memory(result, array) for result in results for array in arrays)
    if name not in ("minmax", "affine_params"):
        data, x = results[0], arrays[0]
        out = draw.held(np.zeros_like(data))
        if (x.itemsize, x.shape) == (data.itemsize, data.shape) and x.ndim and draw.chance(0.7):
            out = x.view(data.dtype)[:: draw.pick([1, -1])]
        assert_agrees(name, getattr(ann, name)(**arguments, out=out), want)
    return True


@pytest.mark.parametrize("name", FUNCTIONS)
def test_junk_is_refused_briefly_or_means_the_same_on_both_backends(name):
    for seed in range(SEEDS):
        print("seed", seed)
        draw = Draw([seed, 1, *name.encode()])
        arguments = draw.arguments(name)
        outcome(getattr(ann, name), **arguments)  # so that a like call is remembered
        arguments[draw.pick(arguments)] = draw.pick(JUNK)
        got = outcome(getattr(ann, name), **arguments)
        assert_agrees(name, got, outcome(getattr(ref, name), **arguments))
        assert not isinstance(got, Exception) or len(str(got)) < 400


def draw_tensor(draw, dtype):
    if dtype in FLOATS:
        return ann.TensorInfo(draw.shape, dtype)
    options = draw.affine(dtype)
    options["offset"] = options.pop("zero_point")
    if draw.chance(0.1):
        options[draw.pick(options)] = draw.pick([None, -1, 2.5, "x", np.ones((2, 2))])
    return ann.TensorInfo(draw.shape, dtype, **options)


def draw_layer(draw, name):
    """The factory's arguments and options, and arrays for the inputs."""
    floats, codes, either = (
        draw.pick(FLOATS),
        draw.pick(CODES),
        [draw.pick(draw.pick([FLOATS, CODES])) for _ in range(2)],
    )
    if name.endswith("minmax"):
        codes, axis = draw.pick(INTEGER_CODES), draw.axis()
        ranges = ann.TensorInfo((2,) if axis is None else (draw.shape[axis], 2), "float32")
        reals, stored = ann.TensorInfo(draw.shape, floats), ann.TensorInfo(draw.shape, codes)
        if name == "quantize_minmax":
            return [reals, stored, ranges], {"batch_axis": axis}, [draw.values([floats])]
        bounds = draw.held(np.sort(f32(draw.rng.normal(size=ranges.shape))))
        return [stored, ranges, reals], {"batch_axis": axis}, [draw.codes(codes), bounds]
    source, result = {"quantize": (either[0], codes), "dequantize": (codes, floats)}.get(
        name, either
    )
    options = {
        "quantize": {"rounding": draw.pick(ROUNDINGS)},
        "softmax": {"axis": draw.axis()},
    }.get(name, {})
    operation = [ann.UnaryOperation(name)] if name in UNARY else []
    x = draw.values([source]) if source in FLOATS else draw.codes(source)
    return [*operation, draw_tensor(draw, source), draw_tensor(draw, result)], options, [x]


@pytest.mark.parametrize(
    "name", ["quantize", "dequantize", "quantize_minmax", "dequantize_minmax", "softmax", *UNARY]
)
def test_workloads(name, monkeypatch, selected_isas):
    ran = 0
    for seed in range(SEEDS):
        print("seed", seed)
        draw = Draw([seed, 0, *name.encode()])
        with configure(draw, monkeypatch, selected_isas):
            ran += check_workload(name, draw)
    assert ran > SEEDS / 4


def check_workload(name, draw):
    """Whether the workload was one that gives a result."""
    kind = "elementwise_unary" if name in UNARY else name
    arguments, options, inputs = draw_layer(draw, name)
    for spoilable in (arguments, inputs):
        if draw.chance(0.08):
            spoilable[draw.rng.integers(len(spoilable))] = draw.pick(JUNK)
    support = getattr(ann.WorkloadFactory(), f"is_{kind}_supported")(*arguments, **options)
    fast, plain = (
        outcome(getattr(ann.WorkloadFactory(b), f"create_{kind}"), *arguments, **options)
        for b in ("CpuAcc", "CpuRef")
    )
    if not support:
        assert type(fast) is type(plain) is ann.UnsupportedError
        assert str(fast) == support.reason
        assert len(support.reason) < 400
        return False
    want = outcome(plain, *inputs)
    for _ in range(2):
        assert_agrees(name, outcome(fast, *inputs), want)
    if isinstance(want, Exception):
        return False
    outputs = [np.zeros(info.shape, info.dtype) for info in fast.outputs]
    fast.bind(
        [
            np.asarray(x, float if type(x) is int else None).astype(info.dtype, "C")
            for x, info in zip(inputs, fast.inputs, strict=True)
        ],
        outputs,
    )
    fast.execute()
    assert_agrees(name, tuple(outputs) if outputs[1:] else outputs[0], want)
    return True
