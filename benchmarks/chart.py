"""A chart of the speed-ups: the core functions at each size, beside whole jobs."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .report import distinct, grouped
from .timing import Result


def _draw_bars(panel: Axes, title: str, results: list[Result]) -> None:
    jobs = distinct(result.job for result in results)
    columns = grouped(results, lambda result: result.column)
    height = 0.8 / len(columns)
    for index, (column, own) in enumerate(columns.items()):
        shift = (index - (len(columns) - 1) / 2) * height
        places = [jobs.index(result.job) + shift for result in own]
        speedups = [result.speedup for result in own]
        bars = panel.barh(places, [each - 1 for each in speedups], height, left=1, label=column)
        panel.bar_label(bars, [f"{each:.1f}" for each in speedups], padding=2, fontsize=8)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}x")
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set_yticks(range(len(jobs)), jobs)
    panel.set_title(title)
    panel.use_sticky_edges = False
    panel.margins(x=0.15, y=0.02)
    panel.invert_yaxis()
    if len(columns) > 1:
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.05), "ncols": len(columns)}
        panel.legend(title="Elements (Ki = 1,024)", columnspacing=1, handlelength=1, **below)


def draw(tables: dict[str, list[Result]], machine: str, path: Path) -> None:
    """A panel for each table."""
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    panels = figure.subplots(1, len(tables), squeeze=False)[0]
    for panel, (title, results) in zip(panels, tables.items(), strict=True):
        _draw_bars(panel, title, results)
    figure.suptitle(f"Speed-up over the fastest other library, on one thread ({machine})")
    figure.savefig(path, dpi=100)
