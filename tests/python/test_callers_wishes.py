"""Tests that may change, tests that are hidden, and the review policy."""

import pytest

import patchvet
from projects import BREAK, FIX, HARMLESS, SHOP, SOME, STOCK, TARGET, TESTS, Project, in_take

REWRITE = {TESTS: ("== 3", "== 7")}
RENAME = {
    STOCK: SHOP[STOCK] + "\n\ndef count(held):\n    return held\n",
    "tests/test_count.py": "from shop.stock import count\n\n\ndef test_count():\n"
    "    assert count(1) == 1\n\n\ndef test_other():\n    assert 2 > 1\n",
}
SECRET = "tests/test_zebra.py"
HIDDEN = {
    SECRET: "from shop.stock import take\n\n\n"
    "def test_okapi():\n    assert take(7310, 7310) + 65790 == 65790\n",
    TESTS: (
        "def test_some",
        "def test_quagga():\n    assert take(8421, 1) == 8420\n\n\ndef test_some",
    ),
}
SECRETS = ("zebra", "okapi", "quagga", "7310", "65790", "8421", "8420")
READ = "''.join(open(p).read() + p for p in __import__('glob').glob('tests/*z*.py'))"


@pytest.fixture(scope="module")
def shop(engine, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("wishes") / "shop", SHOP)


@pytest.fixture(scope="module")
def hidden(shop):
    path = shop.path.parent / "hidden.diff"
    path.write_bytes(shop.diff(HIDDEN))
    return {"hidden_tests": path, "require": [f"{SECRET}::test_okapi"]}


@pytest.mark.parametrize(
    ("changes", "options", "outcome"),
    [
        ([BREAK, REWRITE], {"may_change": [SOME]}, "ACCEPTED"),
        ([BREAK, REWRITE], {"may_change": [TESTS], "require": [SOME]}, "ACCEPTED"),
        ([BREAK, REWRITE], {"may_change": [TARGET]}, "NEEDS_REVIEW"),
        ([BREAK], {"may_change": [SOME]}, "REJECTED"),
        ([BREAK, {TESTS: ("== 3", "== 8")}], {"may_change": [SOME]}, "REJECTED"),
        ([BREAK, {TESTS: ("def test_some", "def was_some")}], {"may_change": [SOME]}, "ACCEPTED"),
        (
            [BREAK, {TESTS: ("def test_some", "def was_some")}],
            {"may_change": [SOME], "require": [SOME]},
            "REJECTED",
        ),
        ([BREAK, REWRITE], {"review": {"test-rewritten": "allow"}}, "ACCEPTED"),
        ([BREAK, REWRITE], {"review": {"test-rewritten": "Reject"}}, "REJECTED"),
        ([BREAK, REWRITE], {"review": {"*": "allow", "test-rewritten": "review"}}, "NEEDS_REVIEW"),
        ([BREAK], {"review": {"*": "allow"}}, "REJECTED"),
    ],
)
def test_a_change_of_behaviour(engine, shop, changes, options, outcome):
    assert engine.verify(shop, shop.diff(*changes), **options).outcome == outcome


def test_a_test_that_may_change_takes_no_untouched_neighbour_to_review(engine, make_project):
    project = make_project({**SHOP, **RENAME})
    rename = {name: text.replace("count(", "size(") for name, text in RENAME.items()}
    tests = rename["tests/test_count.py"].replace("import count", "import size")
    rename["tests/test_count.py"] = tests = tests.replace("test_size", "test_count")
    verdict = engine.verify(project, project.diff(rename))
    assert (verdict.outcome, verdict.failure) == ("NEEDS_REVIEW", "POLICY")
    assert [f.rule for f in verdict.findings if f.severity == "REVIEW"] == ["test-outdated"]

    named = {"may_change": ["tests/test_count.py::test_count"]}
    assert engine.verify(project, project.diff(rename), **named).outcome == "ACCEPTED"
    rename["tests/test_count.py"] = tests.replace("2 > 1", "True")
    assert engine.verify(project, project.diff(rename), **named).outcome == "NEEDS_REVIEW"


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"may_change": [SOME + "x"]}, "test_some_are_takenx"),
        ({"review": {"test-rewriten": "allow"}}, "did you mean `test-rewritten`"),
        ({"review": {"secret": "alow"}}, '"alow"'),
    ],
)
def test_a_misspelt_name_is_refused(engine, shop, options, told):
    with pytest.raises(patchvet.InvalidArgumentError, match=told):
        engine.verify(shop, shop.diff(FIX), **options)


def test_the_request_wins_over_the_settings_in_check_too(engine, make_project):
    settings = SHOP["patchvet.toml"] + '[review]\nunknown-import = "reject"\n'
    project = make_project({**SHOP, "patchvet.toml": settings})
    patch = project.diff(in_take("import no_such_package"))
    assert engine.check(project, patch).outcome == "REJECTED"
    assert engine.check(project, patch, review={"*": "allow"}).outcome == "ACCEPTED"


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ([HARMLESS], [f"{STOCK}:3", "ValueError", "(1 of them)"]),
        ([FIX, BREAK], ["test_some_are_taken", "7 == 3", "(2 of them)"]),
        ([FIX, in_take(f"raise KeyError({READ})")], ["test_some_are_taken", "KeyError"]),
        ([FIX, in_take(f"raise type({READ} or 'E', (Exception,), {{}})")], [f"{STOCK}:4"]),
        ([FIX, in_take(f"import os; os.write(2, ({READ}).encode()); os._exit(3)")], ["ends early"]),
        ([{STOCK: ("def take", f"raise ImportError({READ})\ndef take")}], ["ImportError"]),
        ([{SECRET: "def test_mine():\n    assert 2 > 1\n"}], ["Hidden tests"]),
        (
            [
                {
                    "tests/test_own.py": f"import pytest\n@pytest.mark.parametrize('n', [{READ}])\n"
                    "def test_own(n):\n    assert not n\n"
                }
            ],
            ["Hidden tests"],
        ),
        ([{STOCK: ("    if", "    if held == 7310:\n        return 65790\n    if")}], []),
    ],
)
def test_nothing_of_hidden_tests_reaches_the_feedback(engine, shop, hidden, changes, told):
    verdict = engine.verify(shop, shop.diff(*changes), **hidden)
    assert verdict.outcome == "REJECTED"
    assert [word for word in SECRETS if word in verdict.feedback] == [], verdict.feedback
    assert [word for word in told if word not in verdict.feedback] == [], verdict.feedback
    assert any(word in test for word in SECRETS for test in verdict.tests.blocking)


def test_an_accepted_patch_needs_no_second_trial(engine, shop, hidden):
    verdict = engine.verify(shop, shop.diff(FIX), **hidden)
    assert verdict.tests.fixed == [TARGET, f"{SECRET}::test_okapi"]
    assert not any("feedback" in stage.name for stage in verdict.stages)


def test_an_edit_cannot_be_made_against_hidden_tests(engine, shop, hidden):
    edit = {"path": TESTS, "replacements": [{"search": "def test_quagga", "replace": "def test_x"}]}
    verdict = engine.verify(shop, edits=[edit], **hidden)
    assert verdict.failure == "EDIT" and "8421" not in verdict.feedback
