"""Both backends against the real Arm NN: Debian's python3-pyarmnn, on its CpuRef backend."""

import itertools
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, code_range, every_value, f32, near_ties, ulp_errors

SYSTEM_PYTHON = "/usr/bin/python3"
FLOATS = [ann.DataType.Float32, ann.DataType.Float16]
CODES = [ann.DataType[name] for name in ("QAsymmU8", "QAsymmS8", "QSymmS8", "QSymmS16")]
ULP_BOUNDS = {"Abs": 0, "Neg": 0, "Exp": 1, "Rsqrt": 2, "Sqrt": 0.5}


def tensor(rng, kind, count, scale=None):
    if kind in FLOATS:
        return ann.TensorInfo(count, kind)
    low, high = code_range(kind.dtype)
    offset = 0 if kind.name.startswith("QSymm") else int(rng.integers(low, high))
    return ann.TensorInfo(count, kind, float(f32(scale or rng.uniform(0.01, 0.2))), offset)


def generate(rng):
    """(layer, input info, output info, input). No result is NaN, on which Arm NN aborts."""
    for source, result, scale in itertools.product(FLOATS + CODES, CODES, [0.25, None, None]):
        scale = scale or rng.uniform(0.01, 0.2)
        x = (
            near_ties(f32(scale)).ravel().astype(source.dtype)
            if source in FLOATS
            else every_value(source.dtype.name)
        )
        yield (
            "Quantize",
            tensor(rng, source, x.size, scale / 2),
            tensor(rng, result, x.size, scale),
            x,
        )
    for source, result in itertools.product(CODES, FLOATS):
        x = every_value(source.dtype.name)
        yield "Dequantize", tensor(rng, source, x.size), tensor(rng, result, x.size), x
    # That build has no unary layer for QSymmS8.
    for layer, kind in itertools.product(ULP_BOUNDS, FLOATS + CODES[:2] + CODES[3:]):
        source = tensor(rng, kind, 5000, 3e-4 if kind.dtype.itemsize == 2 else 0.03)
        x = f32(rng.uniform(0.1 if layer in ("Rsqrt", "Sqrt") else -9, 9, 5000))
        x = (
            x.astype(kind.dtype)
            if kind in FLOATS
            else ann.quantize(x, source.scale, source.offset, kind.dtype)
        )
        yield layer, source, tensor(rng, kind, 5000), x
    shape = 9, 21, 40
    for kind in FLOATS[:1] + CODES[:2] + CODES[3:]:
        x = rng.integers(0, 30, shape).astype(kind.dtype)
        yield "ArgMax", tensor(rng, kind, shape), ann.TensorInfo((9, 40), "int32"), x
    for layer in ("Softmax", "LogSoftmax"):
        reals = ann.TensorInfo(shape, "float32")
        yield layer, reals, reals, f32(rng.normal(0, 5, shape))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    probe = [SYSTEM_PYTHON, "-Ic", "import pyarmnn"]
    if not shutil.which(SYSTEM_PYTHON) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs the Debian packages python3-pyarmnn and libarmnn-cpuref-backend22")
    generated = list(generate(np.random.default_rng(3)))
    plain = [
        (
            layer,
            *((i.data_type.name, i.shape, i.scale or 0.0, i.offset) for i in infos),
            (x.dtype.str, x.tobytes()),
        )
        for layer, *infos, x in generated
    ]
    results = tmp_path_factory.mktemp("armnn") / "results"
    script = Path(__file__).with_name("run_armnn.py")
    subprocess.run([SYSTEM_PYTHON, "-I", script, results], input=pickle.dumps(plain), check=True)
    outputs = pickle.loads(results.read_bytes())
    return [
        (*case, np.frombuffer(output, case[2].dtype).reshape(case[2].shape))
        for case, output in zip(generated, outputs, strict=True)
    ]


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
def test_against_arm_nn(cases, backend, isa):
    factory = ann.WorkloadFactory(backend)
    for layer, source, result, x, want in cases:
        print(layer, source, result)
        if layer == "Quantize":
            assert_same(factory.create_quantize(source, result, rounding="half_away")(x), want)
        elif layer == "ArgMax":
            assert_same(factory.create_argmax(source, result, axis=1)(x), want)
        elif layer.endswith("Softmax"):
            is_log = layer == "LogSoftmax"
            create = factory.create_log_softmax if is_log else factory.create_softmax
            got = create(source, result, axis=1, beta=0.75)(x)
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5 * is_log)
        elif layer == "Dequantize":
            got = factory.create_dequantize(source, result)(x)
            if want.dtype == np.float32:
                assert_same(got, want)
            assert ulp_errors(got, want.astype(float)).max() <= 1
        else:
            got = factory.create_elementwise_unary(ann.UnaryOperation[layer], source, result)(x)
            if result.data_type in FLOATS:
                assert ulp_errors(got, want.astype(float)).max() <= ULP_BOUNDS[layer]
            else:
                assert np.abs(got.astype(int) - want).max() <= 1
