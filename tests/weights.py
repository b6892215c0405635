"""Kinds of weights for the block formats. Exact arithmetic makes them the same on any machine."""

import numpy as np

ENCODED_TYPES = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K"]
DECODED_TYPES = [*ENCODED_TYPES, "IQ4_NL", "IQ4_XS", "MXFP4"]


def _bell(rng, shape):
    return (rng.integers(-(2**24), 2**24, (4, *shape)).sum(0) * 2.0**-30).astype(np.float32)


def _by_run(values, run):
    """The first of every `run` values, in place of them all."""
    return values[:, ::run].repeat(run, axis=1)


def _powers_of_two(rng, shape, low, high, run):
    return np.ldexp(1.0, _by_run(rng.integers(low, high, shape).astype(np.intc), run))


def _signs(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def _nearly_constant(rng, shape):
    """A few last places apart, where a search's quotients grow beyond 2^22."""
    level = _by_run(_bell(rng, shape), 32) * _powers_of_two(rng, shape, 0, 18, 256)
    steps = rng.integers(0, 1 + _powers_of_two(rng, shape, 0, 6, 256).astype(int))
    level = np.where(_by_run(rng.random(shape), 256) < 0.75, -np.abs(level), level)
    return (level.astype(np.float32).view(np.int32) + steps.astype(np.int32)).view(np.float32)


KINDS = {
    "bell-shaped": _bell,
    "heavy-tailed": lambda rng, shape: _bell(rng, shape) / (np.abs(_bell(rng, shape)) * 64 + 0.01),
    "positive": lambda rng, shape: np.abs(_bell(rng, shape)) + _by_run(rng.random(shape), 32) / 8,
    "negative": lambda rng, shape: -np.abs(_bell(rng, shape)) - _by_run(rng.random(shape), 32) / 8,
    "rectified": lambda rng, shape: np.where(
        rng.random(shape) < 0.5, np.abs(_bell(rng, shape)), 0 * _signs(rng, shape)
    ),
    "sparse": lambda rng, shape: _bell(rng, shape) * (rng.random(shape) < 0.04),
    "constant": lambda rng, shape: _by_run(_bell(rng, shape), 256),
    "constant in parts": lambda rng, shape: _by_run(_bell(rng, shape), 32),
    "nearly constant": _nearly_constant,
    "zero": lambda rng, shape: 0 * _signs(rng, shape),
    "tie-heavy": lambda rng, shape: rng.integers(-16, 17, shape) / 4,
    "ternary": lambda rng, shape: rng.integers(-1, 2, shape) * _by_run(_bell(rng, shape), 256),
    "uneven": lambda rng, shape: _bell(rng, shape) * _powers_of_two(rng, shape, -12, 12, 16),
    "tiny": lambda rng, shape: _bell(rng, shape) * _powers_of_two(rng, shape, -56, -8, 256),
    "large": lambda rng, shape: _bell(rng, shape) * 2**19,
}


def weights(kind, rows, length=256, seed=0):
    return KINDS[kind](np.random.default_rng(seed), (rows, length)).astype(np.float32)


def every_kind(rows_each):
    return np.concatenate([weights(kind, rows_each) for kind in KINDS])


# zlib.crc32 of ggml's bytes for every_kind(32), for where ggml itself cannot run.
GGML_CHECKSUMS = {
    "Q8_0": 0x8CD39146,
    "Q4_0": 0x8A3139A6,
    "Q4_1": 0xC9D008B9,
    "Q5_0": 0x26589A9A,
    "Q5_1": 0x3FD238A9,
    "Q2_K": 0x55608AB4,
    "Q3_K": 0x29F3D666,
    "Q4_K": 0x9D68A9A0,
    "Q5_K": 0x466CF2E7,
    "Q6_K": 0x6F029E42,
}
