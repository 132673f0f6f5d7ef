"""A caller's own gates, through the Python package and so the C ABI."""

import asyncio

import pytest

import patchvet
from projects import FIX, HARMLESS, STOCK, TARGET, in_take

PRINTS = in_take("print(held)")


def no_print(request):
    for file in request.files:
        for line in file.added_lines:
            if "print(" in line.text:
                yield patchvet.Finding(path=file.path, line=line.number, message="do not print")


GATES = {"no-print": no_print}


def of_the_gate(verdict):
    return [(found.path, found.line) for found in verdict.findings if found.rule == "no-print"]


def test_a_gate_rejects_a_patch_in_its_own_call_only(engine, shop):
    verdict = engine.verify(shop, shop.diff(PRINTS), gates=GATES)
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "POLICY")
    assert of_the_gate(verdict) == [(STOCK, 4)]
    assert f"{STOCK}:4: do not print" in verdict.feedback
    assert of_the_gate(engine.check(shop, shop.diff(PRINTS))) == []


def test_a_gate_sees_new_deleted_and_binary_files(engine, shop):
    seen = []
    edits = [{"path": "logo.bin", "data": b"\xff\n"}, {"path": STOCK, "remove": True}]
    engine.check(shop, edits=edits, gates={"look": lambda request: seen.append(request) or []})
    new, deleted = seen[0].files
    assert (new.path, new.before, new.after) == ("logo.bin", None, "\ufffd\n")
    assert (deleted.before, deleted.after) == ((shop.path / STOCK).read_text(), None)


def test_every_job_that_judges_takes_gates(engine, shop):
    verdicts = engine.verify_many(shop, [shop.diff(PRINTS), shop.diff(FIX)], gates=GATES)
    assert [verdict.outcome for verdict in verdicts] == ["REJECTED", "ACCEPTED"]

    replies = [shop.diff(FIX, PRINTS), shop.diff(FIX)]
    solution = engine.solve(
        shop, "Fix it", lambda asked: replies[asked.attempt - 1], require=[TARGET], gates=GATES
    )
    assert [each.verdict.failure for each in solution.attempts] == ["POLICY", "NONE"]

    with engine.workspace(shop) as scratch:
        scratch.apply(shop.diff(PRINTS))
        assert of_the_gate(scratch.check(gates=GATES)) == [(STOCK, 4)]

    checking = patchvet.AsyncEngine(engine).check(shop, shop.diff(PRINTS), gates=GATES)
    assert of_the_gate(asyncio.run(checking)) == [(STOCK, 4)]


def test_the_settings_reach_a_gates_findings(engine, shop):
    shop.commit({"patchvet.toml": '[gates.severity]\nno-print = "review"\n'})
    assert engine.check(shop, shop.diff(PRINTS), gates=GATES).outcome == "NEEDS_REVIEW"


def test_a_broken_gate_lets_nothing_pass(engine, shop):
    with pytest.raises(ZeroDivisionError):
        engine.check(shop, shop.diff(HARMLESS), gates={"broken": lambda _: 1 / 0})
    with pytest.raises(TypeError, match="not NoneType"):
        engine.check(shop, shop.diff(HARMLESS), gates={"broken": lambda _: None})
