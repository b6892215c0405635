"""Timing of workloads."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .._native.settings import get_isa


class Event(NamedTuple):
    """One execution of a workload. `isa` is None on CpuRef.

    >>> info = ann.TensorInfo((8,), "float32")
    >>> with ann.profile() as profile:
    ...     _ = ann.WorkloadFactory().create_softmax(info, info)(np.zeros(8, np.float32))
    >>> profile.events[0]
    Event(name='Softmax', backend='CpuAcc', isa='...', elements=8, seconds=...)
    """

    name: str
    backend: str
    isa: str | None
    elements: int
    seconds: float


class Profile:
    """The `events` that `profile` recorded, in the order they ended. It prints as a table.

    >>> with ann.profile() as profile:
    ...     pass
    >>> print(profile)
    workload  backend  ISA  elements  runs  total us  mean us
    """

    def __init__(self) -> None:
        self.events: list[Event] = []

    def __repr__(self) -> str:
        return f"<Profile of {len(self.events)} events>"

    def __str__(self) -> str:
        times: dict[tuple[str, ...], list[float]] = {}
        for name, backend, isa, elements, seconds in self.events:
            times.setdefault((name, backend, isa or "-", str(elements)), []).append(seconds * 1e6)
        rows = [("workload", "backend", "ISA", "elements", "runs", "total us", "mean us")] + [
            (*key, str(len(each)), f"{sum(each):.1f}", f"{sum(each) / len(each):.1f}")
            for key, each in times.items()
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(map("{:{}{}}".format, row, "<<<>>>>", widths, strict=True)) for row in rows
        )


# Never rebound, so that a workload can test it with one global load.
open_profiles: list[Profile] = []


@contextmanager
def profile() -> Iterator[Profile]:
    """Record every execution of a workload, in any thread, until the block ends.

    >>> info = ann.TensorInfo((8,), "float32")
    >>> workload = ann.WorkloadFactory().create_softmax(info, info)
    >>> with ann.profile() as profile:
    ...     _ = workload(np.zeros(8, np.float32))
    >>> [event.name for event in profile.events]
    ['Softmax']
    """
    recording = Profile()
    open_profiles.append(recording)
    try:
        yield recording
    finally:
        open_profiles.remove(recording)


def record[T](name: str, backend: str, elements: int, run: Callable[[], T]) -> T:
    isa = get_isa() if backend == "CpuAcc" else None
    recordings = tuple(open_profiles)
    start = time.perf_counter()
    result = run()
    event = Event(name, backend, isa, elements, time.perf_counter() - start)
    for recording in recordings:
        recording.events.append(event)
    return result
