"""The run store: what is recorded, what is not, and what outlasts what."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import patchvet
from projects import BREAK, FIX, ROOT, STOCK, TARGET, TESTS, git, write
from records import DAY, RIGHT, WRONG, solve, verdict

ANSWER = "--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-41\n+42\n"
WRITER = """\
import itertools, sys, patchvet
engine = patchvet.Engine(store=sys.argv[1])
for number in itertools.count():
    patch = sys.argv[3].replace("42", str(100 + number))
    print(engine.check(sys.argv[2], patch).run_id, flush=True)
"""


@pytest.fixture
def riddle(make_project, engine):
    """A project whose one test takes no time."""
    return make_project(
        {"answer": "41\n", "patchvet.toml": '[test]\ncommand = "sh test"\n'}
        | {"test": 'echo "$HINT"; grep -x 42 answer\n'}
    )


def sql(store, query):
    with closing(sqlite3.connect(store.path)) as database, database:
        return database.execute(query).fetchall()


def test_a_verdict_is_recorded_whole(shop, store):
    names = ["--model", "small", "--label", "nightly", "--task-id", "T1", "--repo-name", "shop"]
    patch = shop.diff(BREAK)
    given = store.json("verify", "--repo", shop, *names, "-", stdin=patch, code=1)
    run = store.json("report", given["run_id"][:6].upper())
    assert run["verdict"] == given and run["patch"] == patch.decode()
    assert run["base"]["commit"] == git(shop, "rev-parse", "HEAD").decode().strip()
    assert [run[key] for key in ("model", "labels", "task_id", "repo")] == [
        "small",
        ["nightly"],
        "T1",
        "shop",
    ]
    shown = store.text("report", "last")
    assert shown.startswith(f"REJECTED (ASSERTION)  verify {run['id']}")
    assert "+    return held + wanted" in shown and "assert 7 == 3" in shown
    assert store.path.stat().st_mode & 0o077 == 0
    assert "no run `nonesuch`" in store.refusal("report", "nonesuch")


def test_the_summary_names_the_run_unless_recording_is_off(riddle, store):
    call = ["verify", "--repo", riddle, "-"]
    assert "  run  " not in store.text(*call, "--no-record", stdin=ANSWER.encode())
    assert not store.path.exists() and "No runs" in store.text("report")
    shown = store.text(*call, stdin=ANSWER.encode())
    assert re.findall(r"^  run +(\w+)$", shown, re.MULTILINE) == store.ids() != []


@pytest.mark.parametrize("cause", ["not a database", "a newer Patchvet", "not a file"])
def test_a_store_that_cannot_be_used_costs_only_the_record(riddle, store, recorder, cause):
    store.path.parent.mkdir()
    if cause == "not a file":
        store.path.mkdir()
    elif cause == "not a database":
        store.path.write_text("My notes\n" * 99)
    else:
        recorder.add_runs([{"id": "a", "passed": True}])
        sql(store, "PRAGMA user_version = 99")
    result = store("verify", "--repo", riddle, "-", stdin=ANSWER.encode())
    assert result.returncode == 0 and b"  run  " not in result.stdout
    assert b"not recorded" in result.stderr and cause.encode() in result.stderr
    assert cause in store.refusal("report")
    assert cause != "not a database" or store.path.read_text() == "My notes\n" * 99


def test_writers_at_once_lose_no_finished_run_to_a_kill(riddle, store):
    command = [sys.executable, "-c", WRITER, store.path, riddle, ANSWER]
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
    finished = []
    for _ in range(2):  # The first four also race to make the file.
        writers = [subprocess.Popen(command, stdout=subprocess.PIPE, env=env) for _ in range(4)]
        try:
            for writer in writers:
                finished += [writer.stdout.readline() for _ in range(15)]
            assert store.json("report")["overall"]["checks"] >= 60
        finally:
            for writer in writers:
                writer.kill()
        for writer in writers:
            with writer:
                finished += writer.stdout.readlines()
    assert {line.decode().strip() for line in finished} <= set(store.ids())
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]
    whole = "SELECT run FROM details JOIN run_inputs USING (run)"
    assert sql(store, f"SELECT id FROM runs WHERE number NOT IN ({whole})") == []


def test_a_store_that_is_removed_starts_anew(riddle, store, recorder):
    recorder.check(riddle, ANSWER)
    shutil.rmtree(store.path.parent)
    assert [recorder.check(riddle, ANSWER).run_id] == store.ids()


def test_secrets_stay_out(riddle, store, recorder):
    token = "ghp_" + "q7Rz2LmX9vKd4TnB8wYc3HsJ6pFg1AeU5oNi"
    wrong = ANSWER.replace("42", "43")
    assert "[secret]" in recorder.verify(riddle, wrong, env=["HINT=open, sesame"]).feedback
    leaky = recorder.verify(riddle, ANSWER.replace("42", f'token = "{token}"'))
    assert token in leaky.diff and recorder.get_run(leaky.run_id).diff_masked
    assert b"+43" in store.raw()
    assert b"open, sesame" not in store.raw() and token.encode() not in store.raw()
    assert "held a secret" in store.refusal("report", "last", "--replay")


def test_what_masking_has_changed_is_not_run_again(riddle, store, tmp_path):
    def verify(*flags, **options):
        store.text("verify", "--repo", riddle, *flags, "-", stdin=ANSWER.encode(), **options)

    tests = tmp_path / "tests.diff"
    tests.write_bytes(riddle.diff({"test": "grep -x 42 answer # open-sesame-now\n"}))
    verify("--test-patch", tests, env={**os.environ, "CAVE_KEY": "open-sesame-now"})
    assert store.json("report", "last")["diff_masked"]
    verify("--test-command", "sh test https://me:sesame@cave.example")
    assert b"sesame" not in store.raw()
    assert "`test_command`" in store.refusal("report", "last", "--replay")
    assert "`test_command`" in store.refusal("promote", "last", "--out", tmp_path / "tasks.jsonl")


def test_a_test_named_by_a_url_keeps_its_name(store, recorder):
    names = dict.fromkeys(("require", "select", "may_change"), ("test_parse[http://u:p@h]",))
    recorder.add_runs([{"id": "a", "passed": True, "request": names}])
    request = store.json("report", "a")["request"]
    assert {key: tuple(request[key]) for key in names} == names


def test_a_review_can_be_added_to(store, recorder):
    recorder.add_runs([solve("abc1", verdict()), solve("abc2", verdict())])
    recorder.link_pull_request("abc1", "https://forge.example/shop/pull/7")
    assert "needs a decision" in store.refusal("review", "abc1", "--minutes", "3")
    assert "several runs" in store.refusal("review", "abc", "merged")
    assert "-1" in store.refusal("review", "abc1", "merged", "--minutes", "-1")
    store.text("review", "https://forge.example/shop/pull/7/files", "Edited", "--minutes", "12")
    assert store.text("review", "abc1", "--lines-changed", "0") == (
        "abc1: edited, 12 min, 0 lines changed\n"
    )
    store.text("review", "abc2", "refused")
    effort = recorder.report().overall.review
    assert (effort.edited.value, effort.minutes.value, effort.minutes.count) == (0.5, 12, 1)


def test_runs_from_elsewhere_are_added_all_or_none_and_once(store, recorder):
    with pytest.raises(patchvet.InvalidArgumentError, match="no `outcome`"):
        recorder.add_runs([{"id": "a", "passed": True}, {"id": "b"}])
    assert store.ids() == []
    for passed in (True, False):
        recorder.add_runs([{"id": "a", "passed": passed}])
    assert [run.passed for run in recorder.list_runs()] == [True]


def test_pruning_frees_what_only_old_runs_held(store, recorder):
    def run(age):
        texts = {"patch": os.urandom(20000).hex(), "request": {"task": "One for all"}}
        return {"id": f"r{age}", "time": time.time() - age * DAY - 60, "passed": True, **texts}

    recorder.add_runs([run(age) | {"held_out": age == 49} for age in range(50)])
    assert sql(store, "SELECT count(*) FROM inputs") == [(51,)]
    assert "say which" in store.refusal("prune")
    assert "`older_than`" in store.refusal("prune", "--older-than", "30")
    assert "Would remove 20 of 50" in store.text("prune", "--older-than", "30d", "--dry-run")
    assert store.json("prune", "--older-than", "30d", "--keep", "40")["removed_runs"] == 10
    assert store.json("prune", "--keep", "2")["size_mib"] < 0.5
    assert store.ids() == ["r0", "r1"] and sql(store, "SELECT count(*) FROM inputs") == [(3,)]
    assert store.json("report", "r1")["request"]["task"] == "One for all"


def test_a_solve_is_replayed_from_its_replies_on_its_own_base(shop, store, recorder, tmp_path):
    hidden = tmp_path / "hidden.diff"
    test = "from shop.stock import take\n\n\ndef test_all():\n    assert take(9, 9) == 0\n"
    hidden.write_bytes(shop.diff({"tests/test_hidden.py": test}))
    replies = iter(["I cannot.", WRONG, RIGHT])
    solution = recorder.solve(
        shop, "Fix it", lambda _: next(replies), require=[TARGET], hidden_tests=hidden
    )
    hidden.unlink()
    shop.commit({STOCK: "", TESTS: None})
    moved = shop.path.rename(tmp_path / "moved")
    assert "which is gone" in store.refusal("report", "last", "--replay")
    replay = store.json("report", solution.run_id, "--replay", "--repo", moved)
    assert (replay["same"], replay["differences"]) == (True, [])
    attempts = replay["run"]["solution"]["attempts"]
    assert [one["verdict"]["failure"] for one in attempts] == ["EDIT", "ASSERTION", "NONE"]
    assert "tests/test_hidden.py::test_all" in replay["run"]["verdict"]["tests"]["fixed"]
    assert store.ids() == [solution.run_id]
    shown = store.text("report", "last")
    assert "I cannot." in shown and "attempt 3: ACCEPTED, chosen" in shown


def test_uncommitted_work_is_replayed_after_it_is_gone(shop, recorder):
    write(shop, FIX)
    recorder.verify(shop)
    git(shop, "checkout", ".")
    replay = recorder.replay()
    assert replay.same and replay.run.verdict.tests.fixed == [TARGET]


def test_a_replay_that_ends_otherwise_says_how(riddle, store):
    riddle.commit({"test": 'grep -x "$HINT" answer\n'})
    store.text("verify", "--repo", riddle, "--env", "HINT=42", "-", stdin=ANSWER.encode())
    assert "as the run did" in store.text("report", "last", "--replay", "--env", "HINT=42")
    result = store("report", "last", "--replay", "--env", "HINT=41", "--json")
    assert result.returncode == 1
    assert "was ACCEPTED, is REJECTED" in json.loads(result.stdout)["differences"][0]
