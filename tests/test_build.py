"""Which flags a build uses. One that cannot work stops at once, and says what would work."""

import os
import shlex
import subprocess
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="poses as others with cc's flags")

WINDOWS = {"_PYTHON_HOST_PLATFORM": "win-amd64"}
RUN_SETUP = "import runpy, sys; sys.modules['ziglang'] = None; runpy.run_path('setup.py')"


def build(directory, variables):
    command = [sys.executable, "-c", RUN_SETUP, "build_ext", "-b", directory, "-t", directory]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )


def failure_of_build(directory, variables):
    done = build(directory, variables)
    assert done.returncode
    assert "Traceback" not in done.stderr
    assert not list(directory.rglob("*.o"))
    return done.stderr


@pytest.mark.parametrize(
    ("variables", "hint"),
    [
        ({"CC": "no-such-compiler"}, "Install GCC or Clang"),
        ({"CFLAGS": "-U__GNUC__ -U__clang_major__"}, "needs GCC 9 or later, or Clang 13"),
        ({"CFLAGS": "-D__cplusplus"}, "is C, not C++"),
        (WINDOWS | {"CC": ""}, "pip install ziglang"),
        (WINDOWS | {"CC": "cc -D_WIN32"}, "needs Clang for MinGW"),
    ],
)
def test_the_wrong_compiler_is_told_the_right_one(tmp_path, variables, hint):
    assert hint in failure_of_build(tmp_path, variables)


def holds_in_build(directory, condition, flag):
    """A header stops the build, to say what the compiler was really asked for."""
    probe = directory / "probe.h"
    probe.write_text(f"#if {condition}\n#error it holds\n#else\n#error it does not\n#endif\n")
    printed = failure_of_build(directory, {"CFLAGS": shlex.join([flag, "-include", str(probe)])})
    assert ("it holds" in printed) != ("it does not" in printed)
    return "it holds" in printed


@pytest.mark.parametrize("flag", ["-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"])
def test_fast_math_in_cflags_has_no_effect(tmp_path, flag):
    is_loose = "__FINITE_MATH_ONLY__ || __ASSOCIATIVE_MATH__ || __RECIPROCAL_MATH__"
    assert not holds_in_build(tmp_path, is_loose, flag)


@pytest.mark.parametrize(("flag", "is_optimized"), [("-Wall", True), ("-O0", False)])
def test_a_build_is_optimized_unless_cflags_asks_for_a_debug_build(tmp_path, flag, is_optimized):
    assert holds_in_build(tmp_path, "__OPTIMIZE__", flag) == is_optimized
