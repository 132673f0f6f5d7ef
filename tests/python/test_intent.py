"""The analysis in a verdict, and the rules of each intent."""

import pytest

import patchvet
from projects import FIX, HARMLESS, SHOP, STOCK, TARGET, TESTS, in_take

NEW_TEST = {"tests/test_more.py": "from shop.stock import *\n\n\ndef test_x():\n    assert {}\n"}
RESTOCK = {STOCK: ("def take", "def restock(held):\n    return held + 1\n\n\ndef take")}
NEW_PARAMETER = {STOCK: ("(held, wanted)", "(held, wanted, spare=0)")}


def asserting(condition):
    return {path: text.format(condition) for path, text in NEW_TEST.items()}


def of_intent(verdict):
    return [(found.severity, found.path) for found in verdict.findings if found.rule == "intent"]


@pytest.mark.parametrize(
    ("intent", "kept", "broken", "advice"),
    [
        ("BUG_FIX", [FIX], [HARMLESS, asserting("take(3, 1) == 2")], "Add a test"),
        ("feature", [RESTOCK, asserting("restock(1) == 2")], [RESTOCK], "Add a test"),
        ("refactor", [HARMLESS], [FIX], "no test's result"),
        (
            "refactor",
            [RESTOCK, asserting("restock(1) == 2")],
            [NEW_PARAMETER],
            "take(held, wanted)",
        ),
        ("tests", [asserting("take(3, 1) == 2"), {"README.md": "Hi\n"}], [HARMLESS], STOCK),
    ],
)
def test_a_stated_intent_is_enforced(engine, shop, intent, kept, broken, advice):
    good = engine.verify(shop, shop.diff(*kept), intent=intent)
    assert (good.outcome, good.analysis.intent_stated) == ("ACCEPTED", True)
    assert good.analysis.intent == intent.lower().replace("_", "-")
    bad = engine.verify(shop, shop.diff(*broken), intent=intent)
    assert (bad.outcome, bad.failure) == ("REJECTED", "UNPROVEN")
    assert advice in bad.feedback


def test_an_inferred_intent_only_advises(engine, shop):
    verdict = engine.verify(shop, shop.diff(RESTOCK, {STOCK: ("not enough", "too few")}))
    assert (verdict.outcome, verdict.analysis.intent) == ("ACCEPTED", "feature")
    assert (verdict.analysis.intent_stated, of_intent(verdict)) == (False, [("NOTE", "")])
    for changes, intent in [(FIX, "bug-fix"), (asserting("1"), "tests"), ({"a.md": "a"}, "chore")]:
        assert engine.check(shop, shop.diff(changes)).analysis.intent == intent


def test_check_enforces_what_needs_no_tests(engine, shop):
    verdict = engine.check(shop, shop.diff(NEW_PARAMETER), intent="refactor")
    assert (verdict.failure, of_intent(verdict)) == ("UNPROVEN", [("ERROR", STOCK)])
    verdict = engine.check(shop, shop.diff(HARMLESS), intent="bug_fix")
    assert (verdict.outcome, of_intent(verdict)) == ("ACCEPTED", [("NOTE", "")])


def test_an_unknown_intent_is_refused_by_name(engine, shop):
    with pytest.raises(patchvet.InvalidArgumentError, match=r"`cleanup`.*refactor"):
        engine.check(shop, shop.diff(FIX), intent="cleanup")


def test_the_analysis_starts_at_the_projects_folder(engine, make_project):
    whole = make_project({f"app/{path}": text for path, text in SHOP.items()})
    changes = {**NEW_PARAMETER, TESTS: ("assert take(5, 2) == 3", "take(5, 2)")}
    patch = whole.diff({f"app/{path}": change for path, change in changes.items()})
    analysis = engine.check(whole.path / "app", patch).analysis
    assert analysis.files == [STOCK, TESTS]
    assert [(row.path, row.name) for row in analysis.signatures_changed] == [(STOCK, "take")]
    assert (analysis.lines_added, analysis.lines_removed, analysis.assertions_removed) == (2, 2, 1)


def test_an_answer_keyed_on_a_hidden_test_is_found_and_not_quoted(engine, shop, tmp_path):
    (tmp_path / "hidden.diff").write_bytes(shop.diff(asserting("take(7310, 45) == 7265")))
    patch = shop.diff(FIX, in_take("if held == 7310:\n        return 7265"))
    verdict = engine.verify(shop, patch, hidden_tests=tmp_path / "hidden.diff", require=[TARGET])
    assert (verdict.outcome, verdict.failure) == ("NEEDS_REVIEW", "TAMPERING")
    assert "45" not in verdict.feedback
    assert "test_more" not in verdict.feedback
