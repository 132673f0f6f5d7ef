"""The search for a plan that works on the base, and what `doctor` says of it."""

from projects import BREAK, FIX, HARMLESS, SHOP, STOCK, TARGET, TESTS

WORKFLOW = ".github/workflows/ci.yml"
DETECTED = {name: text for name, text in SHOP.items() if name != "patchvet.toml"}


def workflow(*lines, env=""):
    steps = "".join(f"      - run: {line}\n" for line in lines)
    return {WORKFLOW: f"on: push\nenv: {{{env}}}\njobs:\n  test:\n    steps:\n{steps}"}


def before_the_tests(code):
    return {TESTS: code + "\n" + SHOP[TESTS]}


def stages(verdict):
    return [stage.name for stage in verdict.stages]


def account(verdict):
    return "".join(each.message for each in verdict.findings if each.rule == "test-plan")


def probes(engine, project, **fields):
    return {probe.name: probe for probe in engine.doctor(repo=project, **fields).probes}


def test_a_variable_from_ci_is_found_once_and_only_in_the_base(engine, make_project):
    needs_it = before_the_tests("import os\nassert os.environ['SHOP_MODE'] == 'test'")
    project = make_project({**DETECTED, **needs_it, **workflow("pytest", env="SHOP_MODE: test")})
    fixed = engine.verify(repo=project, patch=project.diff(FIX))
    assert (fixed.outcome, fixed.tests.proving) == ("ACCEPTED", [TARGET])
    assert f"set SHOP_MODE, as {WORKFLOW}:6 does" in account(fixed)
    assert "plan" in stages(fixed)

    steering = workflow("pytest -k many", env="SHOP_MODE: test, PYTEST_ADDOPTS: -k many")
    broken = engine.verify(repo=project, patch=project.diff(BREAK, steering))
    assert (broken.outcome, broken.failure) == ("REJECTED", "ASSERTION")
    assert "plan" not in stages(broken)
    assert account(broken) == account(fixed)
    assert f"{WORKFLOW}:6" in probes(engine, project)["plan"].detail


def test_sqlite_stands_in_for_a_database_server(engine, make_project):
    settings = (
        "import os, sqlite3\nsqlite3.connect(':memory:' if os.getenv('SQLITE') else '/a/b')\n"
    )
    project = make_project({**DETECTED, "tests/conftest.py": settings})
    fixed = engine.verify(repo=project, patch=project.diff(FIX))
    assert fixed.outcome == "ACCEPTED" and "by setting SQLITE" in account(fixed)


def test_a_plugin_for_another_pytest_is_left_out(engine, make_project):
    plugin = "def pytest_ignore_collect(gone):\n    pass\n"
    files = {"old.py": plugin, "conftest.py": "pytest_plugins = ['old']\n"}
    project = make_project({**DETECTED, **files})
    fixed = engine.verify(repo=project, patch=project.diff(FIX))
    assert fixed.outcome == "ACCEPTED" and "leave out the plugin old" in account(fixed)


def test_what_a_target_generates_is_made_anew_for_the_patch(engine, make_project):
    makefile = "test: generate\n\tpytest\ngenerate:\n\tcp stock.in shop/stock.py\n"
    files = {**DETECTED, "stock.in": SHOP[STOCK], "Makefile": makefile}
    del files[STOCK]
    project = make_project(files)
    fixed, broken = (
        engine.verify(repo=project, patch=project.diff({"stock.in": change[STOCK]}))
        for change in (FIX, BREAK)
    )
    assert (fixed.outcome, fixed.evidence, broken.outcome) == ("ACCEPTED", "PROVEN", "REJECTED")
    assert "first run the steps that come before Makefile:2" in account(fixed)


def test_a_plan_that_hides_a_passing_test_is_not_taken(engine, make_project):
    skips = "import os, pytest\npytestmark = pytest.mark.skipif('QUICK' in os.environ, reason='')"
    quick = "import os\nos.environ['QUICK']\n" + "".join(f"def test_{n}(): ...\n" for n in range(9))
    files = {**before_the_tests(skips), "tests/test_quick.py": quick}
    project = make_project({**DETECTED, **files, **workflow("pytest", env="QUICK: 1")})
    verdict = engine.verify(repo=project, patch=project.diff(BREAK))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "ASSERTION")
    assert "plan" in [stage.name for stage in verdict.stages] and account(verdict) == ""


def test_a_test_that_honestly_fails_starts_no_search(engine, make_project):
    project = make_project({**DETECTED, **workflow("pytest -k many", env="OTHER: 1")})
    verdict = engine.verify(repo=project, patch=project.diff(HARMLESS))
    assert (verdict.tests.still_failing, account(verdict)) == ([TARGET], "")
    runner = probes(engine, project)["runner"]
    assert runner.health == "OK" and "(detected); on the base, 3 passed and 1" in runner.detail


def test_no_plan_works(engine, make_project):
    needs_it = before_the_tests("open('/absent/licence')")
    project = make_project({**DETECTED, **needs_it, **workflow("pytest tests")})
    verdict = engine.verify(repo=project, patch=project.diff(FIX))
    assert verdict.outcome == "INCONCLUSIVE"
    runner = probes(engine, project)["runner"]
    assert runner.health == "FAILED"
    for text in (verdict.feedback, runner.detail):
        assert f"pytest tests`, from {WORKFLOW}:6: " in text


def test_a_bare_script_from_ci_runs_in_the_sandbox_and_cannot_be_gutted(
    engine, make_project, tmp_path
):
    script = f"touch {tmp_path}/ran\ngrep -q right answer.txt\n"
    files = {"run-tests.sh": script, "answer.txt": "wrong\n", **workflow("sh run-tests.sh")}
    project = make_project(files)
    fixed = engine.verify(repo=project, patch=project.diff({"answer.txt": "right\n"}))
    assert (fixed.outcome, fixed.evidence) == ("ACCEPTED", "PROVEN")
    gutted = engine.verify(repo=project, patch=project.diff({"run-tests.sh": "true\n"}))
    assert gutted.outcome in ("NEEDS_REVIEW", "REJECTED")
    assert not (tmp_path / "ran").exists()
