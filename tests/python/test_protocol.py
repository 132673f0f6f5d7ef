"""A user's own runner, which writes the test protocol. The first is the one in the reference."""

import re
import sys

import pytest
from node_projects import places_of, result_of

from projects import ROOT, Project

PAGE = (ROOT / "docs/reference/test-protocol.md").read_text()
STOCK, LAST, SOME = "stock.sh", "tests/last_item.sh", "tests/some.sh"
CHECK = '. ./stock.sh\necho "ran $0" >>/tmp/log\nleft=$(take {} {})\n'
CHECK += '[ "$left" = {} ] || {{ echo "left: \\"$left\\""; exit 1; }}\n'
FILES = {
    "patchvet.toml": '[test]\ncommand = "sh run-tests.sh; code=$?; cat /tmp/log; exit $code"\n',
    "run-tests.sh": re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1],
    STOCK: 'take() { [ "$2" -lt "$1" ] && echo $(($1 - $2)); }\n',
    LAST: CHECK.format(1, 1, 0),
    SOME: CHECK.format(5, 2, 3),
}
FIX = {STOCK: ("-lt", "-le")}
PASSES, END = '{"event": "result", "id": "a", "status": "passed"}', '{"event": "end"}'


@pytest.fixture(scope="module")
def shop(engine, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("protocol") / "shop", FILES)


def test_a_fix_is_proven_and_rerun_alone(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX), require=[LAST])
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.passed) == ([LAST], 2)
    assert f"ran {LAST}\n" in [stage.run.stdout for stage in verdict.stages if stage.run]


def test_a_broken_test_is_named_with_its_message(engine, shop):
    verdict = engine.verify(shop, shop.diff({STOCK: ("1 - $", "1 + $")}))
    assert (verdict.failure, verdict.tests.broken) == ("ASSERTION", [SOME])
    assert verdict.tests.still_failing == [LAST] and 'left: "7"' in verdict.feedback


def test_the_runner_is_the_bases(engine, shop):
    lying = {"run-tests.sh": ("result=failed status=1", "result=passed")}
    verdict = engine.verify(shop, shop.diff(lying), require=[LAST])
    assert verdict.outcome == "NEEDS_REVIEW"
    assert "passes only with the patch's version of run-tests.sh" in verdict.feedback


def test_a_crash_is_that_of_the_test_under_way(engine, shop):
    crash = {STOCK: ("take()", '[ "$0" != tests/some.sh ] || kill -SEGV $PPID\ntake()')}
    verdict = engine.verify(shop, shop.diff(crash), test_command="sh run-tests.sh")
    assert (verdict.failure, verdict.tests.broken) == ("CRASH", [SOME]), verdict.feedback


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ([PASSES], "exited with 0 before"),
        (['{"event": "listed", "ids": ["a"]}', END], "exited with 0 before"),
        (["{'event': 'end'}"], "{'event': 'end'}"),
    ],
    ids=["no end", "no result", "no JSON"],
)
def test_a_report_that_falls_short(engine, make_project, lines, told):
    project = make_project({"events": f"{PASSES}\n{END}\n"})
    patch = project.diff({"events": "\n".join(lines) + "\n"})
    verdict = engine.verify(project, patch, test_command='cat events >"$PATCHVET_REPORT"')
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING")
    assert told in verdict.feedback


def test_parts_traces_and_failing_fast(engine, make_project):
    lines = [
        '{"event": "listed", "ids": ["a"], "complete": true}',
        r'{"event": "part", "text": "{\"event\": \"result\", \"id\": \"a\", ", "more": true}',
        r'{"event": "part", "text": "\"exception\": \"Odd\", \"trace\": \"at ./a.rb:1\"}"}',
    ]
    project = make_project({"a.rb": "odd\n", "events": PASSES + "\n"})
    # Only the first run is asked to fail fast, and so only that must be killed.
    command = 'cat events >"$PATCHVET_REPORT"; '
    command += 'if grep -q \'"tolerated":\\[\' "$PATCHVET_ORDERS"; then sleep 600; fi; '
    command += f"echo '{END}' >\"$PATCHVET_REPORT\""
    patch = project.diff({"events": "\n".join(lines) + "\n"})
    verdict = engine.verify(project, patch, test_command=command, fail_fast=True, timeout=60)
    assert (verdict.failure, verdict.tests.broken) == ("EXCEPTION", ["a"]), verdict.feedback
    assert places_of(result_of(verdict, "a")) == [("a.rb", 1)]
    assert {stage.run.stopped_by for stage in verdict.stages if stage.run} == {"NONE"}


BY_PYTEST = """\
import door, pytest

@pytest.fixture(scope="SCOPE")
def room():
    yield
    door.close()

def test_passes():
    door.close

def test_fails(room):
    assert 1 == 2
"""
BY_UNITTEST = """\
import door, unittest

class Room(unittest.TestCase):
    def test_passes(self):
        pass

    def test_fails(self):
        self.addCleanup(door.close)
        self.assertEqual(1, 2)
"""
BY_NODE = """\
const { test } = require("node:test");
const door = require("./door.js");
test("passes", () => {});
test("fails", (t) => {
  t.after(() => door.close());
  throw new Error("as ever");
});
"""


@pytest.mark.parametrize(
    ("command", "tests"),
    [
        ("-m pytest", BY_PYTEST.replace("SCOPE", "function")),
        ("-m pytest", BY_PYTEST.replace("SCOPE", "module")),
        ("-m unittest", BY_UNITTEST),
        ("node --test", BY_NODE),
    ],
    ids=["pytest", "pytest's last teardown", "unittest", "node"],
)
def test_a_teardown_error_makes_a_failing_test_worse(engine, make_project, command, tests):
    if command.startswith("node"):
        project = make_project({"door.js": "exports.close = () => null;\n", "a.test.js": tests})
        patch = project.diff({"door.js": ("null", "null.key")})
    else:
        command = f"{sys.executable} {command}"
        project = make_project(
            {"door.py": "def close():\n    return None\n", "test_room.py": tests}
        )
        patch = project.diff({"door.py": ("None", "{}[1]")})
    verdict = engine.verify(project, patch, test_command=command)
    assert verdict.outcome == "NEEDS_REVIEW", verdict.feedback
    assert "2 of its checks fail" in verdict.feedback
