"""Packing and unpacking nibbles: in place in C, through dense pieces, or lazily.

An `axis` of None takes the whole array as one line, in C order.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from .._inputs.arrays import as_array
from .._model.axes import Box, box_shape, replaced
from .._model.reshape import reshape_data
from .._model.types import UINT8, Array, DType, Lazy, Shape
from .._native import nibbles
from .._native.memory import allocate
from .boxes import boxes

# Bytes. A piece of a transposed matrix must have enough rows to fill the cache lines that it reads.
PIECE = 1 << 20


def packed_shape(shape: Shape, axis: int | None) -> Shape:
    if axis is None:
        return ((math.prod(shape) + 1) // 2,)
    return replaced(shape, axis, (shape[axis] + 1) // 2)


def _dense(array: Array) -> Array:
    if array.flags.c_contiguous:
        return array
    copy = np.empty(array.shape, array.dtype)
    nibbles.gather(array, copy)
    return copy


def _flat_pieces(array: Array) -> Iterator[Array]:
    """The elements in C order, in pieces of even length but for the last."""
    if array.flags.c_contiguous:
        yield array.reshape(-1)
        return
    carried = np.empty(0, array.dtype)
    for box in boxes(array.shape, size=PIECE):
        piece = np.empty(carried.size + math.prod(box_shape(box)), array.dtype)
        piece[: carried.size] = carried
        nibbles.gather(array[box], piece[carried.size :])
        even = piece.size - piece.size % 2
        yield piece[:even]
        carried = piece[even:]
    yield carried


def _codes_box(packed_box: Box, axis: int) -> Box:
    cut = packed_box[axis]
    return replaced(packed_box, axis, slice(2 * cut.start, 2 * cut.stop))


def _pack_piece(codes: Array, axis: int, packed: Array) -> None:
    if nibbles.pack(codes, axis, packed) or codes.dtype.kind not in "iu":
        return
    low, high = (-8, 7) if codes.dtype.kind == "i" else (0, 15)
    stray = codes.min() if codes.min() < low else codes.max()
    raise ValueError(
        f"codes holds {stray}, but {codes.dtype} codes must run from {low} to {high} to fit in "
        "four bits; quantize with dtype='int4' or 'uint4', or with limits="
    )


def pack(codes: Array, axis: int | None) -> Array:
    packed = allocate(packed_shape(codes.shape, axis), UINT8.dtype)
    if axis is None:
        done = 0
        for piece in _flat_pieces(codes):
            _pack_piece(piece, 0, packed[done:])
            done += piece.size // 2
    elif codes.flags.c_contiguous:
        _pack_piece(codes, axis, packed)
    else:
        for box in boxes(packed.shape, size=PIECE // 2):
            _pack_piece(_dense(codes[_codes_box(box, axis)]), axis, packed[box])
    return packed


def unpack(packed: Array, dtype: DType, shape: Shape, axis: int | None) -> Array:
    """With an axis, `packed` must have its packed shape."""
    codes = allocate(shape, dtype)
    if axis is None:
        done = 0
        for piece in _flat_pieces(packed):
            nibbles.unpack(piece, 0, codes.reshape(-1)[done : done + 2 * piece.size])
            done += 2 * piece.size
    elif packed.flags.c_contiguous:
        nibbles.unpack(packed, axis, codes)
    else:
        for box in boxes(packed.shape, size=PIECE):
            part = codes[_codes_box(box, axis)]
            part[...] = unpack(_dense(packed[box]), dtype, part.shape, axis)
    return codes


def _pack_chunk(axis: int, codes: Array) -> Array:
    return pack(as_array(codes, "codes"), axis)


def pack_lazily(codes: Lazy, axis: int | None) -> Lazy:
    if axis is None:
        return pack_lazily(reshape_data(codes, (codes.size,)), 0)
    if any(length % 2 for length in codes.chunks[axis][:-1]):
        longest = max(codes.chunks[axis])
        codes = codes.rechunk({axis: longest + longest % 2})
    chunks = list(codes.chunks)
    chunks[axis] = tuple((length + 1) // 2 for length in chunks[axis])
    meta = np.empty((0,) * codes.ndim, UINT8.dtype)
    packed: Lazy = codes.map_blocks(partial(_pack_chunk, axis), chunks=tuple(chunks), meta=meta)
    return packed


def _unpack_chunk(dtype: DType, axis: int, packed: Array) -> Array:
    shape = replaced(packed.shape, axis, 2 * packed.shape[axis])
    return unpack(as_array(packed, "packed"), dtype, shape, axis)


def unpack_lazily(packed: Lazy, dtype: DType, shape: Shape, axis: int | None) -> Lazy:
    if axis is None:
        flat = reshape_data(packed, (packed.size,))
        return reshape_data(unpack_lazily(flat, dtype, (math.prod(shape),), 0), shape)
    chunks = list(packed.chunks)
    chunks[axis] = tuple(2 * length for length in chunks[axis])
    meta = np.empty((0,) * packed.ndim, dtype)
    padded = packed.map_blocks(partial(_unpack_chunk, dtype, axis), chunks=tuple(chunks), meta=meta)
    codes: Lazy = padded[tuple(map(slice, shape))]
    return codes
