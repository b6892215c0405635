"""Quantize and restore every weight matrix of a checkpoint: int8 per row, and int4 in blocks.

Symmetric int4 never uses the code -8, so GGUF's Q4_0 and Q4_K have less error: see docs/weights.md.
Needs the `examples` extra. For instance:

    python examples/compress_weights.py sentence-transformers/all-MiniLM-L6-v2
"""

import argparse
import math
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (safetensors needs it for bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open
from tqdm import tqdm

import armnn_py as ann

BLOCK = 32
# The restored weights, and the bytes that storing them takes.
type RoundTrip = tuple[np.ndarray, int]


def rows_of_int8(weights: np.ndarray) -> RoundTrip:
    codes, scale, _ = ann.quantize_dynamic(weights, "int8", symmetric=True, axis=0)
    return ann.dequantize(codes, scale), codes.nbytes + scale.nbytes


def blocks_of_int4(weights: np.ndarray) -> RoundTrip:
    codes, scale, _ = ann.quantize_dynamic(
        weights, "int4", symmetric=True, axis=1, block_size=BLOCK
    )
    packed = ann.pack_nibbles(codes)
    codes = ann.unpack_nibbles(packed, "int4", weights.shape)
    return ann.dequantize(codes, scale, axis=1, block_size=BLOCK), packed.nbytes + scale.nbytes


def with_numpy(weights: np.ndarray, block: int, highest: int) -> np.ndarray:
    """The same arithmetic, without the packing."""
    rows, columns = weights.shape
    values = weights.astype(np.float32, copy=False)
    if columns % block:
        values = np.pad(values, [(0, 0), (0, -columns % block)])
    blocks = values.reshape(rows, -1, block)
    scale = np.maximum(np.abs(blocks).max(2, keepdims=True) / highest, np.finfo(np.float32).tiny)
    return (np.rint(blocks / scale).astype(np.int8) * scale).reshape(rows, -1)[:, :columns]


SCHEMES = {
    "int8 per row": (rows_of_int8, lambda weights: with_numpy(weights, weights.shape[1], 127)),
    f"int4 in blocks of {BLOCK}": (blocks_of_int4, lambda weights: with_numpy(weights, BLOCK, 7)),
}


def timed(function: Callable[[np.ndarray], Any], weights: np.ndarray) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(weights), time.perf_counter() - start


def find_files(model: str) -> list[Path]:
    path = Path(model)
    if path.is_file() or path.suffix == ".safetensors":
        return [path]
    if not path.is_dir():
        from huggingface_hub import snapshot_download

        path = Path(snapshot_download(model, allow_patterns="*.safetensors"))
    return sorted(path.glob("*.safetensors"))


def find_matrices(files: list[Path]) -> list[tuple[Any, str]]:
    matrices = []
    for checkpoint in (safe_open(file, "numpy") for file in files):
        for name in checkpoint.keys():  # noqa: SIM118 (it is not a dict)
            tensor = checkpoint.get_slice(name)
            shape = tensor.get_shape()
            if len(shape) == 2 and 0 not in shape and tensor.get_dtype() in ("F32", "F16", "BF16"):
                matrices.append((checkpoint, name))
    return matrices


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "model", help="a safetensors file or folder, or a Hugging Face model's name"
    )
    model = parser.parse_args().model
    try:
        matrices = find_matrices(find_files(model))
    except (OSError, ValueError, SafetensorError) as error:
        parser.exit(1, f"cannot read {model}: {error}\n")
    if not matrices:
        parser.exit(1, f"{model} has no float matrices in safetensors files\n")

    original = 0
    totals: dict[str, Counter[str]] = {name: Counter() for name in SCHEMES}
    for checkpoint, name in tqdm(matrices, unit="matrix"):
        weights = checkpoint.get_tensor(name)
        original += weights.nbytes
        for scheme, (ours, theirs) in SCHEMES.items():
            (restored, size), seconds = timed(ours, weights)
            expected, numpy_seconds = timed(theirs, weights)
            totals[scheme].update(
                size=size,
                seconds=seconds,
                numpy_seconds=numpy_seconds,
                differences=np.count_nonzero(restored != expected),
                noise=np.square(restored - weights, dtype=np.float64).sum(),
                signal=np.square(weights, dtype=np.float64).sum(),
            )

    print(
        f"{model}: {len(matrices)} matrices, {original / 1e6:.1f} MB, "
        f"on {ann.get_isa()} with up to {ann.get_num_threads()} threads"
    )
    print(f"{'':22}{'size':>9}{'RMS error':>11}{'armnn_py':>11}{'NumPy':>11}  same values")
    for scheme, total in totals.items():
        error = math.sqrt(total["noise"] / (total["signal"] or 1))
        print(
            f"{scheme:22}{total['size'] / 1e6:6.1f} MB{error:11.2%}{total['seconds'] * 1e3:8.1f} ms"
            f"{total['numpy_seconds'] * 1e3:8.1f} ms  {not total['differences']}"
        )


if __name__ == "__main__":
    main()
