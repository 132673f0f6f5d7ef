"""The service's routes. Every answer is also checked against the OpenAPI file."""

import base64
import functools
import hmac
import json
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from openapi import FILE, check_answer
from services import TOKEN, Server

from projects import BREAK, FIX, ROOT, SHOP, STOCK, TARGET, Project, command_line, in_take

SECRET = "made-up-secret"
ODD_NAME = 'a "b" \\ <i>é'


class CheckedServer(Server):
    def start(self):
        super().start()
        with self.open("GET", "/openapi.json") as response:
            self.check = functools.partial(check_answer, response.read())


@pytest.fixture(scope="module")
def project(engine, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("served") / "shop", SHOP)


@pytest.fixture(scope="module")
def server(project):
    fix = project.path.parent / "fix.diff"
    fix.write_bytes(project.diff(FIX))
    repos = ["--repo", f"shop={project.path}", "--repo", f"{ODD_NAME}={project.path}"]
    flags = ["--no-warm", "--generator-command", f"cat {fix}"]
    made = CheckedServer(project.path.parent / "home", *repos, *flags)
    yield made
    made.kill()


@pytest.fixture
def without_workers(tmp_path):
    """Starts a server whose jobs stay queued."""
    made = []
    forge = socket.create_server(("127.0.0.1", 0))
    team = f"http://127.0.0.1:{forge.getsockname()[1]}/team"

    def start(*flags):
        repos = [f"--repo={name}={team}/{name}" for name in ("shop", "blog")]
        env = {"PATCHVET_WEBHOOK_SECRET": SECRET}
        made.append(CheckedServer(tmp_path / "home", "--workers=0", *repos, *flags, env=env))
        return made[-1]

    yield start
    for each in made:
        each.kill()
    forge.close()


def test_a_patch_gets_its_verdict_and_is_recorded(server, project):
    answer = server.post(patch=project.diff(FIX), require=[TARGET], author="writer")
    assert answer.headers["Location"] == f"/v1/jobs/{answer.json['id']}"
    job = server.wait(answer.json["id"])
    assert (job["state"], job["outcome"], job["starts"]) == ("DONE", "ACCEPTED", 1)
    assert job["verdict"]["tests"]["fixed"] == [TARGET]
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    shown = command_line("report", job["run_id"], "--json", env=server.env)
    run = json.loads(shown.stdout)
    assert (run["repo"], run["model"], run["verdict"]["outcome"]) == ("shop", "writer", "ACCEPTED")
    assert server.call("DELETE", f"/v1/jobs/{job['id']}").status == 409


def test_every_form_of_work(server, project):
    replacement = {"search": ">= held", "replace": "> held"}
    jobs = [
        server.submit(patch_base64=base64.b64encode(project.diff(BREAK)), priority="INTERACTIVE"),
        server.submit(edits=[{"path": STOCK, "replacements": [replacement]}]),
        server.submit(patch=project.diff({STOCK: ("def take", "def def")})),
        server.submit(task="The last item cannot be taken.", require=[TARGET]),
    ]
    ended = [server.wait(job) for job in jobs]
    assert [job["verdict"]["failure"] for job in ended] == ["ASSERTION", "NONE", "SYNTAX", "NONE"]
    assert len(ended[-1]["solution"]["attempts"]) == 1


def test_a_job_that_cannot_be_judged_says_why(server):
    job = server.wait(server.submit(patch="x", base="no-such-branch"))
    assert job["state"] == "FAILED" and "no-such-branch" in job["error"] and "verdict" not in job


def test_progress_is_live_and_a_running_job_can_be_cancelled(server, project):
    job_id = server.submit(patch=project.diff(in_take("__import__('time').sleep(600)")))
    events = server.follow(job_id)
    running = next(job for job in events if job.get("progress", {}).get("test"))
    assert running["state"] == "RUNNING" and running["progress"]["total"] == 4
    assert server.call("POST", f"/v1/jobs/{job_id}/cancel").json["cancelled"]
    assert list(events)[-1]["state"] == "FAILED"
    assert server.call("DELETE", f"/v1/jobs/{job_id}").status == 200


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"", 400, "not a JSON object"),
        (b'{"repo": "shop", "patch": ', 400, "not valid"),
        (b'{"repo": "shop", "patch": "\xff"}', 400, "not valid"),
        ({"patch": "x"}, 400, "`repo`"),
        ({"repo": "/etc", "patch": "x"}, 404, "no repository"),
        ({"repo": "shop"}, 400, "needs one of"),
        ({"repo": "shop", "patch": "x", "task": "y"}, 400, "only one"),
        ({"repo": "shop", "patch": "x", "priority": "urgent"}, 400, "`priority`"),
        ({"repo": "shop", "patch": "x", "base": "WORKTREE"}, 400, "`base`"),
        ({"repo": "shop", "patch": "x", "intent": "mischief"}, 400, "mischief"),
        ({"repo": "shop", "patch": "x", "read_only": ["/"]}, 400, "read_only"),
        ({"repo": "shop", "task": "x", "generator_command": "id"}, 400, "generator_command"),
        ({"repo": "shop", "patch": "x" * (8 << 20)}, 413, "8"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_job_is_refused_with_the_cause(server, body, status, words):
    answer = server.call("POST", "/v1/jobs", body)
    assert answer.status == status and words in answer.json["error"]


def test_a_body_may_come_in_chunks_with_a_byte_order_mark(server):
    chunks = [b'\xef\xbb\xbf{"repo": "shop",\r\n', b'"patch": "x"}\r\n']
    assert server.call("POST", "/v1/jobs", iter(chunks)).status == 202


def test_each_route_of_the_file_exists_and_needs_the_token(server):
    assert server.get("/openapi.json")["paths"] == FILE["paths"]
    for route, operations in FILE["paths"].items():
        path = route.format(id="0", forge="github")
        for method in operations.keys() - {"parameters"}:
            for token in (None, "wrong", TOKEN + "x"):
                status = server.call(method.upper(), path, token=token).status
                assert status == (200 if path == "/healthz" else 401), (method, path)
            assert b"no such route" not in server.call(method.upper(), path).body
    assert server.call("GET", "/v2", token=None).status == 401
    assert server.call("PUT", "/v1/jobs").headers["Allow"] == "POST, GET"


def test_the_file_has_each_route_and_each_field_of_a_job(server):
    routes = re.findall(r'{"([A-Z]+)", "(/.*?)"', (ROOT / "src/service/server/api.cc").read_text())
    listed = {(m.upper(), p) for p in FILE["paths"] for m in FILE["paths"][p] if m != "parameters"}
    assert set(routes) == listed
    proto = (ROOT / "include/patchvet/v1/service.proto").read_text()
    fields = re.findall(r"(\w+) = \d+;", re.search(r"message JobRequest {.*?}", proto, re.S)[0])
    served = server.get("/openapi.json")
    schemas = served["components"]["schemas"]
    assert set(fields) == schemas["JobRequest"]["properties"].keys()
    assert set(re.findall(r'/schemas/(\w+)"', json.dumps(served))) == schemas.keys()
    # The file describes no field that the schema lacks.
    for schema in schemas.values():
        assert all({"type", "$ref"} & field.keys() for field in schema["properties"].values())


def test_idle_and_malformed_clients_hold_up_no_one(server):
    address = ("127.0.0.1", server.port)
    idle = [socket.create_connection(address) for _ in range(50)]
    for head, status in [
        (b"nonsense\r\n\r\n", b"400"),
        (b"GET /" + b"a" * 40_000, b"414"),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 10_000, b"431"),
    ]:
        with socket.create_connection(address, timeout=10) as client:
            client.sendall(head)
            assert client.recv(100).startswith(b"HTTP/1.1 " + status)
    assert server.get("/healthz") == {"status": "ok"}
    for client in idle:
        client.close()


def test_promtool_accepts_the_metrics(server):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    server.wait(server.submit(repo=ODD_NAME, patch="x"))
    text = server.call("GET", "/metrics").body
    assert b'patchvet_jobs_finished_total{lane="batch",result="rejected"}' in text
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def test_one_key_is_one_job_even_at_once_and_after_a_restart(without_workers):
    server = without_workers()
    with ThreadPoolExecutor(8) as pool:
        [job_id] = set(pool.map(lambda _: server.submit(key="k", patch="x"), range(16)))
    server.kill()
    server.start()
    assert server.submit(key="k", patch="x") == job_id != server.submit(patch="x")
    assert server.post(key="k", patch="another").status == 422


def test_listing_filters_and_pages(without_workers):
    server = without_workers()
    batch = [server.submit(patch="x") for _ in range(5)]
    other = server.submit(repo="blog", patch="x", priority="interactive")
    server.call("DELETE", f"/v1/jobs/{batch[0]}")

    def listed(query):
        ids, token = [], ""
        while True:
            page = server.get(f"/v1/jobs?limit=2&page_token={token}&{query}")
            ids += [job["id"] for job in page["jobs"]]
            if not (token := page["next_page_token"]):
                return ids

    assert listed("") == [other, *batch[::-1]]
    assert listed("repo=blog") == listed("priority=interactive") == [other]
    assert listed("repo=shop&state=queued") == batch[:0:-1]
    assert listed("repo=%27%20OR%201--") == []
    for query in ("limit=0", "limit=1001", "state=lost", "page_token=x", "colour=red"):
        assert server.call("GET", f"/v1/jobs?{query}").status == 400
    metrics = server.metrics()
    assert metrics['patchvet_queue_depth{lane="batch"}'] == 4
    assert metrics['patchvet_queue_oldest_age_seconds{lane="batch"}'] > 0


def test_a_full_lane_answers_429_until_there_is_room(without_workers):
    server = without_workers("--max-queued=2")
    first = server.submit(key="first", patch="x")
    server.submit(patch="x")
    refused = server.post(key="third", patch="x")
    assert (refused.status, refused.headers["Retry-After"]) == (429, "5")
    assert server.submit(key="first", patch="x") == first
    server.submit(patch="x", priority="interactive")
    server.call("DELETE", f"/v1/jobs/{first}")
    server.submit(key="third", patch="x")


def test_a_rate_limit_holds_back_only_its_repository(without_workers):
    server = without_workers("--jobs-per-minute=2")
    answers = [server.post(patch="x") for _ in range(3)]
    assert [answer.status for answer in answers] == [202, 202, 429]
    assert 1 <= int(answers[2].headers["Retry-After"]) <= 30
    server.submit(repo="blog", patch="x")


def test_a_webhook_needs_its_signature_and_is_taken_once(without_workers):
    server = without_workers("--forge=github")

    def deliver(delivery, action="opened", project="team/shop", secret=SECRET):
        event = {"action": action, "pull_request": {"number": 7}}
        body = json.dumps({**event, "repository": {"full_name": project}}).encode()
        headers = {
            "X-GitHub-Event": "pull_request",
            "X-GitHub-Delivery": delivery,
            "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
        }
        return server.call("POST", "/v1/webhooks/github", body, headers, token=None)

    job = deliver("1").json
    assert (job["kind"], job["priority"]) == ("pull_request", "interactive")
    assert deliver("1").json["id"] == job["id"]
    assert deliver("2", secret="wrong").status == 401
    assert deliver("3", project="team/unlisted").status == 404
    assert deliver("4", action="assigned").json["ignored"]
    assert len(server.get("/v1/jobs")["jobs"]) == 1
    assert server.call("DELETE", f"/v1/jobs/{job['id']}").json["state"] == "FAILED"
    assert deliver("1").json["state"] == "QUEUED"
