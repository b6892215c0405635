"""Comparisons for the reference backend that see subnormals.

On 32-bit Arm, NumPy compares float32 with NEON, which takes a subnormal for 0. These go through
float64, which it compares exactly.
"""

import numpy as np

from .._model.types import Array


def is_less(a: Array | np.floating, b: Array | np.floating) -> Array:
    return np.asarray(np.asarray(a, np.float64) < np.asarray(b, np.float64))


def lesser(a: Array, b: Array | np.floating) -> Array:
    """NaN if either is."""
    return np.where(is_less(a, b) | np.isnan(a), a, b)


def greater(a: Array, b: Array | np.floating) -> Array:
    return np.where(is_less(b, a) | np.isnan(a), a, b)
