import doctest
import inspect
import re
import runpy
import typing

import numpy as np
import pytest

import armnn_py as ann
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_doctests(tests):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    results = [runner.run(test) for test in tests]
    assert not any(result.failed for result in results)
    return sum(result.attempted for result in results)


def list_public_objects(name):
    """The object of that name and, for a class, its public methods."""
    value = getattr(ann, name)
    members = vars(value).items() if inspect.isclass(value) else ()
    return [value, *(m for key, m in members if inspect.isfunction(m) and key[0] != "_")]


@pytest.mark.parametrize("name", ann.__all__)
def test_annotations_evaluate_at_run_time(name):
    """help() and inspect.signature() evaluate them, so none may need a TYPE_CHECKING import."""
    for value in list_public_objects(name):
        if inspect.isclass(value):
            typing.get_type_hints(value.__init__)
        hints = typing.get_type_hints(value)
        assert inspect.isclass(value) or "return" in hints


@pytest.mark.parametrize("name", ann.__all__)
def test_every_public_name_has_an_example_that_runs(name):
    names = {"ann": ann, "np": np}
    for documented in list_public_objects(name):
        test = doctest.DocTestParser().get_doctest(documented.__doc__, dict(names), name, None, 0)
        assert run_doctests([test]), documented


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```pycon" in p.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_code_on_each_page(page):
    code = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    for module in re.findall(r">>> import ([\w.]+)", code):
        pytest.importorskip(module)
    assert run_doctests([doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), 0)])


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)


def test_the_api_page_names_everything():
    text = (ROOT / "docs/api.md").read_text("utf-8") + (ROOT / "docs/workloads.md").read_text(
        "utf-8"
    )
    assert [name for name in ann.__all__ if not re.search(rf"\b{name}\b", text)] == []


def test_the_support_table_is_current():
    table = runpy.run_path(ROOT / "tools/support_table.py")["support_table"]()
    assert table in (ROOT / "docs/workloads.md").read_text("utf-8")


def test_the_api_page_says_what_every_argument_may_be():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    section = text.split("## What each argument may be")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))
    functions = re.findall(r"^ann\.(\w+)\(", text, re.MULTILINE)
    taken = {
        name for each in functions for name in inspect.signature(getattr(ann, each)).parameters
    }
    assert set(listed) == taken
