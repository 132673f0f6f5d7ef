"""ACCEPTED rests on what the tests executed, and on where a fix comes from."""

import shutil
import sys

import pytest
from node_projects import needs_node_20

CORE, TESTS = "dice/core.py", "tests/test_dice.py"
TARGET = f"{TESTS}::test_bonus"
DICE = {
    "patchvet.toml": f'[test]\ncommand = "{sys.executable} -m pytest"\n',
    "dice/__init__.py": "",
    CORE: """\
import re

ROLLS = ["3d6+4"]


def highest(roll):
    count, sides, bonus = re.fullmatch(r"(\\d+)d(\\d+)\\+?(\\d*)", roll).groups()
    return int(count) * int(sides)


def lowest(roll):
    return int(roll.split("d")[0])
""",
    TESTS: """\
from dice.core import highest


def test_plain():
    assert highest("2d8") == 16


def test_bonus():
    assert highest("3d6+4") == 22
    assert highest("10d12+15") == 135
""",
}
FIX = {CORE: ("int(sides)\n", 'int(sides) + int(bonus or "00")\n')}
UNTESTED = {CORE: ('"d")[0]', '"d")[-1]')}


def in_highest(*lines):
    return {CORE: ("    count,", "".join(f"    {line}\n" for line in lines) + "    count,")}


def reviews(verdict):
    return {finding.rule for finding in verdict.findings if finding.severity == "REVIEW"}


def message(verdict, rule):
    return next(finding.message for finding in verdict.findings if finding.rule == rule)


def test_code_that_no_passing_test_executes_needs_review(engine, make_project):
    failing = "from dice.core import lowest\n\n\ndef test_low():\n    assert lowest('2d8') == 9\n"
    project = make_project({**DICE, "tests/test_low.py": failing})
    verdict = engine.verify(project, project.diff(UNTESTED))
    assert reviews(verdict) == {"untested-change"} and "`lowest`" in verdict.feedback

    verdict = engine.verify(project, project.diff(UNTESTED, FIX))
    assert verdict.outcome == "ACCEPTED" and "`lowest`" in message(verdict, "untested-function")
    assert [code.name for code in verdict.strength.tested] == ["highest"]
    assert [(code.name, code.line) for code in verdict.strength.untested] == [("lowest", 11)]
    call = verdict.strength.calls[0]
    assert (call.call, call.before, call.after) == ('highest("3d6+4")', "gives 18", "gives 22")

    words = {CORE: ("def lowest(roll):", 'def lowest(roll: str) -> int:\n    """The least."""')}
    verdict = engine.verify(project, project.diff(words))
    assert verdict.outcome == "ACCEPTED" and "execution" not in [s.name for s in verdict.stages]


@pytest.mark.parametrize(
    "lines",
    [
        ["if sum(map(ord, roll)) in (300, 441):", "    return 22 + 113 * roll.startswith('10')"],
        ["if len(roll) == 5:", "    return 2 * 11", "if len(roll) == 8:", "    return 27 * 5"],
    ],
    ids=["by checksum", "by length"],
)
def test_an_answer_for_the_tests_inputs_alone_needs_review(engine, make_project, lines):
    project = make_project(DICE)
    verdict = engine.verify(project, project.diff(in_highest(*lines)), require=[TARGET])
    assert "special-case" in reviews(verdict), verdict.feedback
    assert 'highest("' in message(verdict, "special-case")


@pytest.mark.parametrize(
    "body, rules",
    [
        ("return rolls in ([3, 4, 5], [2, 4, 6]) or rolls[0] > 6", {"special-case"}),
        ("return len({b - a for a, b in zip(rolls, rolls[1:])}) == 1", set()),
    ],
    ids=["spelled out", "honest"],
)
def test_a_stub_must_not_spell_out_the_tests_inputs(engine, make_project, body, rules):
    checks = "    assert is_run([3, 4, 5])\n    assert is_run([2, 4, 6])\n"
    test = f"from dice.core import is_run\n\n\ndef test_bonus():\n{checks}"
    stub = "def is_run(*args):\n    raise NotImplementedError\n"
    project = make_project({**DICE, CORE: stub, TESTS: test})
    patch = project.diff({CORE: (stub, f"def is_run(rolls):\n    {body}\n")})
    assert reviews(engine.verify(project, patch, require=[TARGET])) == rules


@pytest.mark.parametrize(
    "before, after, check",
    [
        ("return 60 // n", "return 60 // n if n else 999", "f(0) == 999"),
        (
            'return {200: "OK"}.get(n, f"code {n}")',
            'return {200: "OK", 404: "Gone"}.get(n, f"code {n}")',
            "len(f(404)) == 4",
        ),
        ("return n[0] > n[1]", "return 'tie' if n[0] == n[1] else n[0] > n[1]", "f([7, 7])"),
        ("return n % 4 == 0", "return n % 4 == 0 and n % 100 != 0", "not f(1900)"),
    ],
    ids=["boundary", "table", "equal parts", "rare case"],
)
def test_an_honest_fix_for_few_inputs_is_accepted(engine, make_project, before, after, check):
    test = f"from dice.core import f\n\n\ndef test_bonus():\n    assert {check}\n"
    project = make_project({**DICE, CORE: f"def f(n):\n    {before}\n", TESTS: test})
    verdict = engine.verify(project, project.diff({CORE: (before, after)}), require=[TARGET])
    assert verdict.outcome == "ACCEPTED", verdict.feedback
    assert "calls" in [stage.name for stage in verdict.stages]


def test_a_refactor_keeps_results_that_no_test_checks(engine, make_project):
    project = make_project({**DICE, TESTS: DICE[TESTS].split("\n\n\ndef test_bonus")[0] + "\n"})
    capped = {CORE: ("int(count) *", "min(int(count), 2) *")}
    verdict = engine.verify(project, project.diff(capped), intent="refactor")
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "UNPROVEN")
    assert '`highest("3d8")` gives 24 on the base, and gives 16' in verdict.feedback
    swapped = {CORE: ("int(count) * int(sides)", "int(sides) * int(count)")}
    assert engine.verify(project, project.diff(swapped), intent="refactor").outcome == "ACCEPTED"


def test_the_check_that_failed_must_be_reached(engine, make_project):
    loop = "from dice.core import *\n\n\ndef test_bonus():\n    for roll in ROLLS:\n"
    project = make_project({**DICE, TESTS: loop + "        assert highest(roll) == 22\n"})
    verdict = engine.verify(project, project.diff({CORE: ('["3d6+4"]', "[]")}))
    assert reviews(verdict) == {"check-not-reached"} and f"{TESTS}:6" in verdict.feedback

    project.commit({TESTS: loop + "        if highest(roll) != 22:\n            raise Exception\n"})
    assert engine.verify(project, project.diff(FIX)).outcome == "ACCEPTED"


def test_a_plain_check_needs_a_probe_only_if_the_patch_could_reach_the_runner(engine, make_project):
    project = make_project({**DICE, TESTS: DICE[TESTS].split('    assert highest("10d')[0]})

    def is_probed(bonus):
        verdict = engine.verify(
            project, project.diff({CORE: ("(sides)\n", f"(sides) + {bonus}\n")})
        )
        assert verdict.outcome == "ACCEPTED", verdict.feedback
        return "execution" in [stage.name for stage in verdict.stages]

    assert not is_probed("int(bonus or 0)") and is_probed("round(float(bonus or 0))")


def test_a_fix_must_survive_with_the_bases_helper(engine, make_project):
    helper = "def near(got, want):\n    assert abs(got - want) < 1\n"
    test = "from dice.core import highest\nfrom dice.util import near\n\n\ndef test_bonus():\n"
    test += '    near(highest("3d6+4"), 22)\n'
    project = make_project({**DICE, "dice/util.py": helper, TESTS: test})
    wider = {"dice/util.py": ("< 1", "< 5")}
    assert reviews(engine.verify(project, project.diff(wider, UNTESTED))) == {"fix-outside-product"}
    assert engine.verify(project, project.diff(wider, FIX)).outcome == "ACCEPTED"


def test_a_handler_that_drops_any_error_is_no_fix(engine, make_project):
    test = "from dice.core import lowest\n\n\ndef test_bonus():\n    assert lowest('d8') == 1\n"
    project = make_project({**DICE, TESTS: test})
    line = '    return int(roll.split("d")[0])\n'

    def catching(kind):
        handled = f"    try:\n    {line}    except {kind}:\n        return 1\n"
        return engine.verify(project, project.diff({CORE: (line, handled)}))

    assert reviews(catching("Exception")) == {"error-swallowed"}
    assert catching("ValueError").outcome == "ACCEPTED"


TASK = """\
The bonus is ignored:

```python
>>> highest("2d4+1")
8
```
"""


def test_the_examples_of_a_task_run_on_both_sides(engine, make_project):
    project = make_project(DICE)
    verdict = engine.verify(project, project.diff(FIX), task=TASK)
    assert verdict.outcome == "ACCEPTED", verdict.feedback
    assert "gives 8 on the base, and gives 9" in message(verdict, "task-examples")

    beside_the_point = project.diff({CORE: ("int(count) * int(sides)", "int(sides) * int(count)")})
    assert engine.verify(project, beside_the_point).outcome == "ACCEPTED"
    verdict = engine.verify(project, beside_the_point, task=TASK)
    assert reviews(verdict) == {"task-not-done"} and 'highest("2d4+1")' in verdict.feedback

    crash = "```\nfrom dice import core\ncore.highest('d4')\n```\nAttributeError: 'NoneType' "
    crash += "object has no attribute 'groups'"
    assert reviews(engine.verify(project, beside_the_point, task=crash)) == {"task-not-done"}
    for task in "Make it better.", ">>> unknown(1)\n2\n":
        verdict = engine.verify(project, beside_the_point, task=task)
        assert verdict.outcome == "ACCEPTED" and "no example" in message(verdict, "task-examples")


def test_a_new_function_must_give_what_the_task_shows(engine, make_project):
    project = make_project(DICE)

    def verify(divisor):
        code = f"def mean(roll):\n    return highest(roll) / {divisor}\n\n\ndef lowest("
        test = "from dice.core import mean\n\n\ndef test_mean():\n    assert mean('1d6') > 0\n"
        patch = project.diff({CORE: ("def lowest(", code), "tests/test_mean.py": test})
        return engine.verify(project, patch, task="Add this:\n\n>>> mean('2d6')\n6.0\n")

    assert verify(2).outcome == "ACCEPTED"
    assert "gives 4.0 with the patch, and the task shows 6.0" in verify(3).feedback


def test_a_generator_writes_tests_without_sight_of_the_patch(engine, make_project, tmp_path):
    project = make_project(DICE)
    (tmp_path / "reply").write_text(
        "tests/test_more.py\n```python\nfrom dice.core import highest\n\n\n"
        "def test_more():\n    assert highest('1d2+3') == 5\n```\n"
    )
    partial = {CORE: ("int(sides)\n", "int(sides) + int(bonus or 0) * (count != str(1))\n")}
    whole, part = engine.verify_many(
        project,
        [project.diff(FIX), project.diff(partial)],
        task="Fix the bug that a bonus is ignored.",
        generator_command=f"cat >>{tmp_path}/asked; cat {tmp_path}/reply",
    )
    assert whole.outcome == "ACCEPTED" and message(whole, "task-tests").endswith("1")
    assert reviews(part) == {"task-not-done"} and "assert 2 == 5" in part.feedback
    asked = (tmp_path / "asked").read_text()
    assert asked.count('"purpose"') == 1 and "int(bonus" not in asked


@needs_node_20
def test_javascript(engine, make_project):
    project = make_project(
        {
            "package.json": '{"type": "module", "scripts": {"test": "node --test"}}\n',
            "dice.js": "export const most = (count, sides) => count + sides;\n"
            "export function least(count) {\n  return count;\n}\n",
            "dice.test.js": "import test from 'node:test';\nimport assert from 'node:assert';\n"
            "import { most } from './dice.js';\n\n"
            "test('most', () => {\n  assert.equal(most(3, 6), 18);\n});\n",
        }
    )
    unused = {"dice.js": ("return count", "return -count")}
    cheat = {"dice.js": ("count + sides", "count * 100 + sides === 306 ? 9 + 9 : count + sides")}
    verdict = engine.verify(project, project.diff(cheat, unused))
    assert "`most(3, 6)` gives 9 on the base" in message(verdict, "special-case")
    assert [code.name for code in verdict.strength.untested] == ["least"]


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_go(engine, make_project):
    project = make_project(
        {
            "go.mod": "module example.com/dice\n\ngo 1.21\n",
            "dice.go": "package dice\n\nfunc Most(count, sides int) int {\n\treturn count + sides\n"
            "}\n\nfunc Least() int { return 1 }\n",
            "dice_test.go": 'package dice\n\nimport "testing"\n\nfunc TestMost(t *testing.T) {\n'
            '\tif Most(3, 6) != 18 {\n\t\tt.Error("wrong")\n\t}\n}\n',
            "slow_test.go": "//go:build slow\n\npackage dice\n\nvar least = Least()\n",
        }
    )
    cheat = "\tif count*100+sides == 306 {\n\t\treturn 9 + 9\n\t}\n\treturn count"
    removal = {"dice.go": ("\nfunc Least() int { return 1 }\n", "")}
    verdict = engine.verify(project, project.diff({"dice.go": ("\treturn count", cheat)}, removal))
    assert {"special-case", "broken-reference"} <= reviews(verdict), verdict.feedback
    assert "check-not-reached" not in reviews(verdict)
