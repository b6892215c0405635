"""Check the affine float32 loops that avoid dividing against true division: every significand of
the scale, at and around ties of both signs.

That covers the arguments in csrc/kernels/divide.h and corrected_quotient.h as the kernels apply
them. The scales take both signs, and exponents on both sides of each point where a kernel changes
method. Only ISAs with an FMA avoid dividing. Under emulation, take a stride:

    tools/emulate.sh arm tools/sweep_division.py --stride 127
"""

import argparse
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import ml_dtypes
import numpy as np

import armnn_py as ann

SCALES_AT_ONCE = 128
EXPONENTS = [0, -126, -100, -85, -84, -78, -77, -65, -64, -52, -51, 43, 44, 50, 51, 63, 64, 77, 110]
STEPS = np.arange(256, dtype=np.float32)


def _ties_of(dtype: type) -> np.ndarray:
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
    ladder = np.unique(values[np.isfinite(values)])
    return (ladder[1:] + ladder[:-1]) / 2


FLOAT8_TIES = {t.__name__: _ties_of(t) for t in (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)}
NEIGHBOURS = np.arange(-2, 3, dtype=np.int32)[:, None]


def around(ties: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A row for each scale."""
    x = ((ties * scale[..., None]).view(np.int32) + NEIGHBOURS).view(np.float32)
    x[np.isnan(x)] = 0  # beside a product that underflowed
    return x.reshape(len(scale), -1)


def cases(scale: np.ndarray) -> Iterator[tuple[str, Callable[[], np.ndarray], np.ndarray]]:
    """A name, a call and its right result, for a column of scales."""
    x = around(np.concatenate([STEPS + np.float32(0.5), -STEPS - np.float32(0.5)]), scale)
    columns = x.T.copy()
    quotient = (x / scale).astype(float)
    even = np.rint(quotient)
    away = np.trunc(quotient + np.copysign(0.5, quotient))
    for name, rounding, whole in (("bytes", "half_even", even), ("half_away", "half_away", away)):
        for zero_point in (0, 255):
            call = partial(ann.quantize, x, scale, zero_point, "uint8", rounding=rounding)
            yield name, call, np.clip(whole + zero_point, 0, 255)
    for zeros in (127, np.arange(len(scale))[None] + 64):
        call = partial(ann.quantize, columns, scale.T, zeros, "uint8")
        yield "a scale an element", call, np.clip(even.T + zeros, 0, 255)
    x = around(STEPS * 255 - np.float32(32600.5), scale)
    yield "16 bits", partial(ann.quantize, x, scale, 1, "int16"), np.rint(x / scale) + 1
    for dtype, ties in FLOAT8_TIES.items():
        x = around(ties, scale)
        yield dtype, partial(ann.quantize, x, scale, 0, dtype), (x / scale).astype(dtype)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--stride", type=int, default=1, help="an odd number, to sample")
    stride = parser.parse_args().stride
    ann.set_num_threads(1)
    isas = [isa for isa in ann.available_isas() if isa not in ("sse2", "scalar")]
    wrong: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    starts = range(0, 1 << 23, SCALES_AT_ONCE * stride)
    # Every sixteenth batch is tried again, with the next of the other exponents.
    batches = [*((start, 0) for start in starts), *zip(starts[::16], itertools.cycle(EXPONENTS))]
    for start, exponent in batches:
        significands = (np.arange(SCALES_AT_ONCE, dtype=np.int32) * stride + start) % (1 << 23)
        scale = (significands | (127 + exponent) << 23).view(np.float32)[:, None]
        scale[::2] *= -1
        for (name, call, want), isa in itertools.product(cases(scale), isas):
            ann.set_isa(isa)
            wrong[f"{isa}, {name}"] += np.count_nonzero(call() != want)
            tried[f"{isa}, {name}"] += want.size
    for case, count in tried.items():
        print(f"{case}: {wrong[case]} of {count:,} codes differ from true division's")
    sys.exit(any(wrong.values()))


if __name__ == "__main__":
    main()
