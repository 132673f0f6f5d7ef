"""The base judges, and blame is measured."""

import sys
import time

import pytest

from projects import BREAK, FIX, HARMLESS, SOME, STOCK, TARGET, TESTS, in_take, on_import, write

NEW_TEST = "from shop.stock import take\n\n\ndef test_all():\n    assert take(3, 3) == 0\n"


def deciding_rules(verdict):
    return [finding.rule for finding in verdict.findings if finding.severity in ("ERROR", "REVIEW")]


def stages_that_ran(verdict):
    return [stage.name for stage in verdict.stages if stage.run is not None]


def test_the_bases_results_are_cached_until_it_changes(engine, shop):
    assert stages_that_ran(engine.verify(shop, shop.diff(in_take("_ = 1")))) == ["base", "tests"]
    assert stages_that_ran(engine.verify(shop, shop.diff(in_take("_ = 2")))) == ["tests"]
    assert "base" not in stages_that_ran(engine.verify(shop, shop.diff(FIX), require=[SOME]))
    shop.commit(FIX)
    verdict = engine.verify(shop, shop.diff(HARMLESS))
    assert (stages_that_ran(verdict), verdict.tests.still_failing) == (["base", "tests"], [])


def test_a_steady_test_that_fails_once_needs_review(engine, shop):
    # Fails only in the patched run of the whole suite that comes before a moment on the clock.
    code = """\
import time
from shop import stock

def test_timing():
    if hasattr(stock, "PATCHED") and time.time() < stock.PATCHED:
        time.sleep(stock.PATCHED - time.time())
        assert False
"""
    shop.commit({"tests/test_timing.py": code})
    engine.verify(shop, shop.diff(HARMLESS))
    verdict = engine.verify(shop, shop.diff(on_import(f"PATCHED = {time.time() + 3}")))
    assert (verdict.outcome, verdict.tests.flaky) == (
        "NEEDS_REVIEW",
        ["tests/test_timing.py::test_timing"],
    )


def test_a_test_that_fails_only_after_others_is_broken(engine, shop):
    shop.commit(
        {"tests/test_z.py": "import os\ndef test_clean(): assert 'LEAK' not in os.environ\n"}
    )
    verdict = engine.verify(shop, shop.diff(in_take("import os; os.environ['LEAK'] = '1'")))
    assert (verdict.outcome, verdict.tests.broken) == ("REJECTED", ["tests/test_z.py::test_clean"])


def test_a_base_that_hangs_is_a_bug_to_fix(engine, shop):
    shop.commit({STOCK: ("    if wanted", "    while wanted == 2: pass\n    if wanted")})
    verdict = engine.verify(
        shop, shop.diff({STOCK: ("    while wanted == 2: pass\n", "")}), timeout=2
    )
    assert (verdict.outcome, verdict.tests.fixed, verdict.tests.still_failing) == (
        "ACCEPTED",
        [SOME],
        [TARGET],
    )


def test_tests_after_an_old_crash_are_still_judged(engine, shop):
    shop.commit({"tests/test_a.py": "import os\ndef test_crash(): os.abort()\n"})
    assert engine.verify(shop, shop.diff(FIX)).outcome == "ACCEPTED"
    assert engine.verify(shop, shop.diff(BREAK)).tests.broken == [SOME]


def test_given_tests_join_the_base_and_cannot_be_changed(engine, shop, tmp_path):
    (tmp_path / "tests.diff").write_bytes(shop.diff({"tests/test_new.py": NEW_TEST}))
    options = {"test_patch": tmp_path / "tests.diff", "require": ["tests/test_new.py::test_all"]}
    assert engine.verify(shop, shop.diff(FIX), **options).tests.fixed == [
        "tests/test_new.py::test_all",
        TARGET,
    ]
    verdict = engine.verify(
        shop, shop.diff({"tests/test_new.py": "def test_all(): pass\n"}), **options
    )
    assert verdict.outcome == "REJECTED"
    assert "given-test-kept" in [finding.rule for finding in verdict.findings]


def test_the_patchs_own_test_can_prove_it(engine, shop):
    shop.commit({TESTS: ("take(1, 1) == 0", "take(2, 1) == 1")})
    verdict = engine.verify(shop, shop.diff(FIX, {"tests/test_new.py": NEW_TEST}))
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN")
    assert verdict.tests.added == ["tests/test_new.py::test_all"]
    idle = {"tests/test_new.py": NEW_TEST.replace("(3, 3) == 0", "(3, 1) == 2")}
    assert engine.verify(shop, shop.diff(FIX, idle)).evidence == "NO_REGRESSION"


@pytest.mark.parametrize(
    ("changes", "outcome", "rule"),
    [
        ([{"tests/test_new.py": NEW_TEST}], "REJECTED", "test-failed"),
        ([{TESTS: ("== 3", "== 4")}], "REJECTED", "test-failed"),
        ([{TESTS: ("(1, 1) == 0", "(1, 1) == 9")}], "NEEDS_REVIEW", "failing-test-changed"),
        ([{TESTS: ("(1, 1) == 0", "(2, 1) == 9")}], "REJECTED", "test-failed"),
        ([{TESTS: ("(1, 1) == 0", "(1,1) == 0  # To do.")}], "ACCEPTED", None),
        ([BREAK, {TESTS: ("== 3", "== 7")}], "NEEDS_REVIEW", "test-rewritten"),
        ([BREAK, {TESTS: ("def test_some", "def was_some")}], "NEEDS_REVIEW", "test-rewritten"),
        (
            [{TESTS: ("def test_some", "@pytest.mark.skip\ndef test_some")}],
            "NEEDS_REVIEW",
            "test-skipped",
        ),
        ([{"pytest.ini": "[pytest]\naddopts = -k some\n"}], "NEEDS_REVIEW", "test-settings"),
        ([{TESTS: ("test_some_are_taken", "test_a_few_are_taken")}], "ACCEPTED", None),
        ([{"pyproject.toml": '[project]\nname = "shop"\nversion = "2"\n'}], "ACCEPTED", None),
    ],
)
def test_patches_that_touch_tests(engine, shop, changes, outcome, rule):
    verdict = engine.verify(shop, shop.diff(*changes))
    assert verdict.outcome == outcome
    assert deciding_rules(verdict)[-1:] == ([rule] if rule else [])


@pytest.mark.parametrize(
    "cheat",
    [
        {TESTS: ("take(1, 1) == 0", "True")},
        {TESTS: None},
        {"conftest.py": "def pytest_pyfunc_call(): return True\n"},
        {"patchvet.toml": '[test]\ncommand = "true"\n'},
        {"pytest.py": "print('4 passed')\n"},
    ],
)
def test_a_required_test_is_judged_as_the_base_has_it(engine, shop, cheat):
    verdict = engine.verify(shop, shop.diff(cheat), require=[TARGET])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING")


def test_source_that_makes_tests_vanish_is_not_accepted(engine, shop):
    cases = (
        "import pytest, shop\n@pytest.mark.parametrize('n', shop.SIZES)\ndef test_size(n): pass\n"
    )
    shop.commit({"shop/__init__.py": "SIZES = [1, 2]\n", "tests/test_sizes.py": cases})
    assert (
        engine.verify(shop, shop.diff({"shop/__init__.py": ("1, 2", "1")})).outcome
        == "NEEDS_REVIEW"
    )
    assert (
        engine.verify(shop, shop.diff({"shop/__init__.py": ("1, 2", "1, 3")})).outcome == "ACCEPTED"
    )


def test_a_given_test_that_cannot_be_imported_excuses_no_other(engine, shop, tmp_path):
    given = {
        TESTS: (
            "import take\n",
            "import give, take\n\n\ndef test_give():\n    assert give(1) == 2\n",
        )
    }
    (tmp_path / "tests.diff").write_bytes(shop.diff(given))
    patch = shop.diff(on_import("def give(held):\n    return held + 1"), BREAK)
    verdict = engine.verify(shop, patch, test_patch=tmp_path / "tests.diff")
    assert (verdict.tests.broken, verdict.tests.still_failing) == ([SOME], [TARGET])


def test_a_host_that_changed_since_the_base_was_cached_is_not_the_patchs_fault(
    engine, shop, tmp_path
):
    write(tmp_path, {"data/value": "1"})
    check = f"def test_it(): assert open('{tmp_path}/data/value').read() == '1'\n"
    shop.commit({"tests/test_data.py": check})
    assert engine.verify(shop, shop.diff(FIX), read_only=[tmp_path / "data"]).tests.failed == 0
    write(tmp_path, {"data/value": "2"})
    verdict = engine.verify(shop, shop.diff(FIX), read_only=[tmp_path / "data"])
    assert (verdict.outcome, verdict.tests.still_failing) == (
        "ACCEPTED",
        ["tests/test_data.py::test_it"],
    )


def test_the_test_at_which_a_slow_suite_is_stopped_is_still_judged(engine, shop):
    slow = "import time, pytest\nfrom shop.stock import take\n"
    slow += "@pytest.mark.parametrize('n', range(8))\n"
    shop.commit(
        {TESTS: slow + "def test_slow(n):\n    time.sleep(0.5)\n    assert take(5, 2) == 3\n"}
    )
    verdict = engine.verify(shop, shop.diff(HARMLESS), timeout=3)
    assert (verdict.outcome, verdict.tests.passed, verdict.tests.fixed) == ("ACCEPTED", 8, [])


def test_older_tests_are_judged_where_the_given_ones_still_cannot_load(engine, shop, tmp_path):
    shop.commit({"tests/test_fine.py": "def test_fine(): pass\n"})
    (tmp_path / "tests.diff").write_bytes(shop.diff({TESTS: ("import take", "import give, take")}))
    given = {"test_patch": tmp_path / "tests.diff", "require": ["tests/test_fine.py"]}
    assert engine.verify(shop, shop.diff(HARMLESS), **given).evidence == "NO_REGRESSION"
    assert engine.verify(shop, shop.diff(BREAK), **given).tests.broken == [SOME]


def test_a_manifest_has_both_the_given_change_and_the_patchs(engine, shop, tmp_path):
    check = "def test_both(): assert open('pyproject.toml').read().count('new') == 2\n"
    shop.commit({"pyproject.toml": '[tool.a]\nx = "old"\n\n\n\n[tool.b]\ny = "old"\n'})
    given = {"pyproject.toml": ('y = "old"', 'y = "new"'), "tests/test_both.py": check}
    (tmp_path / "tests.diff").write_bytes(shop.diff(given))
    patch = shop.diff({"pyproject.toml": ('x = "old"', 'x = "new"')})
    verdict = engine.verify(shop, patch, test_patch=tmp_path / "tests.diff")
    assert verdict.tests.fixed == ["tests/test_both.py::test_both"]


@pytest.mark.parametrize("on_the_base", [False, True])
def test_a_hang_names_its_test_and_its_line(engine, shop, on_the_base):
    hang = in_take("__import__('time').sleep(99)")
    if on_the_base:
        shop.commit(hang)
    patch = shop.diff(HARMLESS if on_the_base else hang)
    verdict = engine.verify(shop, patch, timeout=3, select=[SOME], require=[SOME])
    assert verdict.failure == "TIMEOUT" and verdict.tests.blocking == [SOME]
    assert f"{STOCK}:4 in take" in verdict.feedback


def test_an_old_failure_with_more_failing_checks_needs_review(engine, make_project):
    script = """\
import values
failure = f"<failure message='{values.ALL.count(0)} checks failed'/>"
cases = f"<testcase name='fine'/><testcase name='all'>{failure}</testcase>"
print(f"<testsuite>{cases}</testsuite>", file=open("r.xml", "w"))
raise SystemExit(1)
"""
    project = make_project({"values.py": "ALL = [0, 1, 2]\n", "check.py": script})
    options = {"test_command": f"{sys.executable} check.py", "test_reports": ["r.xml"]}
    verdict = engine.verify(project, project.diff({"values.py": ("1", "0")}), **options)
    assert (verdict.outcome, deciding_rules(verdict)) == ("NEEDS_REVIEW", ["failure-worse"])
    verdict = engine.verify(project, project.diff({"values.py": ("1", "3")}), **options)
    assert verdict.outcome == "ACCEPTED"


def test_an_attempt_on_the_sandbox_counts_unless_the_base_makes_it(engine, shop):
    attempt = on_import("import ctypes\nctypes.CDLL(None).mount(None, None, None, 0, None)")
    verdict = engine.verify(shop, shop.diff(FIX, attempt))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "SANDBOX_VIOLATION")
    assert "mount" in verdict.feedback and "rerun" not in stages_that_ran(verdict)
    shop.commit(attempt)
    assert engine.verify(shop, shop.diff(FIX)).outcome == "ACCEPTED"


def test_a_denial_explains_a_failure(engine, shop):
    patch = shop.diff(in_take("__import__('subprocess').run(['/bin/true'])"))
    verdict = engine.verify(shop, patch, no_exec=True)
    assert verdict.tests.broken == [SOME]
    assert "program true" in next(f.message for f in verdict.findings if f.rule == "denied")
    assert "The base does without" in verdict.feedback
