"""Quantize a real model with examples/quantize_gguf.py and with llama-quantize, and compare.

It fails unless every tensor has the same type and bytes, and llama.cpp answers a question from our
file. It needs the `examples` extra, 270 MB from huggingface.co, and llama.cpp in the folder that
tests/ggml.py names.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (safetensors needs it for bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

import armnn_py as ann

ROOT = Path(__file__).parent.parent
PROGRAMS = ROOT / ".cache/llama.cpp/bin"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is"


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    numbers = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def write_floats(folder: Path, path: Path) -> None:
    """The checkpoint as a GGUF file, with its matrices in BF16."""
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for old_name, values in load_file(folder / "model.safetensors").items():
        name = names.get_name(old_name, [".weight"])
        if "attn_q" in name or "attn_k" in name:
            # llama.cpp rotates neighbouring rows; the checkpoint pairs the halves of a head.
            halves = values.reshape(-1, 2, head // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        if values.ndim == 1:
            writer.add_tensor(name, values.astype(np.float32))
        else:
            writer.add_tensor(name, values.view(np.uint8), raw_dtype=gguf.GGMLQuantizationType.BF16)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*command: object) -> tuple[str, float]:
    """What it prints, and its seconds."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.strip(), time.perf_counter() - start


def tensors_in(path: Path) -> dict[str, tuple[int, list[int], bytes]]:
    return {
        tensor.name: (tensor.tensor_type, tensor.shape.tolist(), tensor.data.tobytes())
        for tensor in gguf.GGUFReader(path).tensors
    }


def check(floats: Path, gguf_type: str) -> None:
    ours, theirs = floats.with_name("ours.gguf"), floats.with_name("theirs.gguf")
    threads = ann.get_num_threads()
    report, our_seconds = run(
        sys.executable, ROOT / "examples/quantize_gguf.py", floats, ours, gguf_type
    )
    # Its --pure fails on rows that are no multiple of 256. This way it picks its own stand-in.
    one_type = "--tensor-type", f"weight={gguf_type}"
    _, their_seconds = run(
        PROGRAMS / "llama-quantize", *one_type, floats, theirs, gguf_type, threads
    )
    got, wanted = tensors_in(ours), tensors_in(theirs)
    differing = [name for name in got.keys() | wanted.keys() if got.get(name) != wanted.get(name)]
    if differing:
        sys.exit(f"{gguf_type}: {len(differing)} tensors differ, such as {differing[0]}")
    options = "-n", 12, "--temp", 0, "-no-cnv", "-c", 64, "-t", 1
    text, _ = run(PROGRAMS / "llama-completion", "-m", ours, "-p", PROMPT, *options)
    print(f"{gguf_type}: all {len(got)} tensors equal llama-quantize's\n{report}")
    print(f"{our_seconds:.1f} s in all, against {their_seconds:.1f} s, on {threads} threads")
    print(f"llama.cpp: {text!r}")
    if "Paris" not in text:
        sys.exit("that is not the answer")


def main() -> None:
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    with tempfile.TemporaryDirectory() as work:
        floats = Path(work, "floats.gguf")
        write_floats(folder, floats)
        check(floats, "Q4_K")


if __name__ == "__main__":
    main()
