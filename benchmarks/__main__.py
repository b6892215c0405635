"""Time armnn_py and every installed peer. Prints tables, writes JSON, and draws a chart."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import armnn_py as ann

from . import (
    camera,
    grid,
    jobs,
    lone,
    manual,
    packing,
    peers,
    report,
    search,
    selection,
    small,
    weights,
    wide,
    workloads,
)
from .timing import KI, Cell, Result, best_times, check_agreement, using

# Each takes the sizes, and gives its cells.
SUITES = {
    "calls": grid.allocating,
    "out": grid.with_out,
    "isas": grid.on_lesser_isas,
    "workloads": workloads.cells,
    "memory": workloads.at_memory_limit,
    "jobs": jobs.cells,
    "packing": packing.cells,
    "weights": weights.cells,
    "selection": selection.cells,
    "camera": camera.cells,
    "small": small.cells,
    "lone": lone.cells,
    "wide": wide.cells,
}
EVERY_SUITE = [*SUITES, "search"]
# These take effect only at import, so on AVX-512 the suite "isas" runs in a second process.
PEERS_ON_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ARMNN_PY_ISA": "avx2",
}


def measure(cell: Cell, rounds: int) -> Result:
    peers.set_threads(cell.threads)
    pause = 0.06 if cell.threads > 1 and rounds > 1 else 0
    with using(cell.isa, cell.threads):
        contest = cell.prepare()
        check_agreement(cell.job, contest)
        times = contest.time(rounds) if contest.time else best_times(contest.calls, rounds, pause)
    return Result(cell.table, cell.job, cell.column, cell.goal, times)


def measure_with_peers_on_avx2(arguments: argparse.Namespace) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks", "--suites", "isas", "--output", folder]
        command += ["--match", arguments.match, "--sizes", *map(str, arguments.sizes)]
        command += ["--quick"] if arguments.quick else []
        subprocess.run(
            command, env=os.environ | PEERS_ON_AVX2, stdout=subprocess.DEVNULL, check=True
        )
        stored = json.loads(Path(folder, "results.json").read_text())
    return [Result(**fields) for fields in stored["results"]]


def show_progress(done: int, total: int, label: str) -> None:
    if sys.stderr.isatty():
        bar = ("#" * (30 * done // total)).ljust(30, "-")
        end = "\n" if done == total else ""
        print(f"\r[{bar}] {done}/{total} {label[:40]}\033[K", end=end, file=sys.stderr)


def measure_suites(arguments: argparse.Namespace) -> list[Result]:
    sizes = [size * KI for size in arguments.sizes]
    suites = [suite for suite in arguments.suites if suite in SUITES]
    needs_second_process = "isas" in suites and ann.get_isa().startswith("avx512")
    if needs_second_process:
        suites.remove("isas")
    cells = [cell for suite in suites for cell in SUITES[suite](sizes)]
    chosen = [cell for cell in cells if re.search(arguments.match, cell.job)]
    results = []
    for cell in chosen:
        results.append(measure(cell, rounds=1 if arguments.quick else 5))
        show_progress(len(results), len(chosen), cell.job)
    return results + (measure_with_peers_on_avx2(arguments) if needs_second_process else [])


def processor() -> str:
    if shutil.which("lscpu"):  # which knows the names of Arm's cores
        listing = subprocess.check_output(["lscpu"], env=os.environ | {"LC_ALL": "C"}, text=True)
        return " / ".join(re.findall(r"Model name: +(.*)", listing))
    return platform.processor()


def pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--suites", nargs="+", choices=EVERY_SUITE, default=EVERY_SUITE, help="default: all")
    add("--match", type=pattern, default="", help="only jobs whose name matches this pattern")
    add("--sizes", nargs="+", type=int, help="in Ki elements; default: 1 64 1024 32768")
    add("--calls", type=int, help="how many the search draws; default: 3000")
    add("--quick", action="store_true", help="small sizes, one round: a check, not a measurement")
    add("--output", type=Path, default=Path("benchmark-results"))
    add("--processor", default=processor(), help="its name, if the system's is vague")
    add("--publish", action="store_true", help="write the figures into the README and the manual")
    arguments = parser.parse_args()
    is_partial = arguments.match or arguments.sizes or arguments.calls or arguments.quick
    if arguments.publish and (is_partial or arguments.suites != EVERY_SUITE):
        parser.error("--publish needs a full run, with the default suites, jobs, sizes and calls")
    if arguments.publish and (missing := manual.missing_peers()):
        parser.error(f"--publish needs every peer, but these are missing: {', '.join(missing)}")
    arguments.sizes = arguments.sizes or ([1, 64] if arguments.quick else [1, 64, 1024, 32768])
    arguments.calls = arguments.calls or (40 if arguments.quick else 3000)
    return arguments


def draw_chart(results: list[Result], machine: str, path: Path) -> None:
    tables = report.by_table(results)
    charted = {name: tables[name] for name in (grid.TABLE, jobs.TABLE) if name in tables}
    if charted and peers.optional("matplotlib"):
        from . import chart

        chart.draw(charted, machine, path)
    elif charted:
        print("pip install matplotlib to get the chart too")


def main() -> None:
    arguments = parse_arguments()
    warnings.filterwarnings("ignore", message=".*deprecated")  # PyTorch's quantized tensors
    results = measure_suites(arguments)
    if not results and "search" not in arguments.suites:
        sys.exit(
            "There is no job to time. Check --match, and that the suites' peers are installed."
        )

    machine = f"{arguments.processor}, {ann.get_isa().upper()}"
    versions = ", ".join(f"{name} {version}" for name, version in sorted(peers.versions().items()))
    paragraphs = {
        "setup": f"These figures are for armnn_py {ann.__version__} on {machine}, with "
        f"{ann.get_num_threads()} cores, Python {platform.python_version()}, {versions}."
    }
    sections = [paragraphs["setup"], report.all_tables(results)]
    if "search" in arguments.suites:
        paragraphs["search"], worst_calls = search.report(arguments.calls, show_progress)
        sections += ["### Random calls", paragraphs["search"], worst_calls]
    text = "\n\n".join(sections) + "\n"
    print(text)

    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text(text, "utf-8")
    stored = {"setup": paragraphs["setup"], "results": [asdict(result) for result in results]}
    (folder / "results.json").write_text(json.dumps(stored, indent=1))
    draw_chart(results, machine, folder / "speedup.png")
    print(f"Written to {folder}/")
    if arguments.publish:
        manual.update(results, machine, paragraphs)
        shutil.copy(folder / "speedup.png", manual.CHART)


if __name__ == "__main__":
    main()
