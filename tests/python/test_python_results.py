"""What the pytest and unittest runners report of a test, and where the fork server cannot serve."""

import os
import shutil
import sys
import time
from pathlib import Path

import pluggy
import pytest

import patchvet
from projects import BREAK, FIX, HARMLESS, SOME, STOCK, TESTS, on_import

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = CACHE / "patchvet-build/tools"

CASES = '''\
import doctest, subprocess, sys, time, unittest
from unittest import mock

def check(number):
    assert number < 2, f"{number} is too large"

class Cases(unittest.TestCase):
    def test_some_fail(self):
        for number in range(4):
            with self.subTest(number=number, of=object()):
                if number == 0:
                    self.skipTest("not yet")
                check(number)

    def test_unnamed(self):
        for number in (0, 2):
            with self.subTest():
                check(number)

    def test_one_skips(self):
        for number in range(2):
            with self.subTest(number):
                if number:
                    self.skipTest("not yet")

    def test_all_skip(self):
        with self.subTest():
            self.skipTest("not yet")

    def test_skips_after_a_subtest(self):
        with self.subTest():
            pass
        self.skipTest("the rest")

    @unittest.expectedFailure
    def test_expected(self):
        check(2)

    @unittest.expectedFailure
    def test_unexpected(self):
        pass

    def test_busy_child(self):
        mock.patch("time.process_time", lambda: 0).start()
        mock.patch("os.times", None).start()
        busy = "import time\\nwhile time.process_time() < 0.2: pass"
        subprocess.run([sys.executable, "-Sc", busy])

    def test_broken(self):
        check(2)

    @unittest.skip("never")
    def test_broken_not(self):
        pass

    def test_idle(self):
        time.sleep(0.2)

def examples():
    """
    >>> 1 + 1
    3
    >>> 2 + 2
    4
    >>> 3 + 3
    7
    """

def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite(__name__))
    return tests
'''

MARKS = """\
import pytest

@pytest.mark.xfail
def test_loose():
    pass

@pytest.mark.xfail(strict=True)
def test_strict():
    pass

@pytest.mark.xfail
def test_fails():
    raise KeyError("lost")
"""

FIXTURE = """\
import pytest

def test_each(subtests):
    for number in range(4):
        with subtests.test("small", number=number):
            if number == 0:
                pytest.skip()
            assert number < 2

@pytest.mark.xfail
def test_marked(subtests):
    with subtests.test():
        assert 1 == 2
"""


def install(kind, packages):
    if not (TOOLS / kind).is_dir():
        pytest.skip("run scripts/install-test-tools")
    shutil.copytree(TOOLS / kind, packages, dirs_exist_ok=True)


def rows_by_name(verdict):
    return {row.id.replace("::", ".").rpartition(".")[2]: row for row in verdict.tests.results}


@pytest.fixture(params=["pytest", "old pytest", "unittest"])
def command(request, shop, make_virtualenv):
    if request.param == "unittest":
        return f"{sys.executable} -m unittest discover -s tests"
    if request.param == "pytest":
        return f"{sys.executable} -m pytest --doctest-modules tests"
    install("old_pytest", make_virtualenv(shop.path / ".venv"))
    # It cannot rewrite assertions for today's Python.
    return "python3 -m pytest --assert=plain --doctest-modules tests"


def test_subtests_marks_and_cpu_time(engine, shop, command):
    shop.commit({"tests/test_cases.py": CASES, "tests/test_marks.py": MARKS})
    verdict = engine.verify(shop, shop.diff(HARMLESS), test_command=command)
    rows = rows_by_name(verdict)
    assert "test_some_fail" in rows, verdict.feedback
    some = rows["test_some_fail"]
    assert some.failed_subtests == [f"(number={n}, of=<object object at 0x...>)" for n in (2, 3)]
    assert "2 is too large" in some.message and [frame.line for frame in some.frames] == [13, 5]
    assert rows["test_unnamed"].failed_subtests == ["(<subtest>) #2"]
    assert rows["examples"].failed_subtests == ["1 + 1", "3 + 3"]
    expected = {
        "test_some_fail": ("FAILED", "AssertionError"),
        "test_broken_not": ("SKIPPED", ""),
        "test_one_skips": ("PASSED", ""),
        "test_all_skip": ("SKIPPED", ""),
        "test_skips_after_a_subtest": ("SKIPPED", ""),
        "test_expected": ("SKIPPED", "xfail"),
        "test_unexpected": ("PASSED", "xpass"),
    }
    if "pytest" in command:
        expected["test_loose"] = ("PASSED", "")
        expected["test_strict"] = ("PASSED", "xpass")
        expected["test_fails"] = ("SKIPPED", "xfail")
        assert "KeyError: 'lost'" in rows["test_fails"].message
        assert [frame.line for frame in rows["test_fails"].frames] == [13]
    assert {name: (rows[name].status, rows[name].exception) for name in expected} == expected
    assert "2 is too large" in rows["test_expected"].message
    assert [frame.line for frame in rows["test_expected"].frames] == [37, 5]
    assert rows["test_busy_child"].cpu_seconds > 0.15 > rows["test_idle"].cpu_seconds


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="needs pytest 9")
def test_the_fixture_for_subtests(engine, shop):
    shop.commit({"tests/test_each.py": FIXTURE})
    rows = rows_by_name(engine.verify(shop, shop.diff(HARMLESS)))
    assert rows["test_each"].failed_subtests == ["[small] (number=2)", "[small] (number=3)"]
    assert (rows["test_marked"].status, rows["test_marked"].exception) == ("SKIPPED", "xfail")


def test_an_old_pytest_proves_a_fix_and_places_an_error(engine, shop, make_virtualenv):
    install("old_pytest", make_virtualenv(shop.path / ".venv"))
    shop.commit({"patchvet.toml": None, "pytest.ini": "[pytest]\naddopts = --assert=plain\n"})
    verdict = engine.verify(shop, shop.diff(FIX))
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    verdict = engine.verify(shop, shop.diff(on_import("from shop import nothing")))
    assert "ImportError" in verdict.feedback and f"{STOCK}:1" in verdict.feedback


@pytest.mark.parametrize(
    "how", ["python3 -m pytest --color=yes", "FORCE_COLOR=1 python3 -m pytest"]
)
def test_feedback_has_no_colours(engine, shop, how):
    test = "from shop.stock import take\ndef test_text():\n    assert [take(5, 2)] == [3]\n"
    own = "def test_own():\n    assert take(5, 1) == 4, '\\33[1;31mloud\\33[0m\\33]8;;x\\7 link'\n"
    shop.commit({TESTS: test + own})
    feedback = engine.verify(shop, shop.diff(BREAK), test_command=f"{how} -vv").feedback
    assert "[7] == [3]" in feedback and "loud link" in feedback
    assert "\x1b" not in feedback and "x1b" not in feedback


def test_a_floor_for_coverage_is_told_as_such_and_spares_subsets(engine, shop, make_virtualenv):
    install("coverage", make_virtualenv(shop.path / ".venv"))
    options = "[pytest]\naddopts = --cov=shop --cov-fail-under=100\n"
    shop.commit({**FIX, "patchvet.toml": None, "pytest.ini": options})
    verdict = engine.verify(shop, shop.diff(on_import("def unused():\n    return 1")))
    assert verdict.outcome == "REJECTED" and verdict.feedback.startswith("No test fails, but")
    assert "Required test coverage" in verdict.feedback and "exception" not in verdict.feedback
    verdict = engine.verify(shop, shop.diff(HARMLESS), select=[SOME])
    assert (verdict.outcome, verdict.tests.failed) == ("ACCEPTED", 0)


UNITTEST = "python3 -m unittest discover -s tests"
RATE = """\
import unittest, {0}

class Rate(unittest.TestCase):
    def test_it(self):
        self.assertEqual({0}.RATE, 2)
"""


@pytest.mark.parametrize("name", ["json", "string"])
def test_unittest_imports_the_projects_module_of_a_standard_name(engine, make_project, name):
    project = make_project({f"{name}.py": "RATE = 1\n", "tests/test_rate.py": RATE.format(name)})
    verdict = engine.verify(
        project, project.diff({f"{name}.py": ("1", "2")}), test_command=UNITTEST
    )
    assert verdict.tests.fixed == ["test_rate.Rate.test_it"], verdict.feedback


def test_unittest_finds_an_editable_install_at_the_process_level(
    engine, make_project, make_virtualenv
):
    files = {"lib/tax.py": "RATE = 1\n", "tests/test_rate.py": RATE.format("tax")}
    project = make_project({".gitignore": ".venv/\n", **files})
    (make_virtualenv(project.path / ".venv") / "tax.pth").write_text(f"{project.path}/lib\n")
    with patchvet.Engine(process_level=True) as own:
        verdict = own.verify(
            project, project.diff({"lib/tax.py": ("1", "2")}), test_command=UNITTEST
        )
    assert verdict.tests.fixed == ["test_rate.Rate.test_it"], verdict.feedback


def test_a_random_seed_is_new_in_each_run(engine, shop):
    shop.commit({TESTS: "def test_it():\n    raise KeyError(hash('word'))\ndef test_z(): pass\n"})
    command = "PYTHONHASHSEED=random python3 -m pytest"
    verdicts = [engine.verify(shop, shop.diff(each), test_command=command) for each in (FIX, BREAK)]
    assert len({verdict.tests.results[0].message for verdict in verdicts}) == 2


def verify_without_a_stall(engine, shop):
    """The host would give a server 30 s to answer."""
    started = time.monotonic()
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.outcome == "ACCEPTED" and time.monotonic() - started < 29, verdict.feedback
    return verdict


def test_a_project_that_pytest_itself_imports_runs_cold(engine, shop, make_virtualenv):
    packages = make_virtualenv(shop.path / ".venv")
    (packages / "editable.pth").write_text(f"{shop.path}/src\n")
    # The host's copy must not stand in for it.
    (packages / "hide.pth").write_text(
        "import sys; sys.meta_path.insert(0, type('', (), {'find_spec': lambda name, *_: "
        f"name == 'pluggy' and sys.meta_path[-1].find_spec(name, ['{shop.path}/src']) or None}}))\n"
    )
    shutil.copytree(Path(pluggy.__file__).parent, shop.path / "src/pluggy")
    shop.commit({"patchvet.toml": None, ".gitignore": ".venv/\n__pycache__/\n"})
    assert not verify_without_a_stall(engine, shop).isolation.warm


@pytest.mark.parametrize(
    ("on_load", "warm"),
    [
        ("import os\nos.write(1, b'x' * 200_000)\nos.write(2, b'x' * 200_000)", True),
        ("import os, time\nif not os.fork():\n    time.sleep(600)", False),
    ],
    ids=["prints much", "leaves a process"],
)
def test_an_unruly_plugin_does_not_stall(engine, shop, make_virtualenv, on_load, warm):
    packages = make_virtualenv(shop.path / ".venv")
    about = packages / "helper-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: helper\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[pytest11]\nhelper = helper\n")
    (packages / "helper.py").write_text(on_load + "\n")
    shop.commit({"patchvet.toml": None})
    verdict = verify_without_a_stall(engine, shop)
    assert verdict.isolation.warm == (warm and verdict.isolation.level == "namespaces")
