"""Cutting an array into boxes that are small enough to copy."""

import itertools
import math
from collections.abc import Iterator, Sequence

from .._model.axes import Box
from .._model.operation import Side
from .._model.types import Shape

# Elements. A chunk, its result and its parameters together stay in a typical L2 cache.
CHUNK = 1 << 17


def _cuts(extent: int, step: int, blocks: Sequence[int]) -> Iterator[slice]:
    """Pieces that hold whole blocks, or lie within one."""
    whole = math.lcm(*blocks)
    start = 0
    while start < extent:
        if step >= extent:
            stop = extent
        elif step >= whole:
            stop = start + step - step % whole
        else:
            stop = min(start + step, *(start - start % b + b for b in blocks if b > 1))
        yield slice(start, min(stop, extent))
        start = stop


def boxes(
    shape: Shape, sides: Sequence[Side] = (), uncut: int | None = None, size: int | None = None
) -> Iterator[Box]:
    """Boxes of about `size` elements, or CHUNK, in C order, that keep the axis `uncut` whole."""
    if 0 in shape:  # or the cuts of the other axes would still be listed
        return iter(())
    room = size or CHUNK
    if uncut is not None:
        room //= shape[uncut]
    cuts = []
    for axis in reversed(range(len(shape))):
        step = shape[axis] if axis == uncut else max(room, 1)
        if axis != uncut:
            room //= shape[axis]
        blocks = [side.blocks[axis] or 1 for side in sides if side.blocks]
        cuts.append(_cuts(shape[axis], step, blocks))
    return itertools.product(*reversed(cuts))
