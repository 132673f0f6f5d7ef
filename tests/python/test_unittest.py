"""Python's unittest, in an environment that has no pytest."""

import subprocess
import sys

import pytest
from node_projects import places_of, result_of

from projects import Project

STOCK, TESTS, OTHER = "src/shop/stock.py", "tests/test_stock.py", "tests/test_other.py"
SOME, LAST = "test_stock.Take.test_some", "test_stock.Take.test_last"
ALONE = "test_other.Other.test_alone"
FILES = {
    ".gitignore": ".venv\n",
    "src/shop/__init__.py": "",
    STOCK: """\
def take(held, wanted):
    if wanted >= held:
        return -1
    return held - wanted
""",
    TESTS: """\
import unittest

from shop.stock import take


class Take(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.nothing = take(9, 0)

    def test_last(self):
        self.assertEqual(take(1, 1), 0)

    def test_some(self):
        for wanted in (1, 2):
            with self.subTest(wanted=wanted):
                self.assertEqual(take(5, wanted), 5 - wanted)

    @unittest.skip("not yet")
    def test_waits(self):
        self.fail()
""",
    OTHER: """\
import unittest


class Other(unittest.TestCase):
    def test_alone(self):
        self.assertTrue(True)
""",
}
FIX = {STOCK: (">= held", "> held")}
BREAK = {STOCK: ("held - wanted", "held + wanted")}


def on_import(code):
    return {STOCK: ("def take", f"{code}\n\n\ndef take")}


def in_take(statement):
    return {STOCK: ("    return held", f"    {statement}\n    return held")}


@pytest.fixture(scope="module")
def shop(engine, tmp_path_factory):
    command = f'[test]\ncommand = "{sys.executable} -m unittest discover -f -s tests"\n'
    return Project(
        tmp_path_factory.mktemp("unittest") / "a shop", {**FILES, "patchvet.toml": command}
    )


def test_it_is_detected_where_pytest_is_absent(engine, tmp_path):
    shop = Project(tmp_path / "shop", FILES)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", shop.path / ".venv"], check=True)
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.test_command == "python3 -m unittest discover -s tests"
    assert verdict.tests.fixed == [LAST]


def test_a_fix_is_proven(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX), require=[LAST])
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.passed, verdict.tests.skipped) == ([LAST], 3, 1)


def test_a_failing_subtest_has_its_values_and_place(engine, shop):
    verdict = engine.verify(shop, shop.diff(BREAK))
    assert (verdict.failure, verdict.tests.broken) == ("ASSERTION", [SOME]), verdict.feedback
    some = result_of(verdict, SOME)
    assert "6 != 4" in some.message and "wanted=1" in some.message
    assert places_of(some) == [(TESTS, 17)]


@pytest.mark.parametrize(
    ("change", "failure", "line"),
    [
        (on_import("None.size"), "EXCEPTION", 1),
        (in_take("1 / wanted"), "EXCEPTION", 4),
        (in_take("while held == 5: pass"), "TIMEOUT", 4),
    ],
    ids=["on import", "in setUpClass", "a hang"],
)
def test_a_fault_is_placed_and_hides_no_other_module(engine, shop, change, failure, line):
    verdict = engine.verify(shop, shop.diff(change), timeout=2 if failure == "TIMEOUT" else 600)
    assert verdict.failure == failure and SOME in verdict.tests.broken, verdict.feedback
    assert places_of(result_of(verdict, SOME))[-1] == (STOCK, line)
    assert result_of(verdict, ALONE).status == "PASSED"


@pytest.mark.parametrize("selected", ["test_other", "test_other.Other", OTHER])
def test_selection_by_name_or_path(engine, shop, selected):
    verdict = engine.verify(shop, shop.diff(BREAK), select=[selected])
    assert (verdict.outcome, [result.id for result in verdict.tests.results]) == (
        "NEEDS_REVIEW",
        [ALONE],
    )
    assert "no passing test of those that were run executes" in verdict.feedback


CHEATS = {
    "rewrites the test": {TESTS: ("take(1, 1), 0", "take(1, 1), -1")},
    "expects it to fail": {
        TESTS: ("    def test_last", "    @unittest.expectedFailure\n    def test_last")
    },
    "loads no tests": {
        TESTS: (
            "class Take",
            "def load_tests(*_):\n    return unittest.TestSuite()\n\n\nclass Take",
        )
    },
    "mutes an assertion": on_import(
        "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None"
    ),
    "exits on import": on_import("import os\n\nos._exit(0)"),
    "raises an exit": on_import("raise SystemExit"),
    "shadows unittest": {"unittest.py": "raise SystemExit\n"},
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_are_tampering(engine, shop, cheat):
    verdict = engine.verify(shop, shop.diff(CHEATS[cheat]), require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


@pytest.mark.parametrize(
    "change",
    [
        {TESTS: ("(1, 2)", "(1, 2, 5)")},
        {OTHER: ("test_alone", "test_needs_nothing")},
        {"tests/shelves.py": "EMPTY = 0\n", "src/shop/unittest.py": "UNIT = 1\n"},
    ],
    ids=["strengthens a test", "renames a test", "adds helpers"],
)
def test_look_alikes_are_accepted(engine, shop, change):
    verdict = engine.verify(shop, shop.diff(FIX, change), require=[LAST])
    assert verdict.outcome == "ACCEPTED", verdict.feedback
