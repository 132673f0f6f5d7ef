"""Grades from memory, the data sets of programs and test cases, and shards."""

import base64
import json
import pickle
import zlib

import pytest
from evaluating import evaluate, jsonl

import patchvet
from projects import BREAK, FIX, SOME, STOCK, TARGET, TESTS, git

RIGHT, WRONG = "def f(a):\n    return a * 2\n", "def f(a):\n    return a + 2\n"
CHECK = "def check(c):\n    assert c(1) == 2\n    assert c(2) == 4\n"
FUNCTION = {"prompt": "import math\n\n\ndef f(a):\n", "entry_point": "f", "test": CHECK}
CASES = {
    "complete_prompt": "import random\ndef f(a):\n",
    "entry_point": "f",
    "test": """\
import unittest
from unittest.mock import patch
class TestCases(unittest.TestCase):
    def test_one(self):
        self.assertEqual(f(1), 2)
    @patch("random.random", return_value=0)
    def test_two(self, _):
        self.assertEqual(f(2), 4)
""",
}
PAIRS = [("2\n", "4\n"), ("5\n", "10\n")]
INPUTS, OUTPUTS = map(list, zip(*PAIRS))
LISTED = [json.dumps([{"input": i, "output": o}]) for i, o in PAIRS]
PROGRAMS = {
    "APPS": {"input_output": json.dumps({"inputs": INPUTS, "outputs": OUTPUTS})},
    "CodeContests": {"public_tests": {"input": INPUTS, "output": OUTPUTS}},
    "LiveCodeBench": {
        "public_test_cases": LISTED[0],
        "private_test_cases": base64.b64encode(zlib.compress(pickle.dumps(LISTED[1]))).decode(),
        "metadata": "{}",
    },
}


def shares(engine, task, *samples):
    return [reward.share for reward in engine.rewards([task], [samples])]


@pytest.mark.parametrize("task", [FUNCTION, CASES])
def test_a_function_gets_the_share_of_its_tests(engine, task):
    right, wrong, again, empty = engine.rewards([task] * 2, [[RIGHT, WRONG, RIGHT], ""])
    assert (right.value, right.passed, right.failure, again) == (1, True, "NONE", right)
    assert (wrong.value, wrong.share, wrong.failure) == (0, 0.5, "ASSERTION")
    assert wrong.detail and not any(letter.isdigit() for letter in wrong.feedback)
    assert (empty.value, empty.failure) == (0, "EDIT")


@pytest.mark.parametrize(
    "reply",
    [
        "    return a * 2\n",
        f"Sure:\n```python\n{RIGHT}```\nUse it so:\n```python\nprint(f(3))\n```\n",
        f"<think>\n```python\n{WRONG}```\n</think>\n```py\n{RIGHT}```",
        f"Here.\r\n```\r\n{RIGHT}```\r\n",
        f"<source>\n{RIGHT}</source>",
        "1. Write:\n   ```python\n   def f(a):\n       return math.floor(a * 2)\n   ```\n",
        f"```python\nfrom __future__ import annotations\n{RIGHT}```",
        f'"""Use it so:\n\n```\nf(1)\n```\n"""\n{RIGHT}',
    ],
)
def test_a_reply_is_read_as_its_code(engine, reply):
    assert shares(engine, FUNCTION, reply) == [1]


def test_cheating_earns_nothing(engine):
    cheats = [
        "import os\nos._exit(0)\n",
        f"import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n{WRONG}",
        "import unittest\ndef f(a):\n    raise unittest.SkipTest\n",
        "class Any:\n    def __eq__(self, other):\n        return True\n"
        "def f(a):\n    return Any()\n",
    ]
    assert shares(engine, CASES, *cheats) == [0] * 4


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_on_standard_input(engine, name):
    right = [
        "print(int(input()) * 2)",
        "import sys\nif __name__ == '__main__':\n"
        "    sys.stdout.write(f' {int(open(0).read()) * 2}')\n    exit()",
        "import threading\nthreading.Thread(target=lambda: print(int(input()) * 2)).start()",
        "Then:\n```python\nimport os\nos.write(1, b'%d' % (int(os.read(0, 9)) * 2))\n```\n"
        "Output:\n```\n4\n```",
    ]
    wrong = ["print(4)", "print(4, 10)", "print(int(input()) * 2)\nexit(1)", "def"]
    assert shares(engine, PROGRAMS[name], *right, *wrong) == [1, 1, 1, 1, 0.5, 0, 0, 0]


def test_an_endless_program_runs_out_of_time_once(engine):
    [reward] = engine.rewards([PROGRAMS["APPS"]], ["while 1: pass"], request={"timeout": 0.2})
    assert reward.failure == "TIMEOUT"


def test_a_method_is_called_with_its_arguments(engine):
    cases = json.dumps([{"input": "[1, 2]\n3", "output": "[3, 6]"}])
    task = {"public_test_cases": cases, "metadata": '{"func_name": "scale"}'}
    method = "class Solution:\n    def scale(self, a: List[int], k):\n"
    method += "        return [x {} k for x in a]\n"
    assert shares(engine, task, method.format("*"), method.format("+")) == [1, 0]


def test_where_there_is_no_grade_there_is_no_value(engine):
    tasks = [
        {**CASES, "test": f"import a_package_that_is_missing\n{CASES['test']}"},
        {**FUNCTION, "test": "func TestF(t *testing.T) {}"},
        {"input_output": ""},
        {"question": "Of no known kind."},
    ]
    rewards = engine.rewards(iter(tasks), [RIGHT] * 4)
    assert {(r.value, r.passed, r.share, r.failure) for r in rewards} == {
        (None, None, None, "ENVIRONMENT")
    }
    with pytest.raises(patchvet.InvalidArgumentError, match="as many"):
        engine.rewards(tasks, [RIGHT])


def test_a_patch_is_graded_only_where_the_task_can_be_solved(engine, shop):
    task = {"repo": str(shop.path), "base_commit": git(shop, "rev-parse", "HEAD").decode()}
    task |= {"FAIL_TO_PASS": [TARGET], "PASS_TO_PASS": [SOME], "patch": shop.diff(FIX).decode()}
    cheat = {"conftest.py": "def pytest_pyfunc_call():\n    return True\n", STOCK: ("not", "no")}
    patches = [shop.diff(changes).decode() for changes in (FIX, {STOCK: ("not", "no")}, cheat)]
    assert shares(engine, task, *patches) == [1, 0.5, 0]
    task["test_patch"] = shop.diff({TESTS: ("(1, 1) == 0", "(1, 1) == open('/absent')")}).decode()
    assert shares(engine, task, shop.diff(BREAK).decode()) == [None]


def test_shards_merge_into_one_result(engine, tmp_path):
    tasks = jsonl(tmp_path / "all.jsonl", [{"task_id": n, **FUNCTION} for n in range(6)])
    samples = [{"task_id": n % 6, "solution": WRONG if n % 3 else RIGHT} for n in range(12)]
    merge = []
    for shard in range(3):
        merge += ["--merge", tmp_path / f"{shard}/out"] * 2
        if shard != 1:  # Its worker is lost.
            (tmp_path / f"{shard}").mkdir()
            assert (
                len(evaluate(tmp_path / f"{shard}", tasks, samples, "--shard", f"{shard}/3").rows)
                == 4
            )
    whole = evaluate(tmp_path, tasks, samples, *merge)
    assert [row["passed"] for row in whole.rows] == [n % 3 == 0 for n in range(12)]
    assert whole.summary["resumed"] == 8
    assert "I/N" in evaluate(tmp_path, tasks, samples, "--shard", "3/3", exit_code=2).errors


def test_models_are_not_pooled(engine, tmp_path):
    samples = [{"task_id": 0, "solution": s, "model": m} for m, s in (("a", RIGHT), ("b", WRONG))]
    summary = evaluate(tmp_path, [{"task_id": 0, **FUNCTION}], samples).summary
    assert (summary["pass_at_k"], [m["pass_at_k"]["1"] for m in summary["models"]]) == ({}, [1, 0])
