"""conftest.py fails a run that would silently leave tests out."""

import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

SAMPLE = """
import pytest
def test_first(isa): pass
def test_second(): pytest.skip("needs fork")
"""


@pytest.mark.parametrize(
    ("arguments", "expected_skips", "expected_error"),
    [
        (["-k", "first and not (second or [scalar)", "--isa=scalar"], None, "2 deselected"),
        (["-k", "first or second", "--isa=scalar"], None, None),
        (["-k", "not (second or renamed)"], None, "no test matches renamed"),
        (["--deselect", "test_sample.py::test_second"], "^$", None),
        (["--deselect", "test_sample.py::test_third"], None, "no test matches test_sample.py"),
        (["--isa", "altivec"], None, "invalid choice"),
        ([], "fork", None),
        ([], "^$", "unexpected skip of test_sample.py::test_second"),
    ],
)
def test_selection_and_skips(tmp_path, arguments, expected_skips, expected_error):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    environment = {k: v for k, v in os.environ.items() if k != "ARMNN_PY_EXPECTED_SKIPS"}
    if expected_skips:
        environment["ARMNN_PY_EXPECTED_SKIPS"] = expected_skips
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert bool(process.returncode) == bool(expected_error)
    assert (expected_error or "passed") in process.stdout + process.stderr
