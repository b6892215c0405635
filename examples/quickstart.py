"""A batch through min/max quantize, dequantize and exp, beside the same steps in NumPy."""

import timeit
from collections.abc import Callable

import numpy as np

import armnn_py as ann

batch = np.random.default_rng(0).standard_normal((256, 1024), np.float32)
codes, ranges = ann.quantize_minmax(batch, batch_axis=0)  # one (min, max) for each row
restored = ann.dequantize_minmax(codes, ranges)
powers = ann.exp(restored)

low, high = ranges[..., 0], ranges[..., 1]
step = (high - low) / 255


def quantize_with_numpy() -> np.ndarray:
    low, high = batch.min(1, keepdims=True), batch.max(1, keepdims=True)
    return np.rint((batch - low) / ((high - low) / 255)).astype(np.uint8)


def microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=10, repeat=10)) / 10 * 1e6


exact = np.exp(restored.astype(np.float64))
is_identical = np.array_equal(codes, quantize_with_numpy()) and np.array_equal(
    restored, codes * step + low
)
print(f"{batch.shape} float32 on {ann.get_isa()}, up to {ann.get_num_threads()} threads")
print(f"codes and values identical to NumPy's: {is_identical}")
print(f"round trip error: {(np.abs(restored - batch) / step).max():.4f} steps")
print(f"exp error: {(np.abs(powers - exact) / np.spacing(powers)).max():.2f} ULP\n")

print(f"{'':12}{'armnn_py':>12}{'NumPy':>12}")
for name, ours, theirs in [
    ("quantize", lambda: ann.quantize_minmax(batch, batch_axis=0), quantize_with_numpy),
    ("dequantize", lambda: ann.dequantize_minmax(codes, ranges), lambda: codes * step + low),
    ("exp", lambda: ann.exp(restored), lambda: np.exp(restored)),
]:
    fast, slow = microseconds(ours), microseconds(theirs)
    print(f"{name:12}{fast:9.1f} us{slow:9.1f} us{slow / fast:7.1f}x")
