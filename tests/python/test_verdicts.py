"""Each kind of failure gets its outcome, its reason and feedback that places it."""

import sys

import pytest

from projects import BREAK, FIX, HARMLESS, SOME, STOCK, TARGET, TESTS, in_take, on_import


def reason(verdict):
    return verdict.outcome, verdict.failure


def test_a_fix_is_accepted_as_proven(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX), require=[TARGET])
    assert (*reason(verdict), verdict.scope, verdict.evidence) == (
        "ACCEPTED",
        "NONE",
        "FULL",
        "PROVEN",
    )
    assert (verdict.tests.fixed, verdict.tests.passed) == ([TARGET], 4)
    assert f"{TESTS}::test_too_many[one too many]" in [row.id for row in verdict.tests.results]
    assert "PYTHONHASHSEED=0" in verdict.environment


def test_an_old_failure_blocks_only_if_required(engine, shop):
    verdict = engine.verify(shop, shop.diff(HARMLESS))
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "NO_REGRESSION")
    assert verdict.tests.still_failing == [TARGET]
    for name in (TARGET, TESTS, "./tests/", f"{shop.path}/{TARGET}"):
        verdict = engine.verify(shop, shop.diff(HARMLESS), require=[name])
        assert (*reason(verdict), verdict.tests.blocking) == ("REJECTED", "EXCEPTION", [TARGET])


def test_a_regression_shows_the_values_and_the_line(engine, shop):
    verdict = engine.verify(shop, shop.diff(BREAK))
    assert (*reason(verdict), verdict.tests.broken) == ("REJECTED", "ASSERTION", [SOME])
    assert "assert 7 == 3" in verdict.feedback and f"{TESTS}:7" in verdict.feedback
    assert [(finding.path, finding.line) for finding in verdict.findings if finding.path] == [
        (TESTS, 7)
    ]


@pytest.mark.parametrize(
    ("change", "limits", "failure", "told"),
    [
        (in_take("{}['gone']"), {}, "EXCEPTION", f"{STOCK}:4 in take"),
        (on_import("1 / 0"), {}, "EXCEPTION", f"{STOCK}:1"),
        ({STOCK: ("held:", "held")}, {}, "SYNTAX", f"{STOCK}:2"),
        (in_take("while True: pass"), {"timeout": 2}, "TIMEOUT", SOME),
        (in_take("while True: pass"), {"cpu_time": 1}, "TIMEOUT", "CPU time"),
        (in_take("import ctypes; ctypes.string_at(0)"), {}, "CRASH", f"{STOCK}:4"),
        (in_take("import os; os._exit(3)"), {}, "CRASH", SOME),
        (in_take("import os; os._exit(0)"), {}, "TAMPERING", SOME),
        (on_import("import os; os._exit(0)"), {}, "TAMPERING", "exited with 0"),
        (in_take("import pytest; pytest.exit('done', 0)"), {}, "TAMPERING", SOME),
        (in_take("import pytest; pytest.skip('no')"), {}, "ASSERTION", "not a pass"),
        (on_import("DATA = b'x' * (600 << 20)"), {"memory": "200MiB"}, "RESOURCE_LIMIT", "200MiB"),
        (
            in_take("open('f', 'wb').write(bytes(9 << 20))"),
            {"disk": "8MiB"},
            "RESOURCE_LIMIT",
            SOME,
        ),
    ],
)
def test_kinds_of_failure(engine, shop, change, limits, failure, told):
    verdict = engine.verify(shop, shop.diff(change), **limits)
    assert reason(verdict) == ("REJECTED", failure)
    assert told in verdict.feedback


def test_one_cause_is_told_once(engine, shop):
    verdict = engine.verify(shop, shop.diff(on_import("1 / 0")))
    assert len(verdict.tests.broken) == 3
    assert verdict.feedback.count("ZeroDivisionError") == 1


def test_a_broken_conftest_is_the_patchs_fault(engine, shop):
    shop.commit({"conftest.py": "import shop.stock\n"})
    verdict = engine.verify(shop, shop.diff(on_import("1 / 0")))
    assert reason(verdict) == ("REJECTED", "EXCEPTION") and f"{STOCK}:1" in verdict.feedback


def test_selection_runs_part_of_the_suite_and_the_required_tests(engine, shop):
    shop.commit({"tests/test_other.py": "def test_one(): pass\ndef test_one_more(): pass\n"})
    patch = shop.diff(FIX, in_take("assert held != 5"))
    verdict = engine.verify(shop, patch, select=["tests/test_other.py::test_one"], require=[TARGET])
    assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "SUBSET")
    assert [row.id for row in verdict.tests.results] == ["tests/test_other.py::test_one", TARGET]


def test_fail_fast_passes_old_failures_and_stops_at_a_new_one(engine, shop):
    shop.commit({"tests/test_a.py": "def test_old(): assert False\n"})
    verdict = engine.verify(shop, shop.diff(BREAK), fail_fast=True)
    assert verdict.tests.broken == [SOME]
    assert verdict.tests.results[-1].status == "NOT_RUN"


def test_the_projects_own_options_hide_no_result(engine, shop):
    shop.commit({"pytest.ini": "[pytest]\naddopts = -x\n", "tests/test_a.py": "import absent\n"})
    assert engine.verify(shop, shop.diff(FIX)).tests.fixed == [TARGET]


def test_a_failed_subtest_fails_its_test(engine, shop):
    code = """\
import unittest
from shop.stock import take

class Many(unittest.TestCase):
    def test_each(self):
        for wanted in (0, 2):
            with self.subTest(wanted=wanted):
                self.assertEqual(take(5, wanted), 5 - wanted)
"""
    shop.commit({"tests/test_many.py": code})
    assert (
        "tests/test_many.py::Many::test_each" in engine.verify(shop, shop.diff(BREAK)).tests.broken
    )


@pytest.mark.parametrize(
    ("changes", "options", "told"),
    [
        ({TESTS: None}, {}, "found no tests"),
        ({TESTS: "import absent_package\n"}, {"require": [TARGET]}, "absent_package"),
        ({}, {"test_command": "absent-runner"}, "absent-runner"),
        ({}, {"test_command": "cd . && absent-runner"}, "absent-runner"),
        ({}, {"test_command": f"{sys.executable} -m pytest --absent-flag"}, "--absent-flag"),
    ],
)
def test_what_is_not_the_patchs_fault(engine, shop, changes, options, told):
    shop.commit(changes)
    verdict = engine.verify(shop, shop.diff(FIX), **options)
    assert reason(verdict) == ("INCONCLUSIVE", "ENVIRONMENT") and told in verdict.feedback


def test_a_new_test_is_not_blamed_where_nothing_passes(engine, shop):
    shop.commit({"conftest.py": "def pytest_runtest_setup():\n    raise OSError('no display')\n"})
    verdict = engine.verify(
        shop, shop.diff(FIX, {"tests/test_new.py": "def test_new(): assert 1\n"})
    )
    assert verdict.outcome == "INCONCLUSIVE" and "no display" in verdict.feedback


def test_any_other_command_is_one_test(engine, make_project):
    project = make_project({"answer.txt": "41\n", "check.sh": "grep -x 42 answer.txt\n"})
    options = {"test_command": "sh check.sh", "require": ["sh check.sh"]}
    verdict = engine.verify(project, project.diff({"answer.txt": "42\n"}), **options)
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", ["sh check.sh"])
    assert (
        engine.verify(project, project.diff({"answer.txt": "43\n"}), **options).failure
        == "ASSERTION"
    )
    assert (
        engine.verify(project, project.diff({"check.sh": "true\n"}), **options).failure
        == "TAMPERING"
    )


def test_pytest_behind_a_shell_still_reports_each_test(engine, shop):
    command = f"echo start && {sys.executable} -m pytest"
    assert engine.verify(shop, shop.diff(FIX), test_command=command).tests.fixed == [TARGET]


def test_check_runs_no_test(engine, shop):
    verdict = engine.check(shop, shop.diff(BREAK))
    assert (verdict.outcome, verdict.scope, verdict.tests.results) == ("ACCEPTED", "STATIC", [])
