"""Writes the figures of one full run into the README and the manual."""

import re
import textwrap
from pathlib import Path

from tests import ggml

from . import grid, packing, peers, report, weights
from .timing import Result

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", ROOT / "docs/performance.md"
CHART = ROOT / "docs/speedup.png"
BLOCK = re.compile(r"(<!-- benchmark: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def missing_peers() -> list[str]:
    modules = [*peers.DISTRIBUTIONS, "torchao", "matplotlib"]
    missing = [name for name in modules if not peers.optional(name)]
    return missing if ggml.LIBRARY.exists() else [*missing, "ggml (see tests/ggml.py)"]


def _headline(results: list[Result], machine: str) -> str:
    core = report.by_table(results)[grid.TABLE]
    median, mean, lowest = report.averages(core)
    found = {(result.table, result.job, result.column): result for result in results}
    q4_k = found[weights.TABLE, "Q4_K", "Encode, ggml"].speedup
    packed = found[packing.TABLE, "pack", "float32"].speedup
    return (
        f"Over {len(core)} cases of quantize, dequantize and exp, from small arrays to large ones, "
        f"this package is a median of **{median} times** as fast as the fastest of NumPy, PyTorch "
        f"and ONNX Runtime. The geometric mean is {mean}, and the lowest is {lowest}. It "
        f"compresses weights to llama.cpp's 4-bit format Q4_K {q4_k:.0f} times as fast as "
        "llama.cpp's own library, and packs float32 data with missing values to int16 "
        f"{packed:.0f} times as fast as xarray. These figures are for one thread ({machine})."
    )


def update(results: list[Result], machine: str, paragraphs: dict[str, str]) -> None:
    """Replaces what lies between ``<!-- benchmark: NAME -->`` and ``<!-- end -->``."""
    blocks = {name: report.table(own) for name, own in report.by_table(results).items()}
    blocks["overview"] = report.overview(results)
    for name, text in (paragraphs | {"headline": _headline(results, machine)}).items():
        blocks[name] = textwrap.fill(text, 110, break_on_hyphens=False)
    texts = [
        BLOCK.sub(lambda old: f"{old[1]}\n{blocks[old[2]]}\n\n{old[3]}", page.read_text("utf-8"))
        for page in PAGES
    ]
    for page, text in zip(PAGES, texts, strict=True):
        page.write_text(text, "utf-8")
