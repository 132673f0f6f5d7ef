"""`affected`, and the tests that `fail_fast` runs first."""

import json

import pytest
from embedding import McpClient

from projects import Project, command_line

SUMS, WORDS = "calc/sums.py", "calc/words.py"
ADDS, SHOUTS = "tests/test_sums.py::test_adds", "tests/test_words.py::TestWords::test_shouts"
CALC = {
    "calc/__init__.py": "",
    SUMS: """\
BASE = 10


def add(a, b):
    return _plus(a, b)


def _plus(a, b):
    return a + b


def double(a):
    return 2 * a


def table():
    return [1, 2]
""",
    WORDS: "def shout(word):\n    return word.upper()\n",
    "tests/test_sums.py": """\
import pytest

from calc import sums


@pytest.fixture(scope="module")
def table():
    return sums.table()


def test_adds():
    assert sums.add(1, 2) == 3


@pytest.mark.parametrize("number", [1, 2])
def test_doubles(number, table):
    assert sums.double(number) == number * table[1]
""",
    "tests/test_words.py": """\
import time

from calc.words import shout


def test_slowly():
    time.sleep(0.6)


class TestWords:
    def test_shouts(self):
        assert shout("a") == "A"
""",
}
SAME_SUM = {SUMS: ("a + b", "b + a")}
WHISPER = {WORDS: ("upper", "lower")}


@pytest.fixture(scope="module")
def calc(tmp_path_factory, engine):
    """Its base has been run once. No test changes it."""
    project = Project(tmp_path_factory.mktemp("calc") / "calc", CALC)
    assert engine.verify(project, project.diff(SAME_SUM)).outcome == "ACCEPTED"
    return project


def ran(verdict):
    return [row.id for row in verdict.tests.results if row.status != "NOT_RUN"]


def remark(verdict):
    return next(found.message for found in verdict.findings if found.rule == "affected-tests")


def stages(verdict):
    return [stage.name for stage in verdict.stages]


def test_only_the_tests_that_reach_the_change_run_and_the_verdict_says_so(engine, calc):
    verdict = engine.verify(calc, calc.diff(SAME_SUM), affected=True)
    assert (verdict.outcome, verdict.scope, ran(verdict)) == ("ACCEPTED", "SUBSET", [ADDS])
    assert "1 of the base's 5" in remark(verdict) and verdict.tests.missing == []


def test_an_agent_can_ask_for_them_over_mcp(calc):
    patch = calc.diff(SAME_SUM).decode()
    with McpClient("--repo", calc) as client:
        for affected, scope, passed in ((True, "SUBSET", 1), (False, "FULL", 5)):
            verdict = client.call("verify", patch=patch, affected=affected)["structuredContent"]
            assert (verdict["scope"], verdict["tests"]["passed"]) == (scope, passed)


def test_required_and_added_tests_run_too(engine, calc):
    new = {"tests/test_new.py": "def test_new():\n    assert 1 + 1 == 2\n"}
    verdict = engine.verify(calc, calc.diff(SAME_SUM, new), affected=True, require=[SHOUTS])
    assert ran(verdict) == ["tests/test_new.py::test_new", ADDS, SHOUTS]
    assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "SUBSET")


def test_an_affected_test_that_breaks_rejects(calc):
    done = command_line(
        "verify", "--repo", calc, "--affected", "--json", "-", stdin=calc.diff(WHISPER)
    )
    assert done.returncode == 1 and json.loads(done.stdout)["tests"]["broken"] == [SHOUTS]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({SUMS: ("BASE = 10", "BASE = 11")}, "calc/sums.py:1"),
        ({SUMS: ("[1, 2]", "[0, 2]")}, "shared fixture"),
        ({**SAME_SUM, "tests/test_input.json": "{}\n"}, "tests/test_input.json"),
        ({"calc/data.json": "{}\n"}, "calc/data.json"),
        ({**SAME_SUM, "tests/conftest.py": "X = 1\n"}, "tests/conftest.py"),
    ],
)
def test_all_run_where_any_may_be_affected(engine, calc, change, reason):
    verdict = engine.verify(calc, calc.diff(change), affected=True)
    assert (verdict.scope, len(ran(verdict))) == ("FULL", 5) and reason in remark(verdict)


def test_calls_in_threads_and_other_processes_count(engine, make_project):
    tests = """\
import subprocess, sys
from concurrent.futures import ThreadPoolExecutor
from calc.words import shout

def test_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(shout, "a").result() == "A"

def test_process():
    code = "from calc.words import shout; assert shout('a') == 'A'"
    assert subprocess.call([sys.executable, "-c", code]) == 0
"""
    project = make_project({**CALC, "tests/test_words.py": tests})
    verdict = engine.verify(project, project.diff(WHISPER), affected=True)
    assert verdict.scope == "SUBSET"
    assert [id.rpartition("_")[2] for id in verdict.tests.broken] == ["process", "thread"]


@pytest.mark.parametrize(
    ("tests", "change"),
    [
        (  # What a cache keeps.
            "import functools\n@functools.lru_cache\ndef loud():\n    return shout('a')\n"
            "def test_first(): loud()\ndef test_it(): assert loud() == 'A'\n",
            WHISPER,
        ),
        (  # What an earlier test leaves.
            "state = []\ndef test_first(): state.append('A')\ndef test_calls(): shout('')\n"
            "def test_it(): assert shout('a') in state\n",
            WHISPER,
        ),
        (  # The process of a shared fixture.
            "import pytest, subprocess, sys\n@pytest.fixture(scope='module')\ndef said():\n"
            "    code = 'from calc.words import shout; print(shout(chr(97)))'\n"
            "    return subprocess.check_output([sys.executable, '-c', code])\n"
            "def test_first(said): shout('')\ndef test_it(said): assert said == b'A\\n'\n",
            WHISPER,
        ),
        (  # Another file of tests.
            "import test_sums\ndef test_it(): assert test_sums.sums.BASE\n",
            {"tests/test_sums.py": ("import sums", "import sums\nsums.BASE = 0")},
        ),
    ],
)
def test_a_test_that_depends_on_the_change_without_a_call_is_run(
    engine, make_project, tests, change
):
    project = make_project(
        {**CALC, "tests/test_words.py": "from calc.words import shout\n" + tests}
    )
    verdict = engine.verify(project, project.diff(change), affected=True)
    assert verdict.tests.broken == ["tests/test_words.py::test_it"]


def test_another_runner_runs_all(engine, calc):
    verdict = engine.verify(calc, calc.diff(SAME_SUM), affected=True, test_command="true")
    assert verdict.scope == "FULL" and "cannot be traced" in remark(verdict)


def test_solve_accepts_only_on_all_the_tests(engine, calc):
    replies = [calc.diff(WHISPER).decode(), calc.diff(SAME_SUM).decode()]
    solution = engine.solve(
        calc,
        "Tidy up",
        lambda request: replies[request.attempt - 1],
        require=[ADDS],
        intent="refactor",
        affected=True,
    )
    first, second = (attempt.verdict for attempt in solution.attempts)
    assert (first.scope, first.tests.broken) == ("SUBSET", [SHOUTS])
    assert (second.outcome, second.scope, len(ran(second))) == ("ACCEPTED", "FULL", 5)


def test_fail_fast_rejects_on_the_likeliest_tests(engine, calc):
    verdict = engine.verify(calc, calc.diff(WHISPER), fail_fast=True)
    assert (verdict.outcome, verdict.scope, ran(verdict)) == ("REJECTED", "SUBSET", [SHOUTS])
    assert "tests" not in stages(verdict) and stages(verdict).count("rerun") == 2


def test_fail_fast_accepts_only_on_all_the_tests(engine, calc):
    verdict = engine.verify(calc, calc.diff(SAME_SUM), fail_fast=True)
    assert (verdict.outcome, verdict.scope, len(ran(verdict))) == ("ACCEPTED", "FULL", 5)
    assert "likeliest tests" in stages(verdict)


def test_a_test_that_needs_the_one_before_it_is_not_blamed_on_the_patch(engine, make_project):
    tests = """\
import time
from calc import sums
state = []

def test_first():
    time.sleep(0.6)
    state.append(1)

def test_second():
    assert sums.add(1, 2) == 3 and state
"""
    project = make_project({**CALC, "tests/test_sums.py": tests, "tests/test_words.py": ""})
    for options in ({}, {"fail_fast": True}):
        verdict = engine.verify(project, project.diff(SAME_SUM), **options)
        assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "FULL")
    assert "likeliest tests" in stages(verdict)
