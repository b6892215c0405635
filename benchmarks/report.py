"""Markdown from the results: a table for each suite, with a job in each row."""

from collections.abc import Callable, Iterable
from itertools import groupby
from statistics import geometric_mean, median

from .timing import OURS, Result


def distinct[T](values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def grouped(results: list[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def by_table(results: list[Result]) -> dict[str, list[Result]]:
    return grouped(results, lambda result: result.table)


def _markdown(header: list[str], alignment: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, alignment, *rows])


def _time_text(microseconds: float) -> str:
    return f"{microseconds / 1000:.3g} ms" if microseconds >= 999.5 else f"{microseconds:.3g} µs"


def _ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def _cell_text(result: Result) -> str:
    """The speed-up, marked if it misses its goal, and our time."""
    time = _time_text(result.microseconds[OURS])
    if not result.fastest_peer:
        return time
    mark = "†" if result.speedup < result.goal else ""
    return f"{_ratio_text(result.speedup)}{mark} ({time})"


def _in_runs(texts: list[str]) -> str:
    """The texts of a row's columns, in order, without repeating a neighbour."""
    runs = [(text, len(list(run))) for text, run in groupby(texts)]
    return ", ".join(f"{text} ({n})" if n > 1 and len(runs) > 1 else text for text, n in runs)


def table(results: list[Result]) -> str:
    columns = distinct(result.column for result in results)
    rows = []
    for job, own in grouped(results, lambda result: result.job).items():
        texts = {result.column: _cell_text(result) for result in own}
        goals = _in_runs([f"{result.goal:.3g}" for result in own])
        peers = _in_runs([result.fastest_peer or "none installed" for result in own])
        cells = [texts.get(column, "") for column in columns]
        rows.append([job, *cells, goals, peers])
    header = ["Job", *columns, "Goal", "Fastest peer"]
    return _markdown(header, ["---", *["--:"] * len(columns), "--:", "---"], rows)


def averages(results: list[Result]) -> list[str]:
    """The median, the geometric mean and the lowest of the speed-ups."""
    speedups = [result.speedup for result in results]
    return [_ratio_text(average(speedups)) for average in (median, geometric_mean, min)]


def overview(results: list[Result]) -> str:
    """A row for each table."""
    rows = []
    for name, own in by_table([result for result in results if result.fastest_peer]).items():
        misses = sum(result.speedup < result.goal for result in own)
        lowest = min(own, key=lambda result: result.speedup)
        has_columns = len(distinct(result.column for result in own)) > 1
        place = f"{lowest.job}; {lowest.column}" if has_columns else lowest.job
        rows.append([name, f"{misses} of {len(own)}", *averages(own), f"{lowest.goal:.3g}", place])
    header = [
        "Cases",
        "Under their goal",
        "Median",
        "Geometric mean",
        "Lowest",
        "Its goal",
        "Its job",
    ]
    return _markdown(header, ["---", *["--:"] * 5, "---"], rows)


def all_tables(results: list[Result]) -> str:
    sections = [f"### {name}\n\n{table(own)}" for name, own in by_table(results).items()]
    return "\n\n".join([*sections, f"### Overview\n\n{overview(results)}"])
