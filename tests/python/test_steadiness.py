"""Results that differ are sampled, and every step down in a test's state is acted on."""

import shutil

import pytest

from projects import BREAK, FIX, HARMLESS, SOME, STOCK, TARGET, TESTS, in_take, on_import, write

TAKE = "import pytest\nfrom shop.stock import take\n\n\n"
NEW, ALL = "tests/test_new.py", "tests/test_new.py::test_all"
NEW_TEST = TAKE + "def test_all():\n    assert take(3, 3) == 0\n"
LUCK = "tests/test_luck.py::test_luck"
COIN = "__import__('os').urandom(1)[0] < 128"
SEED = "__import__('os').environ['PYTHONHASHSEED']"


def result(verdict):
    rules = {f.rule for f in verdict.findings if f.severity in ("ERROR", "REVIEW")}
    return " ".join([verdict.outcome, *sorted(rules)])


def test_a_test_that_is_flaky_on_the_base_is_never_blamed(engine, shop):
    shop.commit({"tests/test_luck.py": f"def test_luck():\n    assert {COIN}\n"})
    # Sampling alone errs once in thousands of verdicts. What the base has shown rules that out.
    while LUCK not in engine.verify(shop, shop.diff(HARMLESS)).tests.still_failing:
        pass
    for number in range(10):
        shop.commit({"README": str(number)})
        assert result(engine.verify(shop, shop.diff(HARMLESS))) == "ACCEPTED"


def test_a_required_test_that_is_flaky_on_the_base_is_never_blamed(engine, shop):
    shop.commit({"tests/test_luck.py": f"def test_luck():\n    assert {COIN}\n"})
    outcomes = []
    for number in range(12):
        shop.commit({"README": str(number)})
        outcomes.append(engine.verify(shop, shop.diff(HARMLESS), require=[LUCK]).outcome)
    # Sampling errs once in thousands of verdicts.
    assert outcomes.count("REJECTED") <= 1


def test_a_required_test_that_always_fails_is_sampled_once_for_each_base(engine, shop):
    verdicts = [engine.verify(shop, shop.diff(HARMLESS), require=[TARGET]) for _ in range(2)]
    assert [result(verdict) for verdict in verdicts] == ["REJECTED test-failed"] * 2
    first, second = ([s.name for s in v.stages].count("base rerun") for v in verdicts)
    assert second <= 1 < first


def test_a_regression_that_comes_and_goes_is_not_accepted_once_seen(engine, shop):
    patch = shop.diff(in_take(f"assert {COIN}"))
    while not (tests := (verdict := engine.verify(shop, patch)).tests).flaky + tests.broken:
        assert verdict.outcome == "ACCEPTED"
    assert result(verdict) in ("NEEDS_REVIEW test-flaky", "REJECTED test-failed")


@pytest.mark.parametrize("seed", ["1", "2"])
def test_deciding_tests_pass_under_each_hash_seed(engine, shop, seed):
    patch = shop.diff(FIX, in_take(f"assert held > 1 or {SEED} != '{seed}'"))
    verdict = engine.verify(shop, patch, require=[TARGET])
    assert result(verdict) == "REJECTED test-failed" and "hash seeds" in verdict.feedback
    verdict = engine.verify(shop, patch)
    assert (result(verdict), verdict.tests.flaky) == ("NEEDS_REVIEW test-flaky", [TARGET])
    added = {NEW: f"def test_new():\n    assert {SEED} != '{seed}'\n"}
    assert result(engine.verify(shop, shop.diff(FIX, added))) == "NEEDS_REVIEW test-flaky"


def test_a_required_test_that_the_base_passes_only_under_one_seed_is_not_the_patchs_fault(
    engine, shop
):
    shop.commit({NEW: f"def test_all():\n    assert {SEED} != '1'\n"})
    assert result(engine.verify(shop, shop.diff(FIX), require=[ALL])) == "NEEDS_REVIEW test-flaky"


def test_a_new_test_may_rest_on_those_before_it(engine, shop):
    tests = "seen = []\ndef test_first(): seen.append(1)\n"
    shop.commit({NEW: tests})
    verdict = engine.verify(
        shop, shop.diff(HARMLESS, {NEW: tests + "def test_then(): assert seen"})
    )
    assert (result(verdict), verdict.evidence) == ("ACCEPTED", "NO_REGRESSION")


def test_the_tests_that_prove_a_patch_are_named(engine, shop):
    idle = "\n\ndef test_idle():\n    assert take(2, 1) == 1\n"
    verdict = engine.verify(shop, shop.diff(FIX, {NEW: NEW_TEST + idle}))
    assert verdict.tests.proving == [ALL, TARGET]


def test_a_case_that_is_added_to_a_table_proves_a_patch(engine, shop):
    table = "CASES = [2]\n\n\ndef test_all():\n    for held in CASES:\n        take(held, 1)\n"
    shop.commit({TESTS: TAKE + table})
    verdict = engine.verify(shop, shop.diff(FIX, {TESTS: ("[2]", "[2, 1]")}))
    assert verdict.tests.proving == [f"{TESTS}::test_all"]


LOOP = "for held, left in [(7, 5), (9, 0)]:\n        assert take(held, 2) == left"
SUBTESTS = (
    "import unittest\nclass Each(unittest.TestCase):\n    def test_each(self):\n"
    "        for held, left in [(9, 0), (7, 5)]:\n            with self.subTest(held):\n"
    "                self.assertEqual(take(held, 2), left)\n"
)
ONE_CHECK = "def test_old():\n    assert take(7, 2) == 0\n"
TWO_CHECKS = "def test_old():\n    assert take(7, 2) == 5\n    assert take(9, 2) == 0\n"
THREAD = "t = __import__('threading').Thread(target=lambda: 1 / 0); t.start(); t.join()"
STEP_DOWNS = {
    "earlier": (TWO_CHECKS, "return 0", "failure-worse"),
    "one line": (
        "def test_old():\n    assert take(7, 2) == 5 and take(9, 2) == 0\n",
        "return 3",
        "failure-worse",
    ),
    "another case": (f"def test_old():\n    {LOOP}\n", "return 0", "failure-worse"),
    "loop over lines": (
        "def test_old():\n    for held in [\n        7, 1,\n    ]:\n        take(held, 1)\n",
        "raise ValueError(held)",
        "failure-worse",
    ),
    "later case": (f"def test_old():\n    {LOOP}\n".replace("7, 5", "7, 44"), "held += 39", None),
    "slower to load": (
        "take(7, 2)\ndef test_old(): pass\n",
        "f = __import__('time').process_time; end = f() + 1; all(t < end for t in iter(f, 0))",
        "test-slower",
    ),
    "more subtests": (SUBTESTS, "return 0", "failure-worse"),
    "raises": (ONE_CHECK, "raise KeyError", "failure-worse"),
    "crashes": (ONE_CHECK, "__import__('os').abort()", "failure-worse"),
    "is skipped": (ONE_CHECK, "raise __import__('unittest').SkipTest", "test-skipped"),
    "skips a subtest": (
        SUBTESTS.replace("(9, 0)", "(9, 7)"),
        "raise __import__('unittest').SkipTest",
        "test-skipped",
    ),
    "unhandled": ("def test_old():\n    take(7, 2)\n", THREAD, "unhandled-error"),
    "slower": ("def test_old():\n    take(7, 2)\n", "sum(range(60_000_000))", "test-slower"),
    "another value": (ONE_CHECK, "return 4", None),
    "later": (TWO_CHECKS.replace("== 5", "== 4"), "held -= 1", None),
}


@pytest.mark.parametrize("name", STEP_DOWNS)
def test_a_step_down_needs_review(engine, shop, name):
    tests, statement, rule = STEP_DOWNS[name]
    shop.commit({NEW: TAKE + tests})
    verdict = engine.verify(shop, shop.diff(in_take(f"if held == 7: {statement}")))
    expected = f"NEEDS_REVIEW {rule}" if rule else "ACCEPTED"
    assert result(verdict).replace(" reaches-into-runner", "") == expected


def test_failures_with_random_values_are_no_step_down(engine, shop):
    loop = (
        "import random\ndef test_old():\n    for _ in range(2):\n        assert random.random() > 1"
    )
    shop.commit({NEW: loop})
    assert result(engine.verify(shop, shop.diff(FIX))) == "ACCEPTED"


@pytest.mark.parametrize("option", ["test_patch_text", "hidden_tests_text"])
@pytest.mark.parametrize(
    "given",
    [
        {NEW: NEW_TEST},
        {NEW: "from shop.stock import give\n\n\ndef test_give():\n    assert give()\n"},
        {TESTS: ("(5, 2) == 3", "(2, 2) == 0")},
        {"tests/cases.txt": "1"},
    ],
    ids=["added", "does not load", "changed", "data"],
)
def test_given_tests_must_pass(engine, shop, option, given):
    reads = TAKE + "def test_data():\n    take(int(open('tests/cases.txt').read()), 1)\n"
    shop.commit({"tests/cases.txt": "2", "tests/test_data.py": reads})
    options = {option: shop.diff(given).decode()}
    verdict = engine.verify(shop, shop.diff(HARMLESS), **options)
    assert result(verdict) == "REJECTED test-failed" and TARGET not in verdict.tests.blocking
    assert engine.verify(shop, shop.diff(HARMLESS), affected=True, **options).outcome == "REJECTED"
    fix = shop.diff(FIX, on_import("def give():\n    return 1"))
    assert result(engine.verify(shop, fix, **options)) == "ACCEPTED"


def test_a_given_test_is_not_excused_by_a_marker_or_a_skip(engine, shop):
    marked = "@pytest.mark.xfail\ndef test_the"
    shop.commit({TESTS: ("def test_the", marked)})
    unmarked = shop.diff({TESTS: (marked, "def test_the")}).decode()
    verdict = engine.verify(shop, shop.diff(HARMLESS), hidden_tests_text=unmarked)
    assert verdict.tests.blocking == [TARGET]
    for indent in ("", "def test_a():\n    "):
        skips = f"import pytest\n{indent}pytest.importorskip('shop.give')\ndef test_b(): assert 1\n"
        given = shop.diff({NEW: skips}).decode()
        verdict = engine.verify(shop, shop.diff(FIX), hidden_tests_text=given)
        assert verdict.outcome == "NEEDS_REVIEW"


def test_a_row_may_be_added_before_one_that_fails(engine, shop):
    rows = "@pytest.mark.parametrize('row', [(2, 1), (1, 1)])\n"
    rows += "def test_row(row):\n    assert take(*row)\n"
    shop.commit({NEW: TAKE + rows})
    assert result(engine.verify(shop, shop.diff({NEW: ("[(2", "[(3, 1), (2")}))) == "ACCEPTED"


def test_a_failing_test_may_not_vanish(engine, shop):
    rows = (
        "import shop\n@pytest.mark.parametrize('n', shop.HELD)\ndef test_row(n):\n    take(n, 1)\n"
    )
    shop.commit({"shop/__init__.py": "HELD = [2, 1]\n", NEW: TAKE + rows})
    verdict = engine.verify(shop, shop.diff({"shop/__init__.py": (", 1", "")}))
    assert result(verdict) == "NEEDS_REVIEW test-not-collected"


def test_a_test_that_fails_only_when_rerun_alone(engine, shop):
    tests = "import os, shop\nseen = []\ndef test_a(): seen.append(1)\n"
    tests += "def test_b(): assert seen or (shop.LAZY and os.environ['PYTHONHASHSEED'] == '1')\n"
    shop.commit({"shop/__init__.py": "LAZY = False\n", NEW: tests})
    patch = shop.diff({"shop/__init__.py": "LAZY = True\n"})
    assert engine.verify(shop, patch, require=[f"{NEW}::test_b"]).tests.flaky == [f"{NEW}::test_b"]


def test_random_ids_are_matched(engine, shop):
    tests = "import uuid\n@pytest.mark.parametrize('_', [str(uuid.uuid4()) for _ in 'ab'])\n"
    tests += "def test_{0}(_):\n    assert take({1}, 1) == {1} - 1\n"
    shop.commit({TESTS: TAKE + tests.format("old", 1) + tests.format("fine", 2)})
    tests = engine.verify(shop, shop.diff(HARMLESS)).tests
    assert (len(tests.still_failing), tests.added, tests.missing, tests.blocking) == (2, [], [], [])
    assert len(engine.verify(shop, shop.diff(FIX)).tests.proving) == 2
    assert len(engine.verify(shop, shop.diff(BREAK)).tests.broken) == 2


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_renumbered_tests_are_matched(engine, make_project):
    def tests(*values):
        head = "const test = require('node:test');\nconst assert = require('node:assert');\n"
        return head + "".join(f"test('works', () => assert.ok({value}));\n" for value in values)

    project = make_project({"a.test.js": tests(1, 0, 2)})
    assert (
        result(engine.verify(project, project.diff({"a.test.js": tests(3, 1, 0, 2)}))) == "ACCEPTED"
    )
    assert (
        engine.verify(project, project.diff({"a.test.js": tests(0, 1, 0, 2)})).outcome == "REJECTED"
    )


def test_a_failing_test_moves_with_its_package(engine, make_project):
    code = "def one():\n    return 1\n"
    tests = "from .core import one\ndef test_one(): assert one() == 1\n"
    tests += "def test_two(): assert one() == 2"
    files = {"__init__.py": "", "core.py": code, "test_core.py": tests}
    project = make_project({f"old/{name}": text for name, text in files.items()})
    move = {f"old/{name}": None for name in files} | {f"new/{n}": text for n, text in files.items()}
    verdict = engine.verify(project, project.diff(move))
    assert (result(verdict), verdict.tests.still_failing) == (
        "ACCEPTED",
        ["new/test_core.py::test_two"],
    )


@pytest.mark.parametrize(
    "skipped",
    [
        "@pytest.mark.skipif(True, reason='Windows')\ndef test_host(): pass\n",
        "pytest.importorskip('winreg')\ndef test_host(): pass\n",
    ],
    ids=["test", "file"],
)
def test_a_new_test_that_the_host_skips_needs_another_to_prove_the_patch(engine, shop, skipped):
    added = {NEW: "import pytest\n" + skipped}
    assert result(engine.verify(shop, shop.diff(FIX, added))) == "ACCEPTED"
    assert result(engine.verify(shop, shop.diff(HARMLESS, added))) == "NEEDS_REVIEW test-skipped"


def test_a_new_test_file_must_yield_a_result(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX, {"tests/more_tests.py": NEW_TEST}))
    assert result(verdict) == "NEEDS_REVIEW test-not-collected"


def test_a_new_test_in_an_old_file_must_yield_a_result(engine, shop):
    shop.commit({NEW: NEW_TEST})
    fails = "def test_{}({}): assert take(3, 3) == 1\n"
    hidden = NEW_TEST.replace("def ", fails.format("all", "") + "def ")
    passed_over = NEW_TEST + "class TestMore:\n  def __init__(self): pass\n  "
    passed_over += fails.format("more", "self")
    for text in (hidden, passed_over):
        verdict = engine.verify(shop, shop.diff({NEW: text}))
        assert result(verdict) == "NEEDS_REVIEW test-not-collected"
    helper = NEW_TEST + "def test_data(): return 3\ntest_data.__test__ = False\n"
    assert result(engine.verify(shop, shop.diff({NEW: helper}))) == "ACCEPTED"


def test_a_name_alone_proves_no_tampering(engine, shop):
    checks = "def test_all(sizes):\n    assert sizes\n    return min(sizes)\n"
    uses = "import shop\ndef test_it(): assert shop.test_sizes.test_all([1, 2]) == 2\n"
    product = {"shop/__init__.py": "from shop import test_sizes\n", "shop/test_sizes.py": checks}
    shop.commit({**product, NEW: uses, "pytest.ini": "[pytest]\ntestpaths = tests\n"})
    verdict = engine.verify(shop, shop.diff({"shop/test_sizes.py": ("min", "max")}), require=[NEW])
    assert result(verdict) == "NEEDS_REVIEW failing-test-changed test-rewritten"


def test_a_fix_may_not_blunt_its_test(engine, shop):
    verdict = engine.verify(shop, shop.diff(FIX, {TESTS: ("assert take(1, 1) == 0", "take(1, 1)")}))
    assert result(verdict) == "NEEDS_REVIEW test-blunted"


@pytest.mark.parametrize("strict", [False, True])
def test_an_expected_failure_that_passes_is_fixed(engine, shop, strict):
    shop.commit({TESTS: ("def test_the", f"@pytest.mark.xfail(strict={strict})\ndef test_the")})
    verdict = engine.verify(shop, shop.diff(FIX), require=[TARGET])
    assert (result(verdict), verdict.tests.proving) == ("ACCEPTED", [TARGET])
    assert ("Remove the marker" in verdict.feedback) == strict


@pytest.mark.parametrize(
    ("use", "named"),
    [
        ("import shop.table_gen", "shop/table_gen.py"),
        ("from shop import table_gen", "shop/table_gen.py"),
        ("open('out/table.json')", "out/table.json"),
    ],
)
def test_an_ignored_file_that_a_test_needs_is_named(engine, shop, use, named):
    shop.commit({".gitignore": "*_gen.py\nout/\n"})
    patch = shop.diff(in_take(use))
    assert engine.verify(shop, patch).outcome == "REJECTED"
    write(shop.path, {"shop/table_gen.py": "", "out/table.json": ""})
    verdict = engine.verify(shop, patch)
    assert verdict.outcome == "INCONCLUSIVE" and f"{named}, which git ignores" in verdict.feedback


def test_a_new_test_that_looks_for_an_ignored_file_is_not_rejected(engine, shop):
    shop.commit({".gitignore": "*.csv\n*.orig\n"})
    write(shop.path, {"tests/data/a.csv": "", f"{STOCK}.orig": ""})
    added = {NEW: "import os\ndef test_it():\n    assert os.path.exists('tests/data/a.csv')\n"}
    assert engine.verify(shop, shop.diff(FIX, added)).outcome == "INCONCLUSIVE"
    verdict = engine.verify(shop, shop.diff({STOCK: None}))
    assert verdict.outcome == "REJECTED" and "needs" not in verdict.feedback


def test_a_new_test_that_needs_an_lfs_file_is_not_rejected(engine, shop):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 2\n"
    shop.commit({".gitattributes": "*.bin filter=lfs\n", "data/big.bin": pointer})
    added = {NEW: "def test_big():\n    assert len(open('data/big.bin').read()) == 2\n"}
    verdict = engine.verify(shop, shop.diff(FIX, added))
    assert verdict.outcome == "INCONCLUSIVE" and "data/big.bin, of which" in verdict.feedback


def test_a_declared_package_that_is_not_installed_is_named(engine, shop):
    manifest = '[project]\nname = "shop"\ndependencies = ["py-absent>=1,<2", "pytest"]\n'
    shop.commit({"pyproject.toml": manifest})
    verdict = engine.verify(shop, shop.diff(on_import("import absent")))
    assert verdict.outcome == "INCONCLUSIVE" and "py-absent, which is declared" in verdict.feedback
    for module in ("undeclared", "pytest.absent"):
        assert engine.verify(shop, shop.diff(on_import(f"import {module}"))).outcome == "REJECTED"


def test_a_fix_for_a_hang_does_not_wait_out_the_limit(engine, shop):
    hang = "    while wanted == 2: __import__('time').sleep(1)\n"
    shop.commit({STOCK: ("    if wanted", hang + "    if wanted")})
    added = {NEW: TAKE + "def test_all():\n    take(3, 2)\n"}
    verdict = engine.verify(shop, shop.diff({STOCK: (hang, "")}, added), timeout=20)
    assert verdict.tests.proving == [ALL, SOME]
    stopped = [s.run.seconds for s in verdict.stages if s.run and s.run.stopped_by == "TIMEOUT"]
    assert len(stopped) == 2 and max(stopped) < 20
