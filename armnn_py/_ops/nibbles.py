"""4-bit codes, two to a byte, as ONNX and PyTorch store them."""

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import as_codes
from .._inputs.options import TypeLike, as_axis, as_shape, as_type
from .._model.messages import shown
from .._model.reshape import reshape_data
from .._model.types import BYTES, NIBBLES, TYPES, Array
from .._run import nibbles

_INTEGERS = TYPES["int4"], TYPES["uint4"]
_WORDS_HINT = (
    "view it as uint8 only if its nibbles are consecutive codes along the last axis; "
    "GPTQ packs along the first axis, and AWQ interleaves them"
)


def pack_nibbles(codes: ArrayLike, axis: int | None = None) -> Array:
    """4-bit codes as uint8 in C order, two to a byte, low nibble first.

    The codes are int4, uint4 or float4; or int8 from -8 to 7, or uint8 up to 15. Each line along
    `axis` is packed on its own, and padded with 0 to whole bytes. With no `axis`, the whole array
    is one line, and the result is flat.

    >>> ann.pack_nibbles(ann.quantize([1, -1, 2], 1, dtype="int4"))
    array([241,   2], dtype=uint8)
    >>> ann.pack_nibbles(np.uint8([[1, 2, 3], [4, 5, 6]]), axis=1).tobytes().hex(" ")
    '21 03 54 06'
    """
    data = codes if type(codes) is np.ndarray else as_codes(codes, "codes", candidates=_INTEGERS)
    NIBBLES.require(data.dtype, "codes", "quantize with dtype='int4' or 'uint4'")
    along = None if axis is None else as_axis(axis, data.ndim)
    if isinstance(data, np.ndarray):
        return nibbles.pack(data, along)
    return cast(Array, nibbles.pack_lazily(data, along))


def unpack_nibbles(
    packed: ArrayLike, dtype: TypeLike, shape: int | tuple[int, ...], axis: int | None = None
) -> Array:
    """The codes of type `dtype` and shape `shape` that `pack_nibbles` packed along `axis`.

    `packed` has the shape that `pack_nibbles` gives, or is flat, or is ``bytes``.

    >>> ann.unpack_nibbles([241, 2], "int4", 3).tolist()
    [1, -1, 2]
    >>> ann.unpack_nibbles(b"\\x97", "float4_e2m1fn", 2).tolist()
    [6.0, -0.5]
    """
    element = as_type(dtype, NIBBLES)
    shape = as_shape(shape)
    along = None if axis is None else as_axis(axis, len(shape))
    held = memoryview(packed) if isinstance(packed, bytes) else packed
    data = held if type(held) is np.ndarray else as_codes(held, "packed", candidates=BYTES.members)
    BYTES.require(data.dtype, "packed", _WORDS_HINT)
    needed = nibbles.packed_shape(shape, along)
    size = math.prod(needed)
    if data.size != size:
        may_be_padded = along is None and len(shape) > 1 and data.size > size
        raise ValueError(
            f"packed has {data.size} bytes, but shape {shown(shape)} needs {shown(size)}"
            + (
                "; if each line is padded, pass the axis that they run along"
                if may_be_padded
                else ""
            )
        )
    if along is not None:
        if data.ndim > 1 and data.shape != needed:
            raise ValueError(
                f"packed has shape {data.shape}, but shape {shown(shape)} along axis {along} "
                f"needs {shown(needed)}; reshape it"
            )
        data = reshape_data(data, needed)
    if isinstance(data, np.ndarray):
        return nibbles.unpack(data, element.dtype, shape, along)
    return cast(Array, nibbles.unpack_lazily(data, element.dtype, shape, along))
