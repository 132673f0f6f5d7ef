"""Repositories with several suites: each that a change can reach is run, under one verdict."""

import json

import pytest

import patchvet
from projects import command_line

PYPROJECT = '[project]\nname = "{}"\nversion = "1"\ndependencies = {}\n[tool.pytest.ini_options]\n'
NODE_HEAD = "const test = require('node:test'), assert = require('node:assert');\n"


def python(folder, name, settings="", needs=(), check="double(2) == 4", head=""):
    files = {
        "pyproject.toml": PYPROJECT.format(name, json.dumps(list(needs))) + settings,
        f"{name}.py": f"{head}def double(x):\n    return x * 2\n",
        f"tests/test_{name}.py": f"from {name} import *\n\n\ndef test_it():\n    assert {check}\n",
    }
    return {folder + path: text for path, text in files.items()}


def node(folder, script="node --test test/"):
    files = {
        "package.json": json.dumps({"name": "web", "scripts": {"test": script}}),
        "half.js": "module.exports = (x) => Math.floor(x / 2);\n",
        "test/half.test.js": NODE_HEAD
        + "test('even', () => assert.equal(require('../half')(4), 2));\n",
    }
    return {folder + path: text for path, text in files.items()}


ROOT = python("", "core", 'testpaths = ["tests"]\n')
USER = python(
    "plugins/user/",
    "user",
    'pythonpath = ["../.."]\n',
    needs=["core"],
    check="core.double(3) == 6",
    head="import core\n",
)
UNUSABLE = python("tools/gpu/", "gpu", needs=["core", "nowhere"], head="import nowhere\n")
MIXED = {**ROOT, **node("web/"), **USER, **python("plugins/apart/", "apart")}

CORE_TEST = "tests/test_core.py::test_it"
USER_TEST = "plugins/user/tests/test_user.py::test_it"
APART_TEST = "plugins/apart/tests/test_apart.py::test_it"
EVEN, ODD = "web/test/half.test.js::even", "web/test/half.test.js::odd"
ROUND_UP = {"web/half.js": ("floor", "ceil")}
ODD_TEST = {
    "web/test/half.test.js": (
        "test('even'",
        "test('odd', () => assert.equal(require('../half')(3), 2));\ntest('even'",
    )
}


def change(path, to):
    return {path: ("x * 2", to)}


def ids(verdict):
    return {result.id for result in verdict.tests.results}


def rules(verdict):
    return {finding.rule for finding in verdict.findings}


@pytest.fixture
def judge(engine, make_project):
    def on(files):
        project = make_project(files)

        def verify(*changes, **options):
            return engine.verify(project, project.diff(*changes), **options)

        verify.project = project
        return verify

    return on


def test_a_change_reaches_its_own_suite_and_those_that_depend_on_it(judge):
    verify = judge(MIXED)
    verdict = verify(change("core.py", "x + x"))
    assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "FULL")
    assert ids(verdict) == {CORE_TEST, USER_TEST}

    verdict = verify(change("core.py", "x + 2"))
    assert (verdict.outcome, verdict.tests.broken) == ("REJECTED", [USER_TEST])
    assert USER_TEST in verdict.feedback

    verdict = verify(change("plugins/apart/apart.py", "x"), fail_fast=True)
    assert (verdict.outcome, verdict.scope, ids(verdict)) == ("REJECTED", "SUBSET", {APART_TEST})


def test_a_further_suite_proves_a_fix_and_judges_by_its_base(judge):
    verify = judge(MIXED)
    verdict = verify(ROUND_UP, ODD_TEST)
    assert (verdict.outcome, verdict.evidence, verdict.scope) == ("ACCEPTED", "PROVEN", "FULL")
    assert (verdict.tests.proving, ids(verdict)) == ([ODD], {CORE_TEST, EVEN, ODD})

    tests = {"plugins/apart/tests/test_apart.py": ("== 4", "== 2")}
    verdict = verify(change("plugins/apart/apart.py", "x"), tests)
    assert (verdict.outcome, rules(verdict)) == ("NEEDS_REVIEW", {"test-rewritten"})

    cheat = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\ndef double"
    verdict = verify({"plugins/apart/apart.py": ("def double", cheat)}, review={"*": "allow"})
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING")


def test_tests_of_any_suite_can_be_named(judge):
    verify = judge(MIXED)
    harmless = change("core.py", "x + x")
    assert ids(verify(harmless, require=[APART_TEST])) == {CORE_TEST, USER_TEST, APART_TEST}
    verdict = verify(harmless, select=["plugins/apart"], require=[CORE_TEST])
    assert (verdict.scope, ids(verdict)) == ("SUBSET", {CORE_TEST, APART_TEST})
    with pytest.raises(patchvet.InvalidArgumentError, match="does not exist"):
        verify(harmless, select=[APART_TEST + "s"])


def test_hidden_tests_of_a_further_suite_must_pass_and_stay_hidden(judge):
    verify = judge(MIXED)
    test = "from apart import *\n\n\ndef test_secret():\n    assert double('7') == 14\n"
    hidden = verify.project.diff({"plugins/apart/tests/test_hidden.py": test}).decode()
    verdict = verify(change("core.py", "x + x"), hidden_tests_text=hidden)
    assert verdict.tests.blocking == ["plugins/apart/tests/test_hidden.py::test_secret"]
    assert verdict.outcome == "REJECTED" and "secret" not in verdict.feedback
    verdict = verify(change("plugins/apart/apart.py", "int(x) * 2"), hidden_tests_text=hidden)
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN")


def test_a_suite_that_cannot_run_holds_up_only_changes_to_its_own_code(judge):
    verify = judge({**ROOT, **UNUSABLE})
    verdict = verify(change("core.py", "x + x"))
    assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "SUBSET")
    assert "suite-not-run" in rules(verdict)
    verdict = verify(change("tools/gpu/gpu.py", "x + x"))
    assert verdict.outcome == "INCONCLUSIVE" and "tools/gpu" in verdict.feedback
    assert verify(change("tools/gpu/gpu.py", "x + x"), change("core.py", "x")).outcome == "REJECTED"


def test_examples_run_only_if_changed_and_fixtures_never(judge):
    fixture = python("tests/fixtures/red/", "red", check="False")
    files = {**ROOT, **python("examples/demo/", "demo", needs=["core"]), **fixture}
    files["pyproject.toml"] += 'norecursedirs = ["fixtures"]\n'
    verify = judge(files)
    verdict = verify(change("core.py", "x + x"), change("tests/fixtures/red/red.py", "x"))
    assert (verdict.outcome, verdict.scope, ids(verdict)) == ("ACCEPTED", "FULL", {CORE_TEST})
    assert verify(change("examples/demo/demo.py", "x")).outcome == "REJECTED"


def test_projects_in_subfolders_need_no_manifest_at_the_root(judge):
    check = "double(int(open('../shared/n.cfg').read())) == 4"
    files = {**python("api/", "api", check=check), **node("web/"), "shared/n.cfg": "2\n"}
    verify = judge({**files, "admin/package.json": "{}", "admin/app.js": "let a = 1;\n"})
    verdict = verify(ROUND_UP)
    assert (verdict.outcome, verdict.scope) == ("ACCEPTED", "FULL") and EVEN in ids(verdict)
    assert verify({"shared/n.cfg": "3\n"}).tests.broken == ["api/tests/test_api.py::test_it"]
    verdict = verify({"admin/app.js": ("1", "2")})
    assert verdict.outcome == "NEEDS_REVIEW" and "untested-change" in rules(verdict)
    assert verify(ROUND_UP, python("new/", "new", check="False")).outcome != "ACCEPTED"
    assert verify(ROUND_UP, {"patchvet.toml": '[test]\ncommand = "true"\n'}).outcome != "ACCEPTED"


def test_two_languages_in_one_folder_and_ids_that_are_not_paths(judge):
    plain = {
        "cli/package.json": json.dumps({"scripts": {"test": "sh check.sh"}}),
        "cli/check.sh": "echo 1..1; grep -q 1 one.js && echo ok 1 one || echo not ok 1 one\n",
        "cli/one.js": "module.exports = 1;\n",
        "cli/test/helper.js": "",
    }
    verify = judge({**ROOT, "tests/test_more.py": "def test_more(): pass\n", **node(""), **plain})
    assert verify({"half.js": ("/ 2", "/ 3")}).tests.broken == ["test/half.test.js::even"]
    broken = verify({"cli/one.js": ("1", "2")}).tests.broken
    assert len(broken) == 1 and broken[0].startswith("cli::")
    assert broken[0] in ids(verify(change("core.py", "x + x"), require=broken))


def test_the_users_command_is_the_only_suite(judge):
    verdict = judge(MIXED)(change("core.py", "x + 2"), test_command="python3 -m pytest")
    assert (verdict.outcome, ids(verdict)) == ("ACCEPTED", {CORE_TEST})


def test_doctor_lists_the_suites(engine, make_project):
    output = command_line("doctor", "--repo", make_project({**ROOT, **USER})).stdout.decode()
    assert "plugins/user (python)" in output
