"""A search for slow paths: time random calls on one thread, and list the worst."""

import time
from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from .random_calls import random_call
from .timing import OURS, Call, check_agreement, using

LISTED = 25
FAR_OFF = 3  # times the median of a call's family


class Timing(NamedTuple):
    seed: int
    family: str
    details: str
    is_dense: bool
    nanoseconds_a_byte: float  # of the arrays that it reads and writes
    speedup: float


def _seconds(call: Call, repeats: int) -> float:
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return best


def measure(seed: int) -> Timing:
    call = random_call(seed)
    check_agreement(f"seed {seed}, {call.family}, {call.details}", call.contest)
    ours, theirs = call.contest.calls[OURS], call.contest.calls["NumPy"]
    results = ours()
    arrays = *ours.args, *(results if isinstance(results, tuple) else [results])
    moved = sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))
    seconds, numpy_seconds = _seconds(ours, 5), _seconds(theirs, 2)
    if numpy_seconds < 1.5 * seconds:  # close enough for noise to matter
        seconds, numpy_seconds = _seconds(ours, 20), _seconds(theirs, 20)
    return Timing(
        seed,
        call.family,
        call.details,
        call.is_dense,
        seconds * 1e9 / moved,
        numpy_seconds / seconds,
    )


def _table(title: str, timings: list[Timing], usual: dict[str, float]) -> str:
    lines = [
        f"{title}: {len(timings)}.\n",
        "| Seed | Call | Nanoseconds a byte | Times its family's median | Speed-up |",
        "|--:|---|--:|--:|--:|",
    ]
    for each in timings[:LISTED]:
        pace = each.nanoseconds_a_byte
        figures = f"{pace:.3f} | {pace / usual[each.family]:.1f} | {each.speedup:.2f}"
        lines.append(f"| {each.seed} | {each.family}, {each.details} | {figures} |")
    return "\n".join(lines if timings else lines[:1])


def report(count: int, show_progress: Callable[[int, int, str], None]) -> tuple[str, str]:
    """A summary, and tables of the worst calls."""
    timings = []
    with using(threads=1):
        for seed in range(count):
            timings.append(measure(seed))
            show_progress(seed + 1, count, timings[-1].family)

    paces = defaultdict(list)
    for each in timings:
        paces[each.family].append(each.nanoseconds_a_byte)
    usual = {family: median(own) for family, own in paces.items()}

    def times_usual(timing: Timing) -> float:
        return timing.nanoseconds_a_byte / usual[timing.family]

    losses = sorted((each for each in timings if each.speedup < 1), key=lambda each: each.speedup)
    far_off = [each for each in timings if each.is_dense and times_usual(each) > FAR_OFF]
    far_off.sort(key=times_usual, reverse=True)
    speedups = [each.speedup for each in timings]
    summary = (
        f"Over {count:,} random calls, the median speed-up over NumPy is {median(speedups):.2f} "
        f"and the geometric mean {geometric_mean(speedups):.2f}. {len(losses)} calls lose, and the "
        f"lowest speed-up is {min(speedups):.2f}. {len(far_off)} dense calls take over {FAR_OFF} "
        "times as long for each byte as is usual for their operation and types."
    )
    tables = [
        _table("Slower than NumPy", losses, usual),
        _table(f"Dense, and over {FAR_OFF} times their family's median", far_off, usual),
    ]
    return summary, "\n\n".join(tables)
