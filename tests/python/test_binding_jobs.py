"""The jobs on recorded runs and data sets, through the Python package and so the C ABI."""

import dataclasses
import json
import re

import pytest

import patchvet
from projects import BREAK, FIX, ROOT, STOCK, TARGET, git


@pytest.fixture
def recorder(engine, tmp_path):
    with patchvet.Engine(store=tmp_path / "runs.db") as own:
        yield own


def found(pattern, name):
    return set(re.findall(pattern, (ROOT / name).read_text(), re.MULTILINE))


def snake_case(names):
    return {re.sub(r"(?<!^)[A-Z]", r"_\g<0>", name).lower() for name in names}


def methods(kind):
    return {name for name in dir(kind) if not name.startswith("_")} - {"close"}


def test_every_job_of_the_library_is_in_each_interface():
    cpp = found(r"^  absl::Status(?:Or<.*>)? (\w+)\(", "include/patchvet/engine.h")
    for header in ("eval.h", "suite.h", "reports.h"):
        cpp |= found(r"^absl::StatusOr<.*> (\w+)\(", f"include/patchvet/{header}")
    renamed = {"open_workspace": "workspace", "manage_cache": "cache", "add_run": "add_runs"}
    renamed["compute_rewards"] = "rewards"
    jobs = {renamed.get(name, name) for name in snake_case(cpp)} | {"dashboard"}

    in_c = found(r"patchvet_(\w+?)(?:_new)?\(patchvet_engine\*", "capi/include/patchvet/patchvet.h")
    declared = (ROOT / "bindings/node/src/index.d.ts").read_text()
    in_node = re.findall(r"^  (\w+)\(", declared.split("class Engine")[1].split("\n}")[0], re.M)
    assert in_c - {"engine_free"} == jobs
    assert found(r'^    \{"(\w+?)(?:_new)?",', "capi/task_functions.cc") >= jobs
    assert methods(patchvet.Engine) == methods(patchvet.AsyncEngine) == jobs
    assert methods(patchvet.Workspace) == methods(patchvet.AsyncWorkspace)
    assert snake_case(in_node) - {"constructor", "close"} == jobs
    assert found(r"^\| `(\w+)` \|.*\|.*\|.*\|$", "docs/guides/embedding.md") == jobs


def test_runs_are_listed_reviewed_rendered_replayed_and_pruned(recorder, shop):
    good, bad = (recorder.verify(shop, shop.diff(change), model="m") for change in (FIX, BREAK))
    assert [run.id for run in recorder.list_runs()] == [bad.run_id, good.run_id]
    assert recorder.get_run().verdict.tests.broken == bad.tests.broken
    recorder.link_pull_request(good.run_id, "https://example.com/pull/1")
    reviewed = recorder.record_review("https://example.com/pull/1", "MERGED", minutes=2)
    assert (reviewed.id, reviewed.review.lines_changed) == (good.run_id, None)

    report = recorder.report(filter={"model": "m"}, by=["model"])
    assert (report.overall.final_success.value, report.overall.review.minutes.value) == (0.5, 2)
    replay = recorder.replay(good.run_id)
    assert replay.same
    assert "patchvet_" in recorder.render(report, "prometheus")
    assert good.run_id in recorder.render(recorder.list_runs(outcome="ACCEPTED"), "csv")
    assert bad.tests.broken[0] in recorder.render(recorder.get_run())
    assert json.loads(recorder.render(replay, "json"))["same"]
    assert bad.run_id in recorder.dashboard()
    with pytest.raises(patchvet.InvalidArgumentError, match="pdf"):
        recorder.render(report, "pdf")

    kept = recorder.get_run(good.run_id)
    assert recorder.prune_runs(all=True).removed_runs == 2
    with pytest.raises(patchvet.NotFoundError):
        recorder.get_run(good.run_id)
    recorder.add_runs([kept, {"id": "elsewhere", "passed": False}])
    assert recorder.get_run(good.run_id) == kept
    assert recorder.get_run("elsewhere").verdict is None


def test_a_solved_run_becomes_a_branch_and_a_task(recorder, shop, tmp_path):
    fix = patchvet.Reply(shop.diff(FIX).decode(), model="m", output_tokens=7)
    solution = recorder.solve(shop, "Let the last item go", lambda _: fix, require=[TARGET])
    assert dataclasses.astuple(solution.attempts[0].reply)[:2] == (fix.text, "m")
    made = recorder.dispatch(solution.run_id, branch="last-item")
    assert made.refusal == ""
    assert b"wanted > held" in git(shop, "show", f"last-item:{STOCK}")
    promotion = recorder.promote(solution.run_id, out=tmp_path / "suite.jsonl")
    assert (promotion.added, promotion.task.request["require"]) == (True, [TARGET])


def test_data_sets_are_split_graded_and_compared(recorder, tmp_path):
    test = "def check(f):\n    assert f() == 1\n"
    task = {
        "prompt": 'def one():\n    "One."\n',
        "entry_point": "one",
        "test": test,
        "set": "held-out",
    }
    dataset, predictions = tmp_path / "tasks.jsonl", tmp_path / "predictions.jsonl"
    ids = [f"T/{number}" for number in range(6)]
    for path, row in ((dataset, task), (predictions, {"completion": "    return 2\n"})):
        path.write_text("".join(json.dumps({"task_id": id, **row}) + "\n" for id in ids))

    assert recorder.split_dataset(dataset).held_out == ids
    before = recorder.evaluate(dataset, predictions=predictions, out=tmp_path / "a")
    right = "```python\ndef one():\n    return 1\n```\n"
    after = recorder.evaluate(dataset, generator=lambda _: right, out=tmp_path / "b")
    assert (before.pass_at_k, after.pass_at_k) == ({"1": 0}, {"1": 1})
    comparison = recorder.compare(tmp_path / "a", tmp_path / "b")
    assert (comparison.better, comparison.held_out.won) == (True, ids)
