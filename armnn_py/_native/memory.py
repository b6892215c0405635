"""Memory for results. Page faults on a fresh, very large array cost as much as filling it."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import NamedTuple

import numpy as np

from .._armnn_kernels import ffi, lib
from .._model.types import Array, DType, Shape

# Below this, malloc reuses freed memory by itself.
LENT_FROM_BYTES = 32 << 20
LENT_UP_TO_BYTES = 256 << 20
_HUGE_PAGE = 2 << 20


class _Block(NamedTuple):
    pointer: object  # unmaps the memory when it is dropped
    size: int


# Two blocks serve a loop that makes each result before it drops the last. Blocks come back from
# finalisers, at any point in any thread, so only the deque's atomic operations touch it.
_spare_blocks: deque[_Block] = deque(maxlen=2)


def release_memory() -> None:
    """Give back the memory that is kept for very large results: two blocks of up to 256 MiB.

    >>> ann.release_memory()
    """
    _spare_blocks.clear()


def retry_after_release[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """On MemoryError, releases the spare blocks and calls `function` again.

    It must allocate all that it needs before it writes to an argument.
    """

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return function(*arguments, **options)
        except MemoryError:
            release_memory()
        return function(*arguments, **options)

    return call


def _keep(block: _Block) -> None:
    lib.ann_offer_block(*block)
    _spare_blocks.append(block)


def _map_block(size: int) -> _Block | None:
    pointer = lib.ann_map_block(size)
    if not pointer:
        return None
    unmap = lib.ann_unmap_block  # at exit, a block may outlive this module's globals
    return _Block(ffi.gc(pointer, lambda dropped: unmap(dropped, size)), size)


def _take_block(size: int) -> _Block | None:
    with suppress(IndexError):
        for _ in range(len(_spare_blocks)):
            block = _spare_blocks.popleft()
            if size <= block.size < 2 * size:
                return block
            _spare_blocks.append(block)
    return _map_block(-(-size // _HUGE_PAGE) * _HUGE_PAGE)


def lend_memory(size: int) -> Array | None:
    """Bytes that return to the spare blocks once nothing can reach them; None to use NumPy's."""
    block = _take_block(size) if LENT_FROM_BYTES <= size <= LENT_UP_TO_BYTES else None
    if block is None:
        return None
    lent = ffi.gc(block.pointer, lambda _: _keep(block))
    return np.frombuffer(ffi.buffer(lent, size), np.uint8)


@retry_after_release
def allocate(shape: Shape, dtype: DType, strides: Shape | None = None) -> Array:
    """An uninitialised array. Any `strides` must leave no gaps."""
    memory = lend_memory(math.prod(shape) * dtype.itemsize)
    return np.ndarray(shape, dtype, memory, strides=strides)
