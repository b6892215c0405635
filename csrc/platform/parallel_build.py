"""Compiles C files in parallel with Ninja, which recompiles an object only if its command, its
source or a header that it includes has changed."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import ninja
import psutil
from setuptools.errors import CompileError

# GCC 12 peaks at 490 MiB on the largest file, so a 1 GB machine runs one job.
BYTES_PER_JOB = 512 << 20
# Inside a container, psutil reports the host's memory. These are for cgroup v2 and v1.
MEMORY_LIMIT_FILES = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
BYTES_IN_USE = 256 << 20  # of that limit, by pip and this process

join_command = subprocess.list2cmdline if os.name == "nt" else shlex.join


class TranslationUnit(NamedTuple):
    source_path: Path
    object_path: Path
    compile_command: list[str]  # without the input and the output


def get_job_count() -> int:
    available_bytes = psutil.virtual_memory().available
    for path in MEMORY_LIMIT_FILES:
        with suppress(OSError, ValueError):  # "max" means no limit
            available_bytes = min(available_bytes, int(Path(path).read_text()) - BYTES_IN_USE)
    return max(1, min(os.process_cpu_count() or 1, available_bytes // BYTES_PER_JOB))


def compile_units(
    units: Sequence[TranslationUnit], build_directory: Path, common_headers: list[str]
) -> None:
    """Jobs start in the order of `units`. Ninja keeps its state in `build_directory`.

    Every object depends on `common_headers`, as well as on those that the compiler reports.
    """
    manifest_path = build_directory / "build.ninja"
    with manifest_path.open("w", encoding="utf-8") as manifest:
        writer = ninja.Writer(manifest)
        writer.variable("builddir", ninja.escape(str(build_directory)))
        command = "$compile -MD -MF $out.d -c $in -o $out"
        writer.rule("cc", command, description="Compiling $in", depfile="$out.d", deps="gcc")
        for unit in units:
            variables = {"compile": ninja.escape(join_command(unit.compile_command))}
            writer.build(
                str(unit.object_path),
                "cc",
                str(unit.source_path),
                common_headers,
                variables=variables,
            )
    executable = os.path.join(ninja.BIN_DIR, "ninja")
    if subprocess.run([executable, "-f", manifest_path, f"-j{get_job_count()}"]).returncode:
        raise CompileError("compilation failed; the compiler's messages are above")
