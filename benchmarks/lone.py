"""A call after a pause, as when a camera delivers a frame: every thread against one."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import armnn_py as ann

from .grid import normal, random_codes
from .timing import OURS, Call, Cell, Contest, using

PAUSE = 0.01  # seconds; long enough for the workers to sleep and the caches to cool
SHORT_MICROSECONDS, LONG_MICROSECONDS = 20, 600

JOBS: dict[str, Callable[[int], Call]] = {
    "quantize": lambda n: partial(ann.quantize, normal(n), 0.03, 0, "int8"),
    "exp": lambda n: partial(ann.exp, normal(n)),
    "softmax": lambda n: partial(ann.softmax, normal(n // 256, 256)),
    "dynamic uint8": lambda n: partial(ann.quantize_dynamic, normal(n), "uint8"),
    "frame to planes": lambda n: partial(
        ann.normalize, random_codes(n // 768, 256, 3), (124, 116, 104), 58, channels_first=True
    ),
}


def _on_one_thread(call: Call) -> object:
    with using(threads=1):
        return call()


def _microseconds(call: Call, threads: int) -> float:
    """After a pause. The number of threads is set before it."""
    with using(threads=threads):
        time.sleep(PAUSE)
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1e6


def _median_times(call: Call, rounds: int) -> dict[str, float]:
    """The best of lone calls would be a lucky wake-up, so this takes the median."""
    threads = {OURS: ann.get_num_threads(), "one thread": 1}
    times = [[_microseconds(call, each) for each in threads.values()] for _ in range(6 * rounds)]
    return dict(zip(threads, map(median, zip(*times, strict=True)), strict=True))


def contest(job: str, elements: int) -> Contest:
    call = JOBS[job](elements)
    calls = {OURS: call, "one thread": partial(_on_one_thread, call)}
    return Contest(calls, time=partial(_median_times, call))


def _elements_for(job: str, isa: str, microseconds: float) -> int:
    """About as many as one thread takes that long over, in whole rows."""
    sample = 768 << 9
    call = JOBS[job](sample)
    with using(isa):
        each = min(_microseconds(call, 1) for _ in range(4)) / sample
    return max(1, round(microseconds / each / 3072)) * 3072


def cells(sizes: list[int]) -> Iterator[Cell]:
    """The lesser ISAs stand in for a slow core. A call too short to share should lose nothing."""
    threads = ann.get_num_threads()
    if threads == 1:
        return
    slow = [isa for isa in ("sse2", "scalar") if isa in ann.available_isas()]
    kinds = [(isa, LONG_MICROSECONDS, 1.5) for isa in dict.fromkeys([ann.get_isa(), *slow])]
    for isa, microseconds, goal in [*kinds, (ann.get_isa(), SHORT_MICROSECONDS, 0.95)]:
        table = f"Lone calls of about {microseconds} µs, against one thread"
        for job in JOBS:
            prepare = partial(contest, job, _elements_for(job, isa, microseconds))
            yield Cell(table, job, prepare, isa, goal, threads, isa)
