"""Deliveries to a real service, from stand-ins for GitHub and GitLab."""

import json
import time
import uuid
from urllib.parse import urlencode

import pytest
from forges import SECRET, TOKEN, Fault, GitHub, GitLab, text, trailers
from services import Server

import patchvet
from projects import BREAK, FIX, SHOP, STOCK, Project, eventually, git, in_take

GENERATOR = """\
echo >>{folder}/asked
grep -q "last item" && cat {folder}/fix.patch || echo "I cannot tell what is wanted."
"""


class Site:
    """A forge with one project, and a service for it."""

    def __init__(self, kind, folder):
        self.folder = folder
        self.project = Project(folder / "shop", SHOP)
        self.forge = kind(folder / "forge", self.project)
        (folder / "fix.patch").write_bytes(self.project.diff(FIX))
        (folder / "generate.sh").write_text(GENERATOR.format(folder=folder))
        (folder / "asked").touch()
        flags = ["--repo", f"shop={self.forge.url}", "--no-warm", "--attempts", 1]
        flags += ["--forge", kind.name, "--api-url", self.forge.api]
        flags += ["--generator-command", f"sh {folder}/generate.sh"]
        env = {kind.variable: TOKEN, "PATCHVET_WEBHOOK_SECRET": SECRET}
        self.server = Server(folder / "home", *flags, env=env)

    def deliver(self, event, delivery=None, secret=SECRET, encode=json.dumps):
        body = encode(event[1]).encode()
        headers = self.forge.headers(event[0], body, delivery or str(uuid.uuid4()), secret)
        return self.server.call(
            "POST", f"/v1/webhooks/{self.forge.name}", body, headers, token=None
        )

    def handle(self, event):
        answer = self.deliver(event)
        assert answer.status == 202, answer
        job = self.server.wait(answer.json["id"])
        assert job["state"] == "DONE", job
        return job

    def push(self, branch, changes, start="main"):
        git(self.project, "fetch", "-q", self.forge.bare, start)
        git(self.project, "checkout", "-q", "--detach", "FETCH_HEAD")
        self.project.commit(changes)
        git(self.project, "push", "-q", self.forge.bare, f"HEAD:refs/heads/{branch}")
        return branch

    def statuses(self, pull):
        return [s for s in self.forge.statuses if s["sha"] == self.forge.head(pull)]

    def asked(self):
        return (self.folder / "asked").stat().st_size

    def review(self, run):
        with patchvet.Engine(home=self.server.home) as engine:
            return engine.get_run(run).review


@pytest.fixture(scope="module", params=[GitHub, GitLab])
def site(request, engine, tmp_path_factory):
    made = Site(request.param, tmp_path_factory.mktemp("site"))
    yield made
    made.server.kill()
    made.forge.stop()


def test_a_delivery_must_be_signed_and_counts_once(site):
    event = site.forge.issue_event(1, "Anything", sender="stranger")
    for secret in ("", "wrong", SECRET + "x"):
        assert site.deliver(event, secret=secret).status == 401
    assert site.server.call("POST", f"/v1/webhooks/{site.forge.name}", event[1]).status == 401
    assert site.deliver(event, encode=lambda _: "{").status == 400
    assert site.deliver(event, encode=lambda e: json.dumps(e).replace("shop", "x")).status == 404
    ignored = site.deliver(site.forge.issue_event(1, "Anything", label="question"))
    assert (ignored.status, "label" in ignored.json["ignored"]) == (200, True)
    assert site.server.get("/v1/jobs")["jobs"] == []

    first = site.deliver(event, "same")
    again = site.deliver(event, "same", encode=lambda e: urlencode({"payload": json.dumps(e)}))
    assert (first.status, again.status, again.json["id"]) == (202, 202, first.json["id"])
    assert len(site.server.get("/v1/jobs")["jobs"]) == 1


def test_a_request_is_judged_by_its_targets_settings(site):
    lax = {"patchvet.toml": '[test]\ncommand = "true"\n', **BREAK}
    bad = site.forge.add_pull(site.push("bad", lax))
    for _ in range(2):
        assert site.handle(site.forge.pull_event(bad))["outcome"] == "REJECTED"
    pending, ended = site.statuses(bad)
    assert (pending["state"], ended["state"]) == ("pending", site.forge.failed)
    assert "test_some_are_taken" in ended["description"]

    site.forge.close(bad)
    site.handle(site.forge.pull_event(bad, closed=True))
    url = site.handle(site.forge.pull_event(bad))["url"]
    assert site.review(url).decision == "REFUSED"


def test_it_is_the_merge_that_is_judged(site):
    good = site.forge.add_pull(site.push("good", FIX))
    site.handle(site.forge.pull_event(good))
    assert site.statuses(good)[-1]["state"] == "success"

    name = "tests/test_🛒_" + "long" * 40 + ".py"
    kept = "import pytest\nfrom shop.stock import take\n\n\ndef test_one_is_kept():\n"
    kept += "    with pytest.raises(ValueError):\n        take(2, 2)\n"
    for target, changes, cause in [
        ("strict", {name: kept}, "See tests/test_"),
        ("other", {STOCK: (">= held", "== held")}, "conflicts"),
    ]:
        good.target = site.push(target, changes)
        site.handle(site.forge.pull_event(good))
        assert site.statuses(good)[-1]["state"] == site.forge.failed
        assert cause in site.statuses(good)[-1]["description"]


def test_only_a_writer_can_ask_for_a_patch(site):
    asked = site.asked()
    for sender in ("reader", "stranger"):
        job = site.handle(site.forge.issue_event(2, "Sell the last item", sender=sender))
        assert "may not write" in job["summary"]
    assert site.asked() == asked


def test_an_issue_becomes_a_request_whose_review_is_recorded(site):
    event = site.forge.issue_event(3, "Sell the last item, @ann")
    job = site.handle(event)
    pull, asked = site.forge.pulls[-1], site.asked()
    assert (pull.branch, pull.target) == ("patchvet/issue-3", "main")
    assert ("Closes #3" in pull.body, "@ann" in pull.title + pull.body) == (True, False)
    assert ("Patchvet-Run", job["run_id"]) in trailers(site.forge.bare, pull.branch)
    assert site.handle(event)["url"] == job["url"]
    assert (site.forge.pulls[-1], site.asked()) == (pull, asked)

    # A person changes one line, and merges in a later commit of the target.
    site.push("main", {"NEWS": "a\nb\nc\n"})
    later = text(site.project, "rev-parse", "HEAD")
    site.push(pull.branch, {STOCK: ("not enough", "too few")}, start=pull.branch)
    git(site.project, "merge", "-q", "--no-edit", later)
    git(site.project, "push", "-q", site.forge.bare, f"HEAD:{pull.branch}")
    # Another request that copies its text decides nothing about its run.
    copy = site.forge.add_pull(site.push("copy", BREAK), body=pull.body)
    site.handle(site.forge.pull_event(pull))
    pull.approvers = ["stranger", "reader", "writer"]
    for closed, state in ((pull, "merged"), (copy, "closed")):
        site.forge.close(closed, state)
        site.handle(site.forge.pull_event(closed, closed=True))
    review = site.review(job["run_id"])
    assert (review.decision, review.reviewer, review.lines_changed) == ("EDITED", "writer", 2)


def test_a_job_that_failed_after_its_push_is_taken_up_without_a_new_patch(site):
    site.forge.faults = [Fault("POST /(pulls|merge_requests)", 403, {"message": "Not now"})]
    event = site.forge.issue_event(4, "Sell the last item")
    assert "Not now" in site.server.wait(site.deliver(event).json["id"])["error"]
    pushed, asked = text(site.forge.bare, "rev-parse", "patchvet/issue-4"), site.asked()
    job = site.handle(event)
    pull = site.forge.pulls[-1]
    assert (site.forge.head(pull), site.asked()) == (pushed, asked)
    assert ("Patchvet-Run", job["run_id"]) in trailers(site.forge.bare, pushed)

    site.forge.close(pull)
    site.handle(site.forge.issue_event(4, "Sell the last item", at=time.time() + 5))
    assert site.forge.pulls[-1].branch == "patchvet/issue-4-2"


def test_an_issue_without_a_patch_is_told_once(site):
    site.forge.comments[:] = [{"body": "Me too"}] * 2
    event = site.forge.issue_event(5, "It is broken")
    site.handle(event)
    asked = site.asked()
    site.handle(event)
    [comment] = site.forge.comments[2:]
    assert "found no patch" in comment["body"]
    assert (site.asked(), text(site.forge.bare, "branch", "--list", "*issue-5")) == (asked, "")


def test_a_cancelled_check_does_not_stay_pending(site):
    pull = site.forge.add_pull(site.push("slow", in_take("__import__('time').sleep(600)")))
    job = site.deliver(site.forge.pull_event(pull)).json["id"]
    eventually(lambda: site.statuses(pull))
    site.server.call("DELETE", f"/v1/jobs/{job}")
    eventually(lambda: site.statuses(pull)[-1]["state"] in ("error", "canceled"))


def test_a_rejection_lands_where_it_blocks_the_merge(site):
    forge = site.forge
    pull = forge.add_pull(site.push("queued", BREAK))
    head, base = forge.head(pull), text(forge.bare, "rev-parse", "main")
    if forge.name == "github":
        group = {"head_sha": head, "head_ref": "refs/heads/queued", "base_sha": base}
        site.handle(
            forge.event("merge_group", "writer", action="checks_requested", merge_group=group)
        )
        assert site.statuses(pull)[-1]["state"] == "failure"
        return
    merge = text(forge.bare, "commit-tree", "-p", base, "-p", head, "-m", "Merge", "queued^{tree}")
    for number, (kind, commit) in enumerate([("head", head), ("merge", merge)], 7):
        place = {"sha": commit, "ref": f"refs/merge-requests/{pull.number}/{kind}"}
        pull.pipeline = {"id": number, "project_id": 1, **place}
        started = {"status": "pending", "source": "merge_request_event"}
        site.handle(forge.event("pipeline", "writer", started, merge_request={"iid": pull.number}))
        last = forge.statuses[-1]
        assert last | place | {"state": "failed", "pipeline_id": str(number)} == last
