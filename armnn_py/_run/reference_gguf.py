"""GGUF's blocks in plain NumPy, for the reference backend: where each bit lies, and what it means.

A value is ``(code - zero) * scale + min``. In a block of 256, each sub-block multiplies the scale,
and the negated min, by small integers of its own.
"""

from typing import NamedTuple

import numpy as np

from .._model.faults import Fault
from .._model.gguf import GgufType
from .._model.operation import SOURCE
from .._model.types import Array
from . import reference_fits as fits

F32 = np.float32
# For each integer, and each of its bits from the lowest, that bit's position in the block.
type Bits = Array


def field(at: int, width: int, run: int, count: int) -> Bits:
    """A run of integers takes as many bytes, and the next runs take the next bits of those."""
    i = np.arange(count)[:, None]
    parts = 8 // width
    byte = at + i // (run * parts) * run + i % run
    return np.asarray(8 * byte + i // run % parts * width + np.arange(width))


def _two_fields(low: tuple[int, int, int], high: tuple[int, int, int], count: int) -> Bits:
    return np.hstack([field(*low, count), field(*high, count)])


def _six_bit_multipliers() -> Bits:
    """Eight of the scale and eight of the min, in bytes 4 to 15."""
    whole = field(4, 8, 1, 8).reshape(2, 4, 8)
    split = np.concatenate([field(12, 4, 4, 8).reshape(2, 4, 4), whole[..., 6:]], axis=-1)
    return np.stack([whole[..., :6], split], axis=1).reshape(16, 6)


class Layout(NamedTuple):
    codes: Bits
    zero: int = 0
    scale_at: int = 0
    min_at: int | None = None
    multipliers: Bits | None = None  # of the scale, and then of the min
    multiplier_zero: int = 0
    levels: tuple[int, ...] = ()


_IQ4 = -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113
_E2M1_DOUBLED = 0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12
LAYOUTS = {
    "Q8_0": Layout(field(2, 8, 1, 32), 128),
    "Q4_0": Layout(field(2, 4, 16, 32), 8),
    "Q4_1": Layout(field(4, 4, 16, 32), min_at=2),
    "Q5_0": Layout(_two_fields((6, 4, 16), (2, 1, 1), 32), 16),
    "Q5_1": Layout(_two_fields((8, 4, 16), (4, 1, 1), 32), min_at=2),
    "Q2_K": Layout(field(16, 2, 32, 256), 0, 80, 82, field(0, 4, 16, 32)),
    "Q3_K": Layout(
        _two_fields((32, 2, 32), (0, 1, 32), 256),
        4,
        108,
        None,
        _two_fields((96, 4, 8), (104, 2, 4), 16),
        32,
    ),
    "Q4_K": Layout(field(16, 4, 32, 256), 0, 0, 2, _six_bit_multipliers()),
    "Q5_K": Layout(_two_fields((48, 4, 32), (16, 1, 32), 256), 0, 0, 2, _six_bit_multipliers()),
    "Q6_K": Layout(
        _two_fields((0, 4, 64), (128, 2, 32), 256), 32, 208, None, field(192, 8, 1, 16), 128
    ),
    "IQ4_NL": Layout(field(2, 4, 16, 32), levels=_IQ4),
    "IQ4_XS": Layout(
        field(8, 4, 16, 256), 0, 0, None, _two_fields((4, 4, 1), (2, 2, 1), 8), 32, _IQ4
    ),
    "MXFP4": Layout(field(1, 4, 16, 32), levels=_E2M1_DOUBLED),
}


def read(blocks: Array, bits: Bits, zero: int) -> Array:
    """Integers less their zero. Those of 8 bits are in two's complement."""
    held = np.unpackbits(blocks, axis=1, bitorder="little")[:, bits]
    stored = np.packbits(held, axis=2, bitorder="little")[..., 0].astype(np.int32)
    return (stored ^ zero if zero == 128 else stored) - zero


def write(blocks: Array, bits: Bits, zero: int, integers: Array) -> None:
    stored = (
        (integers.astype(np.int32) + zero % 128).astype(np.uint8).reshape(len(blocks), len(bits), 1)
    )
    held = np.unpackbits(blocks, axis=1, bitorder="little")
    held[:, bits] = np.unpackbits(stored, axis=2, count=bits.shape[1], bitorder="little")
    blocks[...] = np.packbits(held, axis=1, bitorder="little")


def _half_at(blocks: Array, at: int) -> Array:
    return blocks[:, at : at + 2].copy().view("<f2").astype(F32)


def scales_and_mins(blocks: Array, gguf: GgufType) -> tuple[Array, Array]:
    """One of each for every value. With no min it is -0, which changes no sum."""
    layout = LAYOUTS[gguf.name]
    if gguf.name == "MXFP4":
        scale = np.ldexp(F32(1), blocks[:, :1].astype(np.int32) - 128)
    else:
        scale = _half_at(blocks, layout.scale_at)
    low = np.full_like(scale, -0.0) if layout.min_at is None else _half_at(blocks, layout.min_at)
    if layout.multipliers is not None:
        multipliers = read(blocks, layout.multipliers, layout.multiplier_zero).astype(F32)
        if layout.min_at is not None:
            multipliers, of_min = np.hsplit(multipliers, 2)
            low = -low * of_min
        scale = scale * multipliers
    return scale.repeat(gguf.values // scale.shape[1], 1), low.repeat(
        gguf.values // low.shape[1], 1
    )


def decode(data: Array, gguf: GgufType) -> Array:
    blocks = np.ascontiguousarray(data).reshape(-1, gguf.bytes)
    shape = (*data.shape[:-1], data.shape[-1] // gguf.bytes * gguf.values)
    if gguf.name == "BF16":
        return (blocks.view("<u2").astype(np.uint32) << 16).view(F32).reshape(shape)
    if gguf.floats:
        return blocks.view(f"<f{gguf.bytes}").astype(F32).reshape(shape)
    layout = LAYOUTS[gguf.name]
    codes = read(blocks, layout.codes, layout.zero)
    steps = np.array(layout.levels, F32)[codes] if layout.levels else codes.astype(F32)
    scale, low = scales_and_mins(blocks, gguf)
    return np.asarray(steps * scale + low).reshape(shape)


def _require_finite(x: Array, values: Array, halves: Array) -> None:
    """Blames the first NaN, or else the first greatest magnitude, of the first bad block."""
    is_good = np.isfinite(halves).all(axis=1) & (np.abs(values) < 2**32).all(axis=1)
    if not is_good.all():
        block = int(is_good.argmin())
        position = block * values.shape[1] + int(np.abs(values[block]).argmax())
        raise Fault(SOURCE, tuple(map(int, np.unravel_index(position, x.shape))))


def encode(x: Array, gguf: GgufType) -> Array:
    """`x` is float32."""
    layout = LAYOUTS[gguf.name]
    values = x.reshape(-1, gguf.values)
    blocks = np.zeros((len(values), gguf.bytes), np.uint8)
    fit = fits.FITS[gguf.name](values)
    halves = fit.factors.astype("<f2")
    _require_finite(x, values, halves)
    for at, half in zip((layout.scale_at, layout.min_at), halves.T, strict=False):
        assert at is not None
        blocks[:, at : at + 2] = half.copy().view(np.uint8).reshape(-1, 2)
    codes = fit.codes.reshape(values.shape)
    if layout.multipliers is not None and fit.multipliers is not None:
        write(blocks, layout.multipliers, layout.multiplier_zero, fit.multipliers)
        # The codes are found again for the scales as stored, unless one is 0.
        scale, low = scales_and_mins(blocks, gguf)
        highest = 2 ** layout.codes.shape[1] - 1 - layout.zero
        codes = np.where(
            scale == 0, codes, fits.nearest((values - low) / scale).clip(-layout.zero, highest)
        )
    write(blocks, layout.codes, layout.zero, codes)
    return blocks.reshape(*x.shape[:-1], x.shape[-1] // gguf.values * gguf.bytes)
