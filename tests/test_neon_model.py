"""The comparison in tools/neon_cycles.py. CI runs the model itself."""

import runpy
from types import SimpleNamespace

import pytest

from helpers import ROOT

tool = SimpleNamespace(**runpy.run_path(ROOT / "tools/neon_cycles.py"))
PAGE = (ROOT / "docs/neon.md").read_text("utf-8")


def test_documented_table_round_trips():
    assert tool.format_table(tool.parse_table(PAGE)) in PAGE


@pytest.mark.parametrize(("factor", "regression_count"), [(0.5, 0), (1.04, 0), (1.06, 1)])
@pytest.mark.parametrize("compiler", ["GCC", "Clang"])
def test_slowdown_over_five_percent_is_a_regression(compiler, factor, regression_count):
    actual = tool.parse_table(PAGE)
    actual[compiler]["exp_floats"][2] *= factor
    assert len(list(tool.find_regressions(actual, tool.parse_table(PAGE)))) == regression_count


def test_undocumented_loop_is_a_regression():
    documented = tool.parse_table(PAGE.replace("| `lookup` |", "| lookup |"))
    assert len(list(tool.find_regressions(tool.parse_table(PAGE), documented))) == 2
