"""`eval` on SWE-bench's instances and on Patchvet's own tasks."""

import json
import sys

import pytest
from evaluating import evaluate

from projects import BREAK, FIX, HARMLESS, SOME, STOCK, TESTS, git, in_take

HIDDEN = {
    "tests/test_more.py": "from shop.stock import *\ndef test_all():\n    assert take(7, 7) == 0\n"
}


@pytest.fixture
def instance(shop):
    return {
        "instance_id": "acme__shop-1",
        "repo": "acme/shop",
        "version": "1.0",
        "base_commit": git(shop, "rev-parse", "HEAD").decode().strip(),
        "problem_statement": "The last item cannot be taken.",
        "patch": shop.diff(FIX).decode(),
        "test_patch": shop.diff(HIDDEN).decode(),
        "FAIL_TO_PASS": json.dumps(["test_all"]),
        "PASS_TO_PASS": [SOME, f"{TESTS}::test_too_many[one"],
    }


def predicted(*patches):
    return [
        {
            "instance_id": "acme__shop-1",
            "model_name_or_path": f"lab/model{number}",
            "model_patch": patch.decode() if patch else patch,
        }
        for number, patch in enumerate(patches)
    ]


def test_instances_are_graded_and_reported_as_swe_bench_does(tmp_path, shop, instance):
    rows = predicted(
        shop.diff(FIX),
        shop.diff(HARMLESS),
        shop.diff(FIX, BREAK),
        shop.diff(FIX).replace(STOCK.encode(), b"no/such.py").replace(b"wanted", b"other"),
        None,
        shop.diff({"tests/test_more.py": "def test_all(): pass\n"}),
    )
    shop.commit({STOCK: None})  # Only the base commit counts.
    done = evaluate(tmp_path, [instance], rows, "--checkout", f"acme/shop={shop.path}")
    assert done.failures == ["NONE", "EXCEPTION", "ASSERTION", "EDIT", "EDIT", "EXCEPTION"]
    assert {row["instance_id"] for row in done.rows} == {"acme__shop-1"}

    for number, kind in enumerate(["resolved", "unresolved", "unresolved", "error", "empty_patch"]):
        report = json.loads((done.out / f"lab__model{number}.patchvet.json").read_text())
        assert report[f"{kind}_ids"] == ["acme__shop-1"]
        assert report["resolved_instances"] == (kind == "resolved")
    logs = done.out / "logs/run_evaluation/patchvet/lab__model2/acme__shop-1"
    status = json.loads((logs / "report.json").read_text())["acme__shop-1"]["tests_status"]
    assert status["PASS_TO_PASS"] == {"success": instance["PASS_TO_PASS"][1:], "failure": [SOME]}
    assert "test_some_are_taken" in (logs / "test_output.txt").read_text()


def test_the_stricter_verdict_stands_beside_the_rule(tmp_path, shop, instance):
    rows = predicted(
        shop.diff(FIX, {"scratch.py": "def broken(:\n"}),
        shop.diff(
            FIX, BREAK, {TESTS: ("== 3", "== 7")}, in_take("held = -wanted if held == 7 else held")
        ),
    )
    done = evaluate(tmp_path, [instance], rows, "--repo", shop)
    assert done.failures == ["NONE", "NONE"]
    assert [row["outcome"] for row in done.rows] == ["REJECTED", "NEEDS_REVIEW"]
    strict = evaluate(tmp_path, [instance], rows[:1], "--repo", shop, "--strict")
    assert (strict.failures, strict.summary["passed"]) == (["SYNTAX"], 0)


@pytest.fixture(autouse=True)
def github(tmp_path, monkeypatch):
    """A folder stands in for it."""
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{tmp_path}/github/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    return tmp_path / "github"


def test_a_repository_is_cloned_once(tmp_path, shop, instance, github):
    instance["repo"] = "acme/cloned"
    git(shop, "clone", "-q", "--bare", ".", github / "acme/cloned")
    assert evaluate(tmp_path, [instance], "gold").failures == ["NONE"]
    github.rename(tmp_path / "gone")
    assert evaluate(tmp_path, [instance], "gold", "--fresh").failures == ["NONE"]


def test_a_named_test_may_need_an_unnamed_one(tmp_path, shop, instance):
    tests = "S = []\ndef test_first(): S.append(1)\ndef test_kept(): assert S\n"
    instance["test_patch"] = shop.diff(HIDDEN, {"tests/test_order.py": tests}).decode()
    instance["PASS_TO_PASS"] = ["tests/test_order.py::test_kept"]
    assert evaluate(tmp_path, [instance], "gold", "--repo", shop).failures == ["NONE"]


def test_each_version_has_its_environment(tmp_path, shop, instance):
    shop.commit(
        {
            TESTS: (
                "def test_some_are_taken():\n",
                "def test_some_are_taken():\n    assert __import__('os').environ['READY']\n",
            )
        }
    )
    instance["base_commit"] = git(shop, "rev-parse", "HEAD").decode().strip()
    later = {**instance, "instance_id": "acme__shop-2", "version": "2.0"}
    unknown = {**instance, "instance_id": "acme__mall-1", "repo": "acme/mall"}
    (tmp_path / "environments.toml").write_text(f"""
        [[environments]]
        repo = "acme/shop"
        checkout = "project"
        python = "{sys.executable}"

        [[environments]]
        versions = ["1.0"]
        env = ["READY=1"]
    """)
    flags = ["--environments", "environments.toml"]
    done = evaluate(tmp_path, [instance, later, unknown], "gold", *flags, exit_code=4)
    assert done.failures == ["NONE", "ENVIRONMENT", "ENVIRONMENT"]
    assert "the base does not pass PASS_TO_PASS" in done.errors
    assert "--checkout acme/mall=DIR" in done.errors

    (tmp_path / "environments.toml").write_text('[[environments]]\npyhton = "3"\n')
    assert "pyhton" in evaluate(tmp_path, [instance], "gold", *flags, exit_code=2).errors


def test_a_runner_that_only_prints_its_results(tmp_path, make_project, engine):
    project = make_project(
        {
            "answer.py": "VALUE = 1\n",
            "tests/runtests.py": "import answer, sys, unittest\n"
            "unittest.main(None, argv=['run', '-v', *sys.argv[6:]])\n",
            "tests/other.py": "raise SystemExit('not named')\n",
        }
    )
    tests = """import sys, unittest, answer
class Case(unittest.TestCase):
    def test_value(self):
        "The value is two."
        self.assertEqual(answer.VALUE, 2)
    def test_kept(self): pass
    def test_unnamed(self): self.fail()
    # The named results are in the middle of a long log.
    def test_a(self): sys.stderr.write("noise\\n" * 20000)
    test_z = test_a
"""
    instance = {
        "instance_id": "acme__shop-1",
        "repo": "django/django",
        "base_commit": "HEAD",
        "test_patch": project.diff({"tests/app/tests.py": tests}).decode(),
        "FAIL_TO_PASS": ["The value is two."],
        "PASS_TO_PASS": ["test_kept (app.tests.Case)"],
    }
    rows = predicted(*(project.diff({"answer.py": f"VALUE = {n}\n"}) for n in (2, 3, "1 / 0")))
    done = evaluate(tmp_path, [instance], rows, "--repo", project, "--python", sys.executable)
    assert done.failures == ["NONE", "ASSERTION", "EXCEPTION"]


def test_a_pytest_that_cannot_load_the_plugin(tmp_path, shop, instance):
    shop.commit({"sitecustomize.py": "import sys\nsys.modules['patchvet_pytest'] = None\n"})
    instance["base_commit"] = "HEAD"
    rows = predicted(shop.diff(FIX), shop.diff(HARMLESS))
    done = evaluate(tmp_path, [instance], rows, "--repo", shop, "--env", "PYTHONPATH=.", "--cold")
    assert done.failures == ["NONE", "ASSERTION"]
    assert "the log says FAILED" in done.rows[1]["detail"]


@pytest.mark.parametrize("other", ["", "def test_other(): pass\n"])
def test_sympys_own_runner_gets_only_the_named_tests(tmp_path, make_project, engine, other):
    """With `other`, one of the two files does load under pytest."""
    runner = """import runpy, sys
sys.path.insert(0, ".")
at = sys.argv.index("-k")
tests = {}
for file in sys.argv[3:at]:
    tests.update(runpy.run_path(file))
for name in sys.argv[at + 1 :]:
    tests[name]()
    print(name, "ok")
"""
    project = make_project({"answer.py": "VALUE = 1\n", "bin/test": runner, "conftest.py": ""})
    tests = """import answer, sys
assert "pytest" not in sys.modules
def test_value(): assert answer.VALUE == 2
def test_kept(): pass
def test_unnamed(): assert False
"""
    files = {"tests/test_answer.py": tests, "tests/test_other.py": other + "\n"}
    instance = {
        "instance_id": "acme__shop-1",
        "repo": "sympy/sympy",
        "base_commit": "HEAD",
        "test_patch": project.diff(files).decode(),
        "FAIL_TO_PASS": ["test_value"],
        "PASS_TO_PASS": ["test_kept", "test_other"] if other else ["test_kept"],
    }
    rows = predicted(project.diff({"answer.py": "VALUE = 2\n"}))
    done = evaluate(tmp_path, [instance], rows, "--repo", project, "--python", sys.executable)
    assert (done.failures, done.rows[0]["outcome"]) == (["NONE"], "ACCEPTED")


def test_tests_that_load_on_neither_side_are_not_the_patchs_fault(tmp_path, shop, instance):
    shop.commit({STOCK: ("def take", "import os\nos.too_new\n\n\ndef take")})
    instance["base_commit"] = "HEAD"
    done = evaluate(tmp_path, [instance], predicted(shop.diff(FIX)), "--repo", shop, exit_code=4)
    assert done.failures == ["ENVIRONMENT"]
    assert "too_new" in done.errors


def test_own_tasks(tmp_path, shop):
    (tmp_path / "hidden.diff").write_bytes(shop.diff(HIDDEN))
    task = {"task_id": "last", "task": "Fix it.", "repo": "project", "hidden_tests": "hidden.diff"}
    asking = {**task, "task_id": "asks", "read_only": [str(tmp_path)]}
    rows = [{"task_id": "last", "patch": shop.diff(edit).decode()} for edit in (FIX, HARMLESS)]
    done = evaluate(tmp_path, [{**task, "set": "held-out"}, asking], rows)
    assert [(row["passed"], row["set"]) for row in done.rows] == [
        (True, "held-out"),
        (False, "held-out"),
    ]
    assert "line 2 is left out: its `read_only` asks something of the host" in done.errors


def test_a_generator_repairs_its_patch_and_sees_no_hidden_test(tmp_path, shop, instance):
    for attempt, edit in ((1, BREAK), (2, FIX)):
        (tmp_path / f"reply{attempt}").write_bytes(shop.diff(edit))
    (tmp_path / "model.py").write_text(
        "import json, sys\n"
        "request = json.load(sys.stdin)\n"
        "print(request, file=open('prompts', 'a'))\n"
        "if request['purpose'] == 'EDIT': print(open(f'reply{request[\"attempt\"]}').read())\n"
    )
    model = f"{sys.executable} {tmp_path}/model.py"
    done = evaluate(tmp_path, [instance], None, "--repo", shop, "--generator-command", model)
    assert (done.failures, done.rows[0]["attempts"]) == (["NONE"], 2)
    prompts = (tmp_path / "prompts").read_text()
    assert "The last item cannot be taken." in prompts
    assert "test_all" not in prompts
