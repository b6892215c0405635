"""Model the NEON inner loops with llvm-mca: cycles for 16 elements. These are not measurements.

The loops come from the objects that GCC and Clang make with the package's own flags. The exit
status is 1 if a loop takes over 5% more cycles than the table in docs/neon.md says.
Needs the Debian packages gcc-aarch64-linux-gnu (or gcc, on Arm), clang-19 and llvm-19.
"""

import argparse
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
CORES = ["cortex-a55", "cortex-a72", "neoverse-n1"]
ITERATIONS = 1000
MAX_SLOWDOWN = 1.05
COMPILE_FLAGS = runpy.run_path(str(ROOT / "csrc/build_flags.py"))["COMPILE_FLAGS"]

type Table = dict[str, dict[str, list[float]]]  # cycles by compiler, loop and core

# Function: an instruction that marks its hot loop, how many of those 16 elements take, and an
# instruction that only its other paths have.
LOOPS = {
    "dequantize_bytes": ("tbx", 4, None),
    "dequantize_bytes_to_halves": ("tbx", 4, None),
    "dequantize_bytes_per_element": ("tbx", 4, None),
    "dequantize_minmax_bytes": ("tbx", 4, None),
    "dequantize_subbytes": ("tbx", 4, None),
    "dequantize_words": ("zip1", 2, None),
    "quantize_bytes": ("sqxtun", 1, "fdiv"),
    "quantize_subbytes": ("sqxtun", 1, "fdiv"),
    "quantize_halves_to_bytes": ("sqxtun", 1, "fdiv"),
    "quantize_minmax_bytes": ("sqxtun", 1, "fdiv"),
    "quantize_bytes_half_away": ("sqxtun", 1, "fdiv"),
    "quantize_bytes_per_element": ("sqxtun", 1, "fdiv"),
    "quantize_bytes_with_zero_per_element": ("sqxtun", 1, "fdiv"),
    "divide_to_bytes": ("fdiv", 4, None),
    "quantize_bytes_general_path": ("fcvtns", 4, "fdiv"),
    "quantize_words": ("sqxtn", 2, "fdiv"),
    "quantize_minifloats": ("fmls", 4, "fdiv"),
    "pack_to_words": ("fcmeq", 4, "fdiv"),
    "pack_to_words: range check": ("fcmgt", 8, "fdiv"),
    "unpack_words": ("cmeq", 4, "orr"),
    "pack_to_words, float64": ("fcmeq", 8, "fdiv"),
    "pack_to_words, float64: range check": ("fcmgt", 16, "fdiv"),
    "unpack_words, float64": ("cmeq", 4, "orr"),
    "exp_floats": ("umaxv", 1, "fmin"),
    "exp_halves": ("fcvtn", 2, None),
    "sigmoid_floats": ("frecpe", 4, "fmin"),
    "rsqrt_floats": ("frsqrte", 4, None),
    "log_floats": ("umaxv", 1, "bsl"),
    "sqrt_floats": ("fsqrt", 4, None),
    "minmax_rows": ("fmin", 4, "uzp1"),
    "softmax_rows": ("umaxv", 1, "fmin"),
    "softmax_rows: masked": ("umaxv", 2, "fmin"),
    "any_softmax_rows: log": ("shl", 4, "umaxv"),
    "lookup": ("tbl", 4, None),
    "peaks_of_rows": ("fcmeq", 2, "uzp1"),
    "peaks_of_rows: places": ("fcmgt", 4, "uzp1"),
    "peaks_of_columns": ("fcmgt", 4, None),
    "peaks_of_byte_rows": ("smax", 2, "uzp1"),
    "peaks_of_byte_columns": ("smax", 2, None),
    "shuffle_rows": ("tbl", 1, None),
    "dequantize_minifloats": ("tbx", 4, None),
    "encode_Q8_0": ("fcvtas", 4, None),
    "encode_Q4_0": ("fcvtzs", 4, None),
    "encode_Q4_K": ("fcvtzs", 4, None),
    "search_ranges_of_32: codes": ("fmin", 4, "orr"),
    "search_ranges_of_32: sums": ("fadd", 12, "fsub"),
    "search_ranges_of_32: errors": ("fsub", 4, "fmin"),
    "search_scales": ("fmin", 4, None),
    "refine_codes": ("fdiv", 4, None),
    "scale_thirty_twos": ("tbx", 4, None),
    "scale_thirty_twos_with_mins": ("tbx", 4, None),
}

# XNNPACK's nearest loops in the same model: their cycles, and how they differ.
XNNPACK = {
    "dequantize_bytes": "18.5 / 15 / 10.5",
    "quantize_bytes": "28 / 13.5 / 10.5, inexact",
    "exp_floats": "121 / 138 / 53, 64 ULP",
    "exp_halves": "78 / 64 / 40",
    "sigmoid_floats": "134 / 100 / 60, 4.9 ULP",
    "rsqrt_floats": "95 / 46 / 30, wrong at 0",
    "softmax_rows": "119 / 60 / 44",
    "softmax_rows: masked": "119 / 60 / 44",
    "lookup": "12.5 / 19.5 / 11",
}
COMPILERS = {"GCC": ["aarch64-linux-gnu-gcc"], "Clang": ["clang-19", "--target=aarch64-linux-gnu"]}


class Instruction(NamedTuple):
    mnemonic: str
    text: str
    target: int | None  # of a branch


def disassemble(compiler: str, target: str, suffix: str) -> dict[str, dict[int, Instruction]]:
    flags = [*COMPILE_FLAGS, "-fPIC", "-fwrapv"]  # Python's own flags add these two
    with tempfile.NamedTemporaryFile(suffix=".o") as built:
        source = str(ROOT / f"csrc/targets/{target}.c")
        subprocess.run(
            [*COMPILERS[compiler], *flags, "-c", source, "-o", built.name],
            check=True,
        )
        listing = subprocess.check_output(
            ["llvm-objdump-19", "-d", "--no-show-raw-insn", built.name], text=True
        )
    functions: dict[str, dict[int, Instruction]] = {}
    for line in listing.splitlines():
        if start := re.fullmatch(r"[0-9a-f]+ <(\w+).*>:", line):
            body = functions.setdefault(start[1] + suffix, {})
        elif found := re.match(
            r" +([0-9a-f]+):\s+((\S+).*?)(?:0x([0-9a-f]+) <.*)?(?://.*)?$", line
        ):
            target = int(found[4], 16) if found[4] else None
            body[int(found[1], 16)] = Instruction(found[3], found[2] + "." * bool(found[4]), target)
    return functions


def shortest_cycle(
    body: dict[int, Instruction], start: int, avoid: str | None
) -> list[Instruction] | None:
    paths, seen = [[start]], set()
    for path in paths:
        last = body[path[-1]]
        following = [] if last.mnemonic in ("b", "ret") else [path[-1] + 4]
        for address in (
            *following,
            *([last.target] if re.match(r"b$|b\.|[ct]bn?z", last.mnemonic) else []),
        ):
            if address == start:
                return [body[step] for step in path]
            if address in body and address not in seen and body[address].mnemonic != avoid:
                seen.add(address)
                paths.append([*path, address])
    return None


def count(loop: list[Instruction], mnemonic: str) -> int:
    return sum(instruction.mnemonic == mnemonic for instruction in loop)


def hot_loop(
    body: dict[int, Instruction], marker: str, per_16: int, avoid: str | None
) -> list[Instruction]:
    """The shortest way from a marker back to itself that does at least 16 elements."""
    starts = [address for address, instruction in body.items() if instruction.mnemonic == marker]
    cycles = filter(None, (shortest_cycle(body, start, avoid) for start in starts))
    loop = min((cycle for cycle in cycles if count(cycle, marker) >= per_16), key=len)
    # Start after the backward branch, as the processor does.
    end = max(i for i, instruction in enumerate(loop) if instruction.target is not None)
    return loop[end + 1 :] + loop[: end + 1]


def model(loop: list[Instruction], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(i.text for i in loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def loops_from(compiler: str) -> dict[str, list[Instruction]]:
    functions = disassemble(compiler, "neon", "")
    functions |= disassemble(compiler, "neon_float64", ", float64")
    return {name: hot_loop(functions[name.split(":")[0]], *LOOPS[name]) for name in LOOPS}


def estimate_cycles(name: str, loop: list[Instruction]) -> list[float]:
    """For 16 elements, on each of CORES."""
    marker, per_16, _ = LOOPS[name]
    sixteens = count(loop, marker) / per_16
    return [round(model(loop, core) / sixteens, 1) for core in CORES]


def estimate_column(compiler: str) -> dict[str, list[float]]:
    return {name: estimate_cycles(name, loop) for name, loop in loops_from(compiler).items()}


def format_table(table: Table) -> str:
    lines = [f"| Loop | {' | '.join(COMPILERS)} | XNNPACK |", "|---|---|---|---|"]
    for name in LOOPS:
        cells = (" / ".join(f"{cycles:g}" for cycles in table[each][name]) for each in COMPILERS)
        lines.append(f"| `{name}` | {' | '.join(cells)} | {XNNPACK.get(name, '')} |")
    return "\n".join(lines)


def parse_table(text: str) -> Table:
    table: Table = {compiler: {} for compiler in COMPILERS}
    for name, *cells in re.findall(
        r"^\| `(.+)` \| ([\d. /]+) \| ([\d. /]+) \|", text, re.MULTILINE
    ):
        for compiler, cell in zip(COMPILERS, cells, strict=True):
            table[compiler][name] = [float(cycles) for cycles in cell.split("/")]
    return table


def find_regressions(actual: Table, documented: Table) -> Iterator[str]:
    for compiler, column in actual.items():
        for name in sorted(column.keys() ^ documented[compiler].keys()):
            yield f"{name} with {compiler} is in only one of LOOPS and the documented table"
        for name in sorted(column.keys() & documented[compiler].keys()):
            cells = zip(CORES, column[name], documented[compiler][name], strict=True)
            for core, cycles, expected in cells:
                if cycles > MAX_SLOWDOWN * expected:
                    yield f"{name} with {compiler} on {core}: {cycles:g} cycles, not {expected:g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=LOOPS, help="print one loop's instructions instead")
    parser.add_argument("--compiler", choices=COMPILERS, default="GCC", help="for --show")
    arguments = parser.parse_args()
    if arguments.show:
        loop = loops_from(arguments.compiler)[arguments.show]
        print("\n".join(instruction.text for instruction in loop))
        return
    with ThreadPoolExecutor() as pool:
        table = dict(zip(COMPILERS, pool.map(estimate_column, COMPILERS), strict=True))
    print(f"Cycles on {' / '.join(CORES)}\n\n{format_table(table)}")
    documented = parse_table((ROOT / "docs/neon.md").read_text("utf-8"))
    if regressions := list(find_regressions(table, documented)):
        sys.exit("\n".join(["Regressions against docs/neon.md:", *regressions]))


if __name__ == "__main__":
    main()
