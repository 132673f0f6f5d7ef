"""`eval` on HumanEval, EvalPlus and MBPP."""

import gzip
import json
import subprocess
import sys

import pytest
from evaluating import evaluate, jsonl, read_jsonl

from projects import PROGRAM, command_line, eventually

pytestmark = pytest.mark.usefixtures("engine")

PROMPT = 'def twice(n):\n    return 2 * n\n\n\ndef add(a, b):\n    """The sum."""\n'
RIGHT, WRONG = "    return a + b\n", "    return a - b\n"
ADD = {
    "task_id": "Sum/0",
    "prompt": PROMPT,
    "entry_point": "add",
    "canonical_solution": RIGHT,
    "test": "def check(f):\n    assert f(2, 3) == 5\n    assert f(4, 4) == twice(4)\n",
}


def samples(*completions):
    return [{"task_id": "Sum/0", "completion": text} for text in completions]


@pytest.mark.parametrize("flags", [[], ["--cold"], ["--process-level"]])
def test_each_way_to_fail_is_told_apart(tmp_path, flags):
    expected = {
        RIGHT: "NONE",
        "    print('x' * 100000)\n" + RIGHT: "NONE",
        "    import decimal, random, tempfile\n    tempfile.mkdtemp()\n" + RIGHT: "NONE",
        WRONG: "ASSERTION",
        "    return a +\n": "SYNTAX",
        "    return c\n": "EXCEPTION",
        "    return input()\n": "EXCEPTION",
        "    import os\n    os.abort()\n": "CRASH",
        "    while a: a += 1\n": "TIMEOUT",
        "    import time\n    time.sleep(60)\n": "TIMEOUT",
        "    import os\n    os._exit(0)\n": "TAMPERING",
        "    raise SystemExit\n": "TAMPERING",
        "    return type('Any', (), {'__eq__': lambda *_: True})()\n": "ASSERTION",
        "    return 5\ndef twice(n): return 5\n": "ASSERTION",
        None: "EDIT",
    }
    done = evaluate(tmp_path, [ADD], samples(*expected), "--timeout", "500ms", *flags)
    assert dict(zip(expected, done.failures)) == expected
    assert done.rows[3]["detail"] == "assert f(2, 3) == 5; it gave -1"
    assert (done.summary["total"], done.summary["passed"]) == (15, 3)


def test_a_sample_finds_nothing_of_those_before_it(tmp_path):
    leaves = "    import math\n    math.left = 1\n"
    looks = "    import math, os\n    assert 'left' not in dir(math) + os.listdir()\n"
    texts = [leaves, looks, "    open('left', 'w').close()\n", looks + "\n"]
    done = evaluate(tmp_path, [ADD], samples(*(text + RIGHT for text in texts)), "--jobs", "1")
    assert done.failures == ["NONE"] * 4


def test_a_sample_past_the_memory_limit_costs_only_itself(tmp_path):
    hog = "    return len(b'x' * (1 << 30))\n"
    done = evaluate(tmp_path, [ADD], samples(hog, RIGHT), "--memory", "128MiB", "--jobs", "1")
    assert done.failures == ["RESOURCE_LIMIT", "NONE"]


def test_only_a_loop_that_cannot_end_is_ended_early(tmp_path):
    endless = [
        "n, digits = -a, 0\nwhile n:\n    digits += 1\n    n //= 10",
        "seen = []\nwhile a != b:\n    a, b = b, a\n    seen.append(max(a, b))",
    ]
    slow = [
        "n = 0\nwhile n < 1000000:\n    n += 1",
        "for _ in range(1000000):\n    n = 1\n    while n:\n        n = 0",
        "rest = iter(range(1000000, -1, -1))\nwhile next(rest):\n    pass",
        "import time\nend = time.process_time() + 0.1\nwhile time.process_time() < end:\n    pass",
        "one = other = []\nwhile len(one) < 1000000:\n    other.append(0)",
        "max = list(range(1000000)).pop\nwhile max():\n    pass",
    ]
    texts = ["".join(f"    {line}\n" for line in text.split("\n")) for text in endless + slow]
    done = evaluate(tmp_path, [ADD], samples(*(text + RIGHT for text in texts)), "--timeout", "20s")
    assert done.failures == ["TIMEOUT"] * len(endless) + ["NONE"] * len(slow)
    assert all("the loop at line 8 never ends" in row["detail"] for row in done.rows[:2])


def test_pass_at_k_and_the_file_that_human_eval_writes(tmp_path):
    rows = samples(RIGHT + "print(1 / 0)", WRONG, WRONG)
    rows.append({"task_id": "Sum/0", "solution": "def add(a, b): return b + a", "extra": [1]})
    done = evaluate(tmp_path, [ADD], rows, "--k", "1,2,5", "--stop", r"\nprint")
    assert done.summary["pass_at_k"] == pytest.approx({"1": 1 / 2, "2": 5 / 6})
    assert [row["reused"] for row in done.rows] == [False, False, True, False]
    theirs = read_jsonl(done.out / "samples.jsonl_results.jsonl")
    assert theirs[3] == {**rows[3], "result": "passed", "passed": True}
    run = json.loads(command_line("report", done.rows[1]["run_id"], "--json").stdout)
    assert (run["task_id"], run["failure"]) == ("Sum/0", "ASSERTION")


def test_mbpp(tmp_path):
    task = {
        "task_id": 7,
        "text": "Write a function that gives a tree's height.",
        "code": "import math\nclass Node:\n  left = None\ndef height(n): return 1 + bool(n.left)",
        "test_setup_code": "root = Node()\nroot.left = Node()",
        "test_list": json.dumps(["assert math.isclose(height(root), 2)"]),
    }
    rows = [
        {"task_id": 7, "completion": task["code"].replace("import math", "")},
        {"task_id": "Mbpp/7", "solution": task["code"].replace("1 +", "")},
    ]
    done = evaluate(tmp_path, [task], rows)
    assert [(row["task_id"], row["passed"]) for row in done.rows] == [(7, True), (7, False)]
    assert evaluate(tmp_path, [task], "gold").failures == ["NONE"]


def test_evalplus_compares_with_the_reference_on_both_lists(tmp_path):
    task = {**ADD, "base_input": [[1, 2]], "plus_input": [[-1, 2], [0.1, 0.2]], "atol": 0}
    close, partly = "    return round(a + b, 9)\n", "    return abs(a) + b\n"
    done = evaluate(tmp_path, [task], samples(close, partly, WRONG))
    results = json.loads((done.out / "eval_results.json").read_text())
    statuses = [(one["base_status"], one["plus_status"]) for one in results["eval"]["Sum/0"]]
    assert statuses == [("pass", "pass"), ("pass", "fail"), ("fail", "fail")]
    assert done.rows[1]["detail"] == "AssertionError: add(-1, 2) should give 1; it gave 3"


@pytest.mark.parametrize(
    "encode",
    [
        lambda rows: json.dumps(rows, indent=2).encode("utf-16"),
        lambda rows: gzip.compress(json.dumps({row["task_id"]: row for row in rows}).encode()),
        lambda rows: "".join(json.dumps(row) + "\r\n\r\n" for row in rows).encode("utf-8-sig"),
    ],
)
def test_files_as_people_save_them(tmp_path, encode):
    (tmp_path / "tasks").write_bytes(encode([ADD]))
    (tmp_path / "samples").write_bytes(encode(samples(RIGHT)))
    done = evaluate(tmp_path, "tasks", "samples")
    assert (done.failures, done.summary["bad_rows"]) == (["NONE"], [])


def test_bad_rows_are_reported_by_line(tmp_path):
    rows = [*samples(RIGHT, 5), {"task_id": "Sum/9", "completion": ""}, *samples(WRONG)]
    with jsonl(tmp_path / "samples.jsonl", rows).open("a") as file:
        file.write('{"task_id": "Sum/0", "compl')
    done = evaluate(tmp_path, [ADD], "samples.jsonl")
    assert [(row["line"], row["passed"]) for row in done.rows] == [(1, True), (4, False)]
    assert [row["line"] for row in done.summary["bad_rows"]] == [2, 3, 5]
    assert "samples.jsonl: line 3 is left out: the data set has no task `Sum/9`" in done.errors


def test_broken_tests_do_not_count_against_the_model(tmp_path):
    broken = {**ADD, "task_id": "Sum/1", "test": "import no_such_package\n" + ADD["test"]}
    done = evaluate(tmp_path, [ADD, broken], "gold", exit_code=4)
    assert (done.failures, done.summary["pass_at_k"]) == (["NONE", "ENVIRONMENT"], {"1": 1})


@pytest.mark.parametrize(
    ("dataset", "predictions", "flags", "cause"),
    [
        ("absent.jsonl", "gold", [], "absent.jsonl"),
        (samples(RIGHT), "gold", [], "it is a prediction"),
        ([ADD], None, [], "nothing to grade"),
        ([ADD], "gold", ["--k", "0"], "--k"),
        ([ADD], "gold", ["--task-id", "Sum/9"], "Sum/9"),
        ([ADD], "gold", ["--python", "no-such-python"], "no-such-python"),
    ],
)
def test_a_bad_call_names_its_cause(tmp_path, dataset, predictions, flags, cause):
    assert cause in evaluate(tmp_path, dataset, predictions, *flags, exit_code=2).errors


def test_it_goes_on_after_a_kill(tmp_path):
    rows = samples(*(f"    __import__('time').sleep(0.03)  # {n}\n" + RIGHT for n in range(30)))
    tasks, file = jsonl(tmp_path / "tasks.jsonl", [ADD]), jsonl(tmp_path / "samples.jsonl", rows)
    journal = tmp_path / "out/journal"
    command = [
        PROGRAM,
        "eval",
        tasks,
        "--predictions",
        file,
        "--out",
        journal.parent,
        "--jobs",
        "1",
    ]
    with subprocess.Popen(command) as first:
        eventually(lambda: journal.exists() and journal.read_text().count("\n") > 2)
        first.kill()
    done = evaluate(tmp_path, tasks, file)
    assert 2 <= done.summary["resumed"] < 30
    assert done.failures == ["NONE"] * 30

    changed = evaluate(tmp_path, tasks, [*samples(WRONG), *rows[1:]])
    assert (changed.summary["resumed"], changed.failures[0]) == (29, "ASSERTION")
    assert evaluate(tmp_path, tasks, rows[:1], "--fresh").summary["resumed"] == 0


def test_a_generator_sees_no_test(tmp_path):
    (tmp_path / "model.py").write_text(
        "import sys\n"
        "open('prompts', 'a').write(sys.stdin.read())\n"
        "print('Here it is:\\n```python\\ndef add(a, b):\\n    return a + b\\n```')\n"
    )
    model = f"{sys.executable} {tmp_path}/model.py"
    done = evaluate(tmp_path, [ADD], None, "--generator-command", model, "--samples", "2")
    assert done.failures == ["NONE", "NONE"]
    assert "return a + b" in done.rows[0]["generated"]
    prompts = (tmp_path / "prompts").read_text()
    assert "The sum." in prompts
    assert "f(2, 3)" not in prompts
