"""Calibrate a range for each column over several batches of embeddings, then encode new ones."""

import numpy as np

import armnn_py as ann

rng = np.random.default_rng(0)
spread = rng.uniform(0.2, 2, 384).astype(np.float32)


def next_batch() -> np.ndarray:
    """Stands in for a model's output."""
    return rng.standard_normal((1000, 384), np.float32) * spread


seen = np.stack([ann.minmax(next_batch(), batch_axis=1)[0] for _ in range(8)])
ranges = ann.minmax(seen, batch_axis=1).reshape(384, 2)  # store these beside the codes

embeddings = next_batch()
codes, _ = ann.quantize_minmax(embeddings, ranges, batch_axis=1)  # values outside saturate
restored = ann.dequantize_minmax(codes, ranges, batch_axis=1)

lengths = np.linalg.norm(embeddings, axis=1) * np.linalg.norm(restored, axis=1)
cosine = (embeddings * restored).sum(axis=1) / lengths
saturated = (embeddings < ranges[:, 0]) | (embeddings > ranges[:, 1])
print(f"{embeddings.nbytes:,} bytes to {codes.nbytes:,}, mean cosine {cosine.mean():.5f}")
print(f"{saturated.mean():.3%} of values lay outside the calibrated ranges")
