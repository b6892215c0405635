"""Reshapes NumPy and Dask arrays. With query planning on, a Dask array has no `reshape`."""

import math
from functools import partial
from typing import cast

import numpy as np

from .types import Array, Data, Lazy, Shape


def _reshape_chunk(trailing_shape: Shape, chunk: Array) -> Array:
    return chunk.reshape(-1, *trailing_shape)


def _regroup_rows(array: Lazy, shape: Shape) -> Lazy:
    """Neither shape has an axis of length 0 or 1, and one of the two has a single axis."""
    input_row, output_row = math.prod(array.shape[1:]), math.prod(shape[1:])
    row_size = max(input_row, output_row)
    chunk_size = max(math.prod(map(max, array.chunks)) // row_size, 1) * row_size
    array = array.rechunk((chunk_size // input_row, *array.shape[1:]))
    lengths = tuple(length * input_row // output_row for length in array.chunks[0])
    result: Lazy = array.map_blocks(
        partial(_reshape_chunk, shape[1:]),
        chunks=(lengths, *((extent,) for extent in shape[1:])),
        drop_axis=list(range(1, array.ndim)) or None,
        new_axis=list(range(1, len(shape))) or None,
        meta=np.empty((0,) * len(shape), array.dtype),
    )
    return result


def reshape_data[A: Data](data: A, shape: Shape) -> A:
    """In C order. `shape` must have the same number of elements, and no -1."""
    return cast(
        A, data.reshape(shape) if isinstance(data, np.ndarray) else _reshape_lazily(data, shape)
    )


def _reshape_lazily(data: Lazy, shape: Shape) -> Lazy:
    if data.shape == shape:
        return data
    if not data.size:
        from dask.array import empty

        result: Lazy = empty(shape, dtype=data.dtype, chunks=-1)
        return result
    result = data[tuple(0 if extent == 1 else slice(None) for extent in data.shape)]
    squeezed_shape = tuple(extent for extent in shape if extent != 1)
    if result.shape != squeezed_shape and result.ndim > 1:
        result = _regroup_rows(result, (data.size,))
    if result.shape != squeezed_shape:
        result = _regroup_rows(result, squeezed_shape)
    result = result[tuple(None if extent == 1 else slice(None) for extent in shape)]
    return result
