"""Times several ways of doing one thing, in turn, after checking that they agree."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import armnn_py as ann

type Call = Callable[[], Any]
OURS = "armnn_py"
KI, MI = 1 << 10, 1 << 20


@dataclass
class Contest:
    """`calls` holds ours and the peers'. `read` gives a result that a call leaves elsewhere.

    `time` takes a number of rounds and gives each call's microseconds, in place of `best_times`.
    """

    calls: dict[str, Call]
    atol: float = 0
    rtol: float = 0
    read: dict[str, Call] = field(default_factory=dict)
    unchecked: tuple[str, ...] = ()
    time: Callable[[int], dict[str, float]] | None = None


@dataclass
class Cell:
    """One measurement to make, and its place in a table. Its arrays exist only while it runs."""

    table: str
    job: str
    prepare: Callable[[], Contest]
    column: str = "Speed-up"
    goal: float = 1
    threads: int = 1
    isa: str | None = None


@dataclass
class Result:
    table: str
    job: str
    column: str
    goal: float
    microseconds: dict[str, float]

    @property
    def fastest_peer(self) -> str | None:
        peers = self.microseconds.keys() - {OURS}
        return min(peers, key=self.microseconds.__getitem__, default=None)

    @property
    def speedup(self) -> float:
        """Needs a peer."""
        return self.microseconds[self.fastest_peer] / self.microseconds[OURS]


@contextmanager
def using(isa: str | None = None, threads: int | None = None) -> Iterator[None]:
    isa_before, threads_before = ann.get_isa(), ann.get_num_threads()
    ann.set_isa(isa or isa_before)
    ann.set_num_threads(threads or threads_before)
    try:
        yield
    finally:
        ann.set_isa(isa_before)
        ann.set_num_threads(threads_before)


def size_text(elements: int) -> str:
    return f"{elements // MI} Mi" if elements % MI == 0 else f"{elements // KI} Ki"


def _sample(result: Any) -> np.ndarray:
    result = result[0] if isinstance(result, tuple | list) else result
    if getattr(result, "is_quantized", False):
        result = result.int_repr()
    if "float8" in str(result.dtype) and not isinstance(result, np.ndarray):
        result = result.float()
    flat = np.asarray(result).reshape(-1)
    return flat[:: flat.size // 100_000 | 1].astype(np.float64)


def check_agreement(job: str, contest: Contest) -> None:
    def result_of(name: str) -> np.ndarray:
        result = contest.calls[name]()
        return _sample(contest.read[name]() if name in contest.read else result)

    ours = result_of(OURS)
    for name in contest.calls.keys() - {OURS, *contest.unchecked}:
        message = f"{name} computes something else for {job}"
        np.testing.assert_allclose(
            result_of(name), ours, contest.rtol, contest.atol, err_msg=message
        )


def _seconds(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def best_times(calls: dict[str, Call], rounds: int, pause: float = 0) -> dict[str, float]:
    """Microseconds a call, at best. Taking turns spreads a noisy spell over everyone.

    `pause` lets one library's threads stop spinning before the next needs the cores.
    """
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(pause)
            repeats = max(1, int(2e-3 / min(_seconds(call, 1), best[name])))
            best[name] = min(best[name], *(_seconds(call, repeats) for _ in range(2)))
    return {name: seconds * 1e6 for name, seconds in best.items()}
