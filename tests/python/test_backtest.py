import json

import pytest

import patchvet
from projects import FIX, STOCK, command_line, git, on_import


@pytest.fixture
def history(shop):
    git(shop.path, "checkout", "-qb", "side")
    shop.commit(FIX)
    git(shop.path, "checkout", "-q", "main")
    git(shop.path, "merge", "--no-ff", "-m", "Merge \x1b[31mthe fix", "side")
    shop.commit({})
    shop.commit(on_import("raise SystemError"))
    return shop


def test_each_commit_is_judged_against_its_first_parent(engine, history):
    result = engine.backtest(history)
    broken, merged = result.commits
    assert (merged.outcome, merged.evidence, merged.rule) == ("ACCEPTED", "PROVEN", "")
    assert broken.outcome == "REJECTED" and "SystemError" in broken.message
    assert broken.commit == git(history.path, "rev-parse", "HEAD").decode().strip()
    assert (result.accepted, result.proven, result.rejected) == (1, 1, 1)
    assert [(cause.rule, cause.commits) for cause in result.causes] == [(broken.rule, 1)]
    assert STOCK in engine.get_run(merged.run_id).verdict.diff


def test_the_command_shows_each_commit_and_then_a_summary(history):
    shown = command_line("backtest", "--repo", history, "--base", "HEAD~1", "-n", "1")
    assert shown.returncode == 0 and b"ACCEPTED, proven  Merge" in shown.stderr
    assert shown.stdout.startswith(b"1 commit: 1 accepted (1 proven), 0 to review")
    assert b"\x1b" not in shown.stderr
    data = command_line("backtest", "--repo", history.path, "-n", "1", "--json")
    assert json.loads(data.stdout)["rejected"] == 1


def test_a_history_of_one_commit_is_refused(engine, shop):
    with pytest.raises(patchvet.InvalidArgumentError, match="has a parent"):
        engine.backtest(shop)
