"""C's nibble packing, on arrays in C order that hold one element a byte."""

import math

from .._armnn_kernels import ffi, lib
from .._model.types import INT8, Array


def _pairing(codes: Array, axis: int) -> tuple[tuple[int, int, int, bool]]:
    """An ``ann_nibbles``, as the array of one that cffi takes for a pointer."""
    shape = codes.shape
    outer = math.prod(shape[:axis])
    inner = math.prod(shape[axis + 1 :])
    return ((outer, shape[axis], inner, codes.dtype == INT8.dtype),)


def pack(codes: Array, axis: int, packed: Array) -> bool:
    """Whether every code fits in four bits, if they are int8 or uint8."""
    pairing = _pairing(codes, axis)
    return bool(lib.ann_pack_nibbles(pairing, ffi.from_buffer(codes), ffi.from_buffer(packed)))


def unpack(packed: Array, axis: int, codes: Array) -> None:
    lib.ann_unpack_nibbles(_pairing(codes, axis), ffi.from_buffer(packed), ffi.from_buffer(codes))


def gather(source: Array, dense: Array) -> None:
    """Copies from any layout, but not an empty one. It transposes far faster than NumPy does."""
    first = ffi.cast("void *", source.ctypes.data)
    lib.ann_gather_bytes(first, source.ndim, source.shape, source.strides, ffi.from_buffer(dense))
