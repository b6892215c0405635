import os
import re

import numpy as np
import pytest

import armnn_py as ann


def pytest_addoption(parser):
    parser.addoption(
        "--isa",
        action="append",
        choices=ann.available_isas(),
        help="run the per-ISA tests on this ISA only; may be repeated",
    )


def get_selected_isas(config):
    return config.getoption("isa") or ann.available_isas()


def pytest_generate_tests(metafunc):
    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", get_selected_isas(metafunc.config), indirect=True)


@pytest.fixture
def selected_isas(pytestconfig):
    return get_selected_isas(pytestconfig)


@pytest.fixture(autouse=True)
def restore_settings():
    isa, threads = ann.get_isa(), ann.get_num_threads()
    with np.errstate(all="ignore"):
        yield
    ann.set_isa(isa)
    ann.set_num_threads(threads)


@pytest.fixture
def isa(request, restore_settings):
    ann.set_isa(request.param)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Fails if a -k term or a --deselect prefix matches no test, as happens after a rename."""
    keywords = " ".join({keyword.lower() for item in items for keyword in item.keywords})
    terms = set(re.findall(r"[^\s()]+", config.getoption("keyword"))) - {"and", "or", "not"}
    unmatched = [term for term in sorted(terms) if term.lower() not in keywords]
    for prefix in config.getoption("deselect") or ():
        if not any(item.nodeid.startswith(prefix) for item in items):
            unmatched.append(prefix)
    if unmatched:
        raise pytest.UsageError(f"no test matches {', '.join(unmatched)}")


def pytest_sessionfinish(session):
    """If ARMNN_PY_EXPECTED_SKIPS is set, a skip fails unless that regex matches its reason.

    CI installs everything that it can, so any other skip is a check that silently did not run.
    """
    pattern = os.environ.get("ARMNN_PY_EXPECTED_SKIPS")
    if pattern is None:
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", ()):
        _, _, reason = report.longrepr
        if not re.search(pattern, reason):
            reporter.write_line(f"\nunexpected skip of {report.nodeid}: {reason}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
