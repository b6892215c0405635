"""Against LiteRT's reference kernels, and how far its default ones stray from them."""

import runpy

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    ROOT,
    assert_same,
    every_value,
    f32,
    near_ties,
    random_scales,
    random_zero_points,
)

litert = pytest.importorskip("ai_edge_litert.interpreter")
one_operator = runpy.run_path(ROOT / "examples/litert_model.py")["one_operator"]
REFERENCE, DEFAULT = litert.OpResolverType.BUILTIN_REF, litert.OpResolverType.AUTO


def run(operator, x, source, result, kernels):
    """`source` and `result` are a TensorInfo's arguments after the shape."""
    infos = (ann.TensorInfo(x.shape, *each) for each in (source, result))
    interpreter = one_operator(operator, *infos, kernels=kernels)
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    return interpreter.get_tensor(1)


def parameters(rng, dtype):
    for scale in (0.25, *random_scales(rng, 8).tolist()):
        yield scale, 0 if dtype == "int16" else int(random_zero_points(rng, (), dtype))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_the_reference_kernels_round_half_away(rng, dtype, isa):
    for scale, zero_point in parameters(rng, dtype):
        x, info = near_ties(scale).ravel(), (dtype, scale, zero_point)
        want = run("QUANTIZE", x, ["float32"], info, REFERENCE)
        assert_same(ann.quantize(x, scale, zero_point, dtype, rounding="half_away"), want)
        codes = every_value(dtype)
        want = run("DEQUANTIZE", codes, info, ["float32"], REFERENCE)
        assert_same(ann.dequantize(codes, scale, zero_point), want)


@pytest.mark.parametrize("rounding", ["half_even", "half_away"])
def test_the_default_kernels_differ_by_one_code_and_only_near_ties(rng, rounding):
    differences = []
    for scale, zero_point in parameters(rng, "int8"):
        clear = f32((np.arange(-300, 300) + rng.uniform(-0.49, 0.49, 600)) * scale)
        x = np.append(clear, near_ties(scale))
        theirs = run("QUANTIZE", x, ["float32"], ("int8", scale, zero_point), DEFAULT)
        ours = ann.quantize(x, scale, zero_point, "int8", rounding=rounding)
        assert_same(ours[:600], theirs[:600])
        differences.append(np.abs(f32(ours) - theirs).max())
    assert max(differences) == 1


def test_the_default_requantize_rounds_ties_up():
    codes = np.resize(np.int8([-3, -1, 1, 3]), 64)
    theirs = run("QUANTIZE", codes, ("int8", 1.0), ("int8", 2.0), DEFAULT)
    assert_same(theirs, np.resize(np.int8([-1, 0, 1, 2]), 64))
    ours = ann.requantize(codes, 1, 0, 2, rounding="half_away")
    assert_same(ours, np.resize(np.int8([-2, -1, 1, 2]), 64))
