import json
import re
import subprocess
import sys

import numpy as np
import pytest

import armnn_py as ann
from helpers import ROOT


def run(*arguments, returncode=0):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == returncode, done.stderr
    return done.stderr if returncode else done.stdout


def figure(pattern, text):
    return float(re.search(pattern.replace("#", r"([\d.]+)"), text)[1])


def test_quickstart():
    text = run("examples/quickstart.py")
    assert "identical to NumPy's: True" in text
    assert figure("error: # steps", text) <= 0.5001
    assert figure("error: # ULP", text) <= 1


def test_embeddings():
    # Steps of about 0.03 deviations add 4e-5 to the cosine distance.
    assert figure("cosine #", run("examples/embeddings.py")) > 0.9999


def test_litert_frame():
    pytest.importorskip("ai_edge_litert")
    assert figure("error # steps", run("examples/litert_frame.py")) <= 0.5


def test_compress_weights(rng, tmp_path):
    pytest.importorskip("tqdm")
    tensors = {
        "a": rng.standard_normal((50, 70), np.float32),
        "b": rng.normal(size=(9, 64)).astype("bfloat16"),
        "bias": np.ones(5, np.float32),
        "ids": np.ones((1, 5), np.int64),
    }
    pytest.importorskip("safetensors.numpy").save_file(tensors, tmp_path / "m.safetensors")
    text = run("examples/compress_weights.py", tmp_path / "m.safetensors")
    assert "2 matrices" in text
    assert text.count("True") == 2
    assert figure("int8.* #%", text) < 1 < figure("int4.* #%", text) < 12
    assert "cannot read" in run(
        "examples/compress_weights.py", tmp_path / "no.safetensors", returncode=1
    )


def write_gguf(gguf, path, tensors, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_custom_alignment(64)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_array("small numbers", [3, 1])
    writer.add_token_list(["a", b"\xff"])
    writer.add_string("general.file_type_note", "kept")
    for name, values in tensors.items():
        is_bytes = values.dtype == "bfloat16"
        raw_dtype = gguf.GGMLQuantizationType.BF16 if is_bytes else None
        writer.add_tensor(name, values.view(np.uint8) if is_bytes else values, raw_dtype=raw_dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_quantize_gguf(rng, tmp_path):
    gguf = pytest.importorskip("gguf")
    source, target = tmp_path / "floats.gguf", tmp_path / "small.gguf"
    cases = {
        "a.weight": ((3, 256), "bfloat16", "Q4_K"),
        "b.weight": ((2, 3, 96), "float16", "Q5_0"),
        "odd.weight": ((3, 5), "bfloat16", "BF16"),
        "a_norm.weight": ((2, 256), "float32", "F32"),
        "a.bias": ((256,), "float32", "F32"),
    }
    tensors = {name: rng.normal(size=case[0]).astype(case[1]) for name, case in cases.items()}
    write_gguf(gguf, source, tensors)
    run("examples/quantize_gguf.py", source, target, "q4_k")
    reader = gguf.GGUFReader(target)
    assert {t.name: t.tensor_type.name for t in reader.tensors} == {
        name: case[2] for name, case in cases.items()
    }
    for tensor in reader.tensors:
        values, name = tensors[tensor.name], tensor.tensor_type.name
        want = ann.quantize_gguf(values, name) if name[0] == "Q" else values
        assert (tensor.data.tobytes(), tuple(tensor.shape[::-1])) == (want.tobytes(), values.shape)
    assert reader.fields["tokenizer.ggml.tokens"].parts[-1].tobytes() == b"\xff"
    assert reader.fields["general.file_type_note"].contents() == "kept"
    assert reader.fields["small numbers"].contents() == [3, 1]
    assert reader.fields["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q4_K_M

    def error(*paths):
        return run("examples/quantize_gguf.py", *paths, "Q8_0", returncode=1)

    finished = target.read_bytes()
    tensors["b.weight"][1, 2, 3] = np.nan
    write_gguf(gguf, source, tensors)
    assert "in b.weight, x at index (1, 2, 3) is nan" in error(source, target)
    assert "already Q4_K" in error(target, source)
    assert "or the source" in error(source, source)
    assert target.read_bytes() == finished
    assert sorted(tmp_path.iterdir()) == [source, target]
    source.write_bytes(source.read_bytes()[:-200])
    assert "cut short" in error(source, target)
    write_gguf(gguf, source, tensors, split_max_tensors=3)
    assert "one shard" in error(tmp_path / "floats-00001-of-00002.gguf", target)


def test_the_benchmark_runs_with_numpy_alone(tmp_path):
    hidden = ["torch", "onnx", "onnxruntime", "ai_edge_litert", "cv2", "faiss"]
    hidden += ["ml_dtypes", "matplotlib", "tqdm", "gguf", "torchao"]
    hide = f"import sys, runpy; sys.modules.update(dict.fromkeys({hidden})); "
    suites = ["--suites", "calls", "workloads", "jobs", "weights"]
    text = run(
        "-c",
        hide + "runpy.run_module('benchmarks', run_name='__main__')",
        "--quick",
        *suites,
        "--output",
        tmp_path,
    )
    rows = json.loads((tmp_path / "results.json").read_text())["results"]
    assert {name for row in rows for name in row["microseconds"]} == {
        "armnn_py",
        "NumPy",
        "np.exp",
        "np.take",
    }
    assert "Geometric mean" in text
