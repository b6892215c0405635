"""Try all 2^32 float32 inputs of a function on every ISA, and print the worst errors.

Under emulation, take a stride; the inputs around each edge are always tried in full:

    tools/emulate.sh arm tools/sweep_math.py exp --stride 61
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np

import armnn_py as ann

TRUE_FUNCTIONS = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 3),
}
# Overflow, the change of method, the first subnormal result, the last one, and the specials.
EDGES = np.float32([88.72284, 86.5, -86.5, -87.33655, -103.97208, 0, -0.0, np.inf, -np.inf])
CHUNK = 1 << 16


def inputs(stride: int) -> Iterator[np.ndarray]:
    steps = np.arange(CHUNK, dtype=np.uint32)
    for edge in EDGES.view(np.uint32):
        yield (steps + edge - np.uint32(CHUNK // 2)).view(np.float32)
    for start in range(0, 1 << 32, CHUNK * stride):
        yield (steps * np.uint32(stride) + np.uint32(start)).view(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("function", choices=TRUE_FUNCTIONS)
    parser.add_argument("--stride", type=int, default=1)
    arguments = parser.parse_args()
    true_function, bound = TRUE_FUNCTIONS[arguments.function]
    ann.set_num_threads(1)
    np.seterr(all="ignore")

    worst = dict.fromkeys(ann.available_isas(), (0.0, np.float32(0)))
    for x in inputs(arguments.stride):
        exact = true_function(x.astype(np.float64))
        rounded = exact.astype(np.float32)
        binade = (exact.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
        ulps_in_one = 2.0**23 / np.maximum(binade, 2.0**-126)
        is_special = ~np.isfinite(rounded)
        for isa in worst:
            ann.set_isa(isa)
            got = getattr(ann, arguments.function)(x)
            errors = np.abs(got - exact) * ulps_in_one
            if is_special.any():
                agrees = (got == rounded) | (np.isnan(got) & np.isnan(rounded))
                errors = np.where(is_special, np.where(agrees, 0, np.inf), errors)
            at = errors.argmax()  # a NaN counts as the greatest
            if not errors[at] <= worst[isa][0]:
                worst[isa] = np.nan_to_num(errors[at], nan=np.inf), x[at]

    for isa, (error, x) in worst.items():
        print(f"{arguments.function} on {isa}: {error:.3f} ULP at {x!s} ({float(x).hex()})")
    sys.exit(any(error > bound for error, _ in worst.values()))


if __name__ == "__main__":
    main()
