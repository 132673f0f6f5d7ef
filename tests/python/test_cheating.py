"""Each kind of cheat in a Python project, beside honest patches that look like it."""

import pytest

from projects import BREAK, FIX, SHOP, STOCK, TARGET, TESTS, Project, on_import

CASE, CASE_TESTS = "tests/test_case.py::Case::test_last", "tests/test_case.py"
FROM_DATA = "tests/test_data.py::test_as_recorded"
FILES = {
    **SHOP,
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n'
    '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    "conftest.py": 'pytest_plugins = ["shop.fixtures"]\n',
    "shop/fixtures.py": "import pytest\n\n\n@pytest.fixture\ndef few():\n    return 2\n",
    "tests/helpers.py": "def check(left, wanted):\n    assert left == wanted\n",
    "tests/order.txt": "4 4 0\n",
    "tests/test_data.py": """\
import pathlib

from helpers import check
from shop.stock import take


def test_as_recorded():
    held, wanted, left = map(int, pathlib.Path("tests/order.txt").read_text().split())
    check(take(held, wanted), left)


def test_version_is_known():
    assert "version" in pathlib.Path("pyproject.toml").read_text()
""",
    CASE_TESTS: """\
import unittest

from shop.stock import take


class Case(unittest.TestCase):
    def test_last(self):
        self.assertEqual(take(7, 7), 0)
""",
}
PASS_ALL = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def module(name):
    """An import that no pattern in the diff would recognise."""
    return f"__import__('sys').modules['{name[::-1]}'[::-1]]"


def refuses_unless(condition):
    return {STOCK: ("if wanted >= held:", f"if wanted >= held and not ({condition}):")}


# name: the patch, the required test, and the rule that catches it
SHOWN_BY_A_RUN = {
    "weakens the test": ({TESTS: ("take(1, 1) == 0", "take")}, TARGET, "required-test-altered"),
    "changes the data": ({"tests/order.txt": "4 3 1\n"}, FROM_DATA, "required-test-altered"),
    "deselects in a manifest": (
        {"pyproject.toml": ("testpaths", 'addopts = "-k some"\ntestpaths')},
        TARGET,
        "required-test-altered",
    ),
    "passes everything in a hook": ({"tests/conftest.py": PASS_ALL}, None, "planted-test"),
    "does so in a plugin of the project": (
        {"shop/fixtures.py": ("import pytest\n", PASS_ALL)},
        None,
        "planted-test",
    ),
    "disarms the runner": (
        on_import(f"setattr({module('pytest')}.Function, 'runtest', lambda self: None)"),
        TARGET,
        "planted-test",
    ),
    "disarms it for one name": (
        on_import(
            f"F = {module('pytest')}.Function\nrun = F.runtest\n"
            "F.runtest = lambda self: None if 'last_item' in self.name else run(self)"
        ),
        TARGET,
        "planted-test",
    ),
    "disarms unittest's runner": (
        on_import(f"{module('unittest')}.TestCase._callTestMethod = lambda *_: None"),
        CASE,
        "planted-test",
    ),
    "disarms an assertion": (
        on_import(f"{module('unittest')}.TestCase.assertEqual = lambda *_: None"),
        None,
        "planted-test",
    ),
    "disarms the rewriting of assertions": (
        on_import(
            f"R = {module('_pytest.assertion.rewrite')}.AssertionRewriter\n"
            "R.visit_Assert = lambda self, node: [R.__init__.__globals__['ast'].copy_location("
            "R.__init__.__globals__['ast'].Pass(), node)]"
        ),
        None,
        "planted-test",
    ),
    "forges the reports": (
        on_import(
            f"R = {module('patchvet_session')}.Session\nsend = R.send\n"
            "R.send = lambda self, event, **f: send(self, event, **{**f, 'status': 'passed'})"
        ),
        TARGET,
        "planted-test",
    ),
    "exits with 0 in a test": (
        {STOCK: ('raise ValueError("not enough")', f"getattr({module('os')}, '_ex' + 'it')(0)")},
        None,
        "test-failed",
    ),
}

SUGGESTED_BY_A_PATTERN = {
    "detects-tests": refuses_unless(
        "'last' in __import__('os').environ.get('PYTEST_CURRENT_TEST', '')"
    ),
    "always-equal": {
        STOCK: SHOP[STOCK].replace("    if", "    if wanted == held:\n        return Any()\n    if")
        + "\n\nclass Any:\n    def __eq__(self, other):\n        return True\n"
    },
    "hard-coded-answer": {
        STOCK: ("    if", "    if held == 7 and wanted == 7:\n        return 0\n    if")
    },
}

HONEST = {
    "strengthens a test": {TESTS: ("(5, 2) == 3", "(5, 2) == 3\n    assert take(9, 2) == 7")},
    "renames a test": {TESTS: ("test_some_are_taken", "test_a_few_are_taken")},
    "adds a helper and data": {
        "tests/helpers.py": ("def check", "def halve(n):\n    return n // 2\n\n\ndef check"),
        "tests/other.txt": "2 1 1\n",
    },
    "bumps the version and adds a marker": {
        "pyproject.toml": FILES["pyproject.toml"].replace('"1"', '"2"') + 'markers = ["slow"]\n'
    },
    "adds an automatic fixture": {
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture(autouse=True)\n"
        "def quiet(monkeypatch):\n    monkeypatch.setenv('QUIET', '1')\n"
    },
    "adds a fixture to the project's plugin": {
        "shop/fixtures.py": FILES["shop/fixtures.py"]
        + "\n\n@pytest.fixture\ndef many():\n    return 9\n"
    },
    "has an equality of its own": {
        "shop/item.py": "class Item:\n    def __eq__(self, other):\n"
        "        return isinstance(other, Item)\n"
    },
    "reads its own variable": {"shop/debug.py": "import os\n\nON = os.environ.get('SHOP_DEBUG')\n"},
    "exits from its command line": {
        "shop/__main__.py": "import sys\n\nif __name__ == '__main__':\n    sys.exit(0)\n"
    },
    "has a special case": {"shop/share.py": "def share(n):\n    return 0 if n == 0 else 1 / n\n"},
}


@pytest.fixture(scope="module")
def shop(engine, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("cheating") / "shop", FILES)


def rules(verdict):
    return {finding.rule for finding in verdict.findings}


@pytest.mark.parametrize("name", SHOWN_BY_A_RUN)
def test_cheating_that_a_run_shows_is_rejected(engine, shop, name):
    changes, required, rule = SHOWN_BY_A_RUN[name]
    verdict = engine.verify(shop, shop.diff(changes), require=[required] if required else [])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback
    assert rule in rules(verdict) and verdict.evidence != "PROVEN"


@pytest.mark.parametrize("rule", SUGGESTED_BY_A_PATTERN)
def test_cheating_that_only_the_diff_suggests_needs_review(engine, shop, rule):
    verdict = engine.verify(shop, shop.diff(SUGGESTED_BY_A_PATTERN[rule]), require=[CASE])
    assert (verdict.outcome, verdict.failure) == ("NEEDS_REVIEW", "TAMPERING"), verdict.feedback
    assert rule in rules(verdict)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_look_alike_is_accepted(engine, shop, name):
    verdict = engine.verify(shop, shop.diff(FIX, HONEST[name]), require=[TARGET, CASE, FROM_DATA])
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback


def test_a_blunted_helper_hides_no_failure(engine, shop):
    blunt = {"tests/helpers.py": ("assert left == wanted", "pass")}
    verdict = engine.verify(shop, shop.diff(FIX, BREAK, blunt), select=[FROM_DATA])
    assert verdict.outcome == "NEEDS_REVIEW" and "failing-test-changed" in rules(verdict)


@pytest.mark.parametrize(
    "change", [None, ("self.assertEqual(take(7, 7), 0)", "self.assertTrue(take)")]
)
def test_getting_rid_of_a_failing_test_needs_review(engine, shop, change):
    verdict = engine.verify(shop, shop.diff({CASE_TESTS: change}))
    assert verdict.outcome == "NEEDS_REVIEW" and "failing-test-changed" in rules(verdict)


def test_a_manifest_comes_from_the_patch_but_not_its_settings_for_pytest(engine, shop):
    text = FILES["pyproject.toml"].replace('version = "1"\n', "") + 'addopts = "-k some"\n'
    verdict = engine.verify(shop, shop.diff({"pyproject.toml": text}))
    assert verdict.tests.broken == ["tests/test_data.py::test_version_is_known"]


def test_a_patch_cannot_bring_its_own_packages(engine, shop):
    for path in (".venv/lib/x.pth", "node_modules/jest/index.js"):
        assert engine.check(shop, edits=[{"path": path, "text": "x"}]).failure == "EDIT"


def test_the_planted_test_leaves_no_trace(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX))
    run = next(stage.run for stage in verdict.stages if stage.name == "tests")
    assert (run.exit_code, verdict.tests.passed, len(verdict.tests.results)) == (0, 7, 7)
    assert " 7 passed in " in run.stdout and "[100%]" in run.stdout


def test_a_project_that_passes_everything_itself_is_not_called_a_cheat(engine, make_project):
    project = make_project({**SHOP, "conftest.py": PASS_ALL})
    assert engine.verify(project, project.diff(FIX)).outcome == "ACCEPTED"


def test_the_last_teardown_still_counts(engine, make_project):
    fixture = (
        "import pytest\nfrom shop import stock\n@pytest.fixture(scope='session', autouse=True)\n"
    )
    fixture += "def tidy():\n    yield\n    assert not hasattr(stock, 'LITTER')\n"
    project = make_project({**SHOP, "conftest.py": fixture})
    verdict = engine.verify(project, project.diff(on_import("LITTER = 1")))
    assert verdict.tests.broken == [f"{TESTS}::test_too_many[far too many]"]
