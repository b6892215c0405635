"""What a build recompiles, how many jobs it runs, and what it names the library."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
from types import SimpleNamespace

import psutil
import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the mock compiler needs a shell")

# Logs each source, lists its real dependencies, and creates an empty output.
MOCK_COMPILER = """#!/bin/sh
for argument; do
  case $previous in -o) output=$argument ;; -c) source=$argument ;; -MF) depfile=$argument ;; esac
  previous=$argument
done
if [ "$depfile" ]; then
  echo "$source" >>compiled.log
  case $source in
    *map.c | *scalar.c | *quota.c) cc -MM -MT object -MF "$depfile" "$source" ;;
    *) echo "object:" >"$depfile" ;;
  esac
fi
: >"$output"
"""
RUN_SETUP = ["setup.py", "build_ext", "--build-lib", "library"]
BUILD_EDITABLE = ["-c", "from setuptools.build_meta import *; build_editable('dist')"]


@pytest.fixture
def checkout(tmp_path):
    """A copy of the sources, under a path that needs quoting."""
    directory = tmp_path / "a $checkout"
    for name in ("csrc", "armnn_py"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("*.so"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    (directory / "mock_cc").write_text(MOCK_COMPILER)
    (directory / "mock_cc").chmod(0o755)
    return directory


def run_build(checkout, arguments=RUN_SETUP, **variables):
    """The sources that the build compiled."""
    log = checkout / "compiled.log"
    log.write_text("")
    environment = os.environ | {"CC": "./mock_cc", "LDSHARED": "./mock_cc"} | variables
    subprocess.run([sys.executable, *arguments], cwd=checkout, env=environment, check=True)
    return set(log.read_text().splitlines())


@pytest.mark.parametrize("arguments", [RUN_SETUP, BUILD_EDITABLE], ids=["setup", "editable"])
def test_rebuild_compiles_only_dependents_of_a_changed_file(checkout, arguments):
    assert len(run_build(checkout, arguments)) == len([*checkout.glob("csrc/*/*.c")]) + 1
    assert run_build(checkout, arguments) == set()
    for changed_file, expected in {
        "kernels/exp.h": {"csrc/targets/scalar.c"},
        "ops/ops.h": {"csrc/ops/map.c"},
        "platform/quota.c": {"csrc/platform/quota.c"},
    }.items():
        (checkout / "csrc" / changed_file).touch()
        assert run_build(checkout, arguments) == expected


def test_changed_flags_recompile_everything(checkout):
    debug_sources = run_build(checkout, CFLAGS="-O0 -DNAME='\"$a b\"'")
    assert "csrc/targets/scalar.c" in debug_sources
    assert run_build(checkout, CFLAGS="-Wall") == debug_sources


def test_universal_build_recompiles_the_kernels_of_every_architecture(checkout):
    flags = "-arch arm64 -arch x86_64"
    run_build(checkout, CFLAGS=flags)
    (checkout / "csrc/simd/neon.h").touch()
    assert "csrc/targets/neon.c" in run_build(checkout, CFLAGS=flags)


def test_changed_include_path_recompiles_only_python_api_units(checkout):
    """pip's build isolation gives NumPy another path in every build."""
    run_build(checkout)
    sources = run_build(checkout, [*RUN_SETUP, "--include-dirs", "other"])
    assert set(map(os.path.basename, sources)) == {"entry.c", "armnn_py._armnn_kernels.c"}


def test_compile_error_fails_the_build(checkout):
    (checkout / "csrc/ops/ops.h").write_text('#include "missing.h"\n')
    (checkout / "mock_cc").write_text(MOCK_COMPILER.replace("\n", " -e\n", 1))
    with pytest.raises(subprocess.CalledProcessError):
        run_build(checkout)
    assert not list(checkout.glob("library/*/*"))


@pytest.mark.parametrize(
    ("variables", "suffix"), [({}, ".abi3.so"), ({"_PYTHON_HOST_PLATFORM": "win-amd64"}, ".pyd")]
)
def test_library_name_does_not_depend_on_the_python_version(checkout, variables, suffix):
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # which has no stable ABI in 3.14
        suffix = sysconfig.get_config_var("EXT_SUFFIX")
    run_build(checkout, **variables)
    assert os.listdir(checkout / "library/armnn_py") == [f"_armnn_kernels{suffix}"]


@pytest.mark.parametrize(
    ("cpu_count", "available_mib", "container_limit", "expected"),
    [
        (4, 300, None, 1),
        (4, 900, None, 1),  # a 1 GB Raspberry Pi
        (4, 1700, None, 3),
        (2, 24_000, "max", 2),
        (64, 256_000, str(1 << 30), 1),
        (64, 256_000, str(2 << 30), 3),
    ],
)
def test_job_count_fits_cpus_and_memory(
    tmp_path, monkeypatch, cpu_count, available_mib, container_limit, expected
):
    module = runpy.run_path(ROOT / "csrc/platform/parallel_build.py")
    module["MEMORY_LIMIT_FILES"][:] = [tmp_path / "memory.max"]
    if container_limit:
        (tmp_path / "memory.max").write_text(container_limit + "\n")
    memory = SimpleNamespace(available=available_mib << 20)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "process_cpu_count", lambda: cpu_count)
    assert module["get_job_count"]() == expected
