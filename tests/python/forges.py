"""Stand-ins for GitHub and GitLab on loopback, after their references. Git itself is the real one.

Lists come two items a page, so that any longer one needs paging.
"""

import base64
import hashlib
import hmac
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from projects import git

TOKEN, SECRET = "made-up-forge-token", "made-up-webhook-secret"
USERS = {"writer": 1, "reader": 2, "stranger": 3}


def text(folder, *arguments):
    return git(folder, *arguments).decode().strip()


def trailers(folder, revision):
    """As git reads them."""
    lines = text(folder, "log", "-1", "--format=%(trailers:only,unfold)", revision).splitlines()
    return [tuple(line.split(": ", 1)) for line in lines]


def timestamp(seconds):
    return seconds and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@dataclass
class Pull:
    number: int
    branch: str
    target: str
    title: str = ""
    body: str = ""
    draft: bool = False
    state: str = "open"
    fork: bool = False
    closed_at: float = None
    pipeline: dict = None
    approvers: list = field(default_factory=list)


@dataclass
class Fault:
    """One answer in place of the next to a request that matches "METHOD PATH"."""

    pattern: str
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)
    after_acting: bool = False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content, headers = self.server.forge.answer(self, body)
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass


class Forge:
    def __init__(self, folder, project):
        self.root = folder
        self.bare = folder / f"{self.project}.git"
        git(project, "clone", "-q", "--bare", ".", self.bare)
        self.pulls, self.statuses, self.comments = [], [], []
        self.faults, self.calls = [], []
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.forge = self
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self.site = f"http://127.0.0.1:{self.server.server_port}"
        self.url, self.api = f"{self.site}/{self.project}.git", self.site + self.api_path

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def add_pull(self, branch, target="main", **details):
        self.pulls.append(Pull(len(self.pulls) + 1, branch, target, **details))
        return self.pulls[-1]

    def head(self, pull):
        reference = self.head_reference.format(pull.number)
        if pull.state == "open" and not pull.fork:
            git(self.bare, "update-ref", reference, pull.branch)
        return "0" * 40 if pull.fork else text(self.bare, "rev-parse", reference)

    def close(self, pull, state="closed"):
        self.head(pull)
        pull.state, pull.closed_at = state, time.time()

    def is_open(self, branch):
        return any(p.branch == branch and p.state == "open" and not p.fork for p in self.pulls)

    def answer(self, request, body):
        url = urlsplit(request.path)
        if not url.path.startswith(self.api_path):
            return self.serve_git(request, url, body)
        with self.lock:
            call = f"{request.command} {url.path.removeprefix(self.api_path + self.project_path)}"
            self.calls.append(call)
            if request.headers["Authorization"] != f"Bearer {TOKEN}":
                return 401, {"message": "Bad credentials"}, {}
            assert request.headers["User-Agent"]
            fault = next((f for f in self.faults if re.fullmatch(f.pattern, call)), None)
            query = dict(parse_qsl(url.query))
            if not fault or fault.after_acting:
                status, content = self.route(call, json.loads(body) if body else query)
            if fault:
                self.faults.remove(fault)
                return fault.status, fault.body, fault.headers
        if not isinstance(content, list):
            return status, content, {}
        page = int(query.get("page", 1))
        link = f'<{self.site}{url.path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        more = {"Link": link} if len(content) > 2 * page else {}
        return status, content[2 * page - 2 : 2 * page], more

    def route(self, call, fields):
        for pattern, action in self.routes().items():
            if match := re.fullmatch(pattern, call):
                return action(fields, *match.groups())
        return 404, {"message": "Not Found"}

    def serve_git(self, request, url, body):
        if ".git/" not in url.path:  # As GitLab does.
            moved = request.path.replace("/info/", ".git/info/")
            return 301, b"", {"Location": self.site + moved}
        login = base64.b64decode(request.headers.get("Authorization", "Basic ")[6:]).decode()
        if login.partition(":")[2] != TOKEN:
            return 401, b"", {"WWW-Authenticate": "Basic"}
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "patchvet",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), content, headers

    def get_pull(self, _, number):
        return 200, self.show(self.pulls[int(number) - 1])

    def close_pull(self, fields, number):
        assert fields in ({"state": "closed"}, {"state_event": "close"})
        self.close(self.pulls[int(number) - 1])
        return self.get_pull(fields, number)

    def get_statuses(self, _, commit):
        return 200, [status for status in reversed(self.statuses) if status["sha"] == commit]

    def add_status(self, fields, commit):
        self.statuses.append({"id": len(self.statuses) + 1, "sha": commit, **fields})
        return 201, self.statuses[-1]

    def add_comment(self, fields):
        self.comments.append(fields)
        return 201, fields


class GitHub(Forge):
    name, project, variable = "github", "owner/shop", "GITHUB_TOKEN"
    api_path, project_path = "/api/v3", "/repos/owner/shop"
    head_reference, failed = "refs/pull/{}/head", "failure"

    def routes(self):
        return {
            "GET /pulls": self.list_pulls,
            "POST /pulls": self.open_pull,
            r"GET /pulls/(\d+)": self.get_pull,
            r"PATCH /pulls/(\d+)": self.close_pull,
            r"GET /pulls/(\d+)/reviews": self.reviews,
            r"GET /commits/(\w+)/statuses": self.get_statuses,
            r"POST /statuses/(\w+)": self.add_status,
            r"GET /collaborators/(writer|reader)/permission": self.permission,
            r"GET /issues/\d+/comments": lambda _: (200, self.comments),
            r"POST /issues/\d+/comments": self.add_comment,
        }

    def show(self, pull):
        return {
            "number": pull.number,
            "html_url": f"{self.site}/{self.project}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "draft": pull.draft,
            "body": pull.body or None,
            "closed_at": timestamp(pull.closed_at),
            "merged_at": timestamp(pull.closed_at) if pull.state == "merged" else None,
            "base": {"ref": pull.target, "repo": {"id": 1}},
            "head": {"ref": pull.branch, "sha": self.head(pull), "repo": {"id": 1 + pull.fork}},
        }

    def list_pulls(self, query):
        assert query["state"] == "all"
        return 200, [self.show(p) for p in self.pulls if f"owner:{p.branch}" == query["head"]]

    def open_pull(self, fields):
        if self.is_open(fields["head"]):
            error = {"code": "custom", "message": "A pull request already exists for owner:x."}
            return 422, {"message": "Validation Failed", "errors": [error]}
        return 201, self.show(self.add_pull(fields.pop("head"), fields.pop("base"), **fields))

    def reviews(self, _, number):
        names = self.pulls[int(number) - 1].approvers
        return 200, [{"state": "APPROVED", "user": {"login": n, "id": USERS[n]}} for n in names]

    def permission(self, _, name):
        return 200, {"permission": {"writer": "write", "reader": "read"}[name]}

    def add_status(self, fields, commit):
        description = fields["description"]
        if len(description) > 140 or max(description) > "\uffff":
            return 422, {"message": "Validation Failed"}
        assert fields["state"] in ("pending", "success", "failure", "error")
        return super().add_status(fields, commit)

    def pull_event(self, pull, closed=False):
        action = "closed" if closed else "opened"
        return self.event("pull_request", "writer", action=action, pull_request=self.show(pull))

    def issue_event(self, number, title, sender="writer", label="patchvet", at=None):
        issue = {"number": number, "title": title, "body": None, "state": "open"}
        issue["updated_at"] = timestamp(at or time.time())
        return self.event("issues", sender, action="labeled", issue=issue, label={"name": label})

    def event(self, kind, sender, **payload):
        payload["sender"] = {"login": sender, "id": USERS[sender]}
        return kind, {"repository": {"full_name": self.project}, **payload}

    def headers(self, kind, body, delivery, secret):
        digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        return {
            "X-GitHub-Event": kind,
            "X-GitHub-Delivery": delivery,
            "X-Hub-Signature-256": f"sha256={digest}",
        }


class GitLab(Forge):
    name, project, variable = "gitlab", "group/team/shop", "GITLAB_TOKEN"
    api_path, project_path = "/api/v4", f"/projects/{quote(project, safe='')}"
    head_reference, failed = "refs/merge-requests/{}/head", "failed"

    def routes(self):
        return {
            "GET /merge_requests": self.list_pulls,
            "POST /merge_requests": self.open_pull,
            r"GET /merge_requests/(\d+)": self.get_pull,
            r"PUT /merge_requests/(\d+)": self.close_pull,
            r"GET /merge_requests/(\d+)/approvals": self.approvals,
            r"GET /repository/commits/(\w+)": self.commit,
            r"GET /repository/commits/(\w+)/statuses": self.get_statuses,
            r"POST /statuses/(\w+)": self.add_status,
            r"GET /members/all/([12])": lambda _, n: (200, {"access_level": 40 - 10 * int(n)}),
            r"GET /issues/\d+/notes": lambda _: (200, self.comments),
            r"POST /issues/\d+/notes": self.add_comment,
        }

    def show(self, pull):
        return {
            "id": 1000 + pull.number,
            "iid": pull.number,
            "web_url": f"{self.site}/{self.project}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "draft": pull.draft,
            "description": pull.body,
            "closed_at": timestamp(pull.closed_at) if pull.state == "closed" else None,
            "merged_at": timestamp(pull.closed_at) if pull.state == "merged" else None,
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "source_project_id": 1 + pull.fork,
            "target_project_id": 1,
            "sha": self.head(pull),
            "head_pipeline": pull.pipeline,
        }

    def list_pulls(self, query):
        return 200, [self.show(p) for p in self.pulls if p.branch == query["source_branch"]]

    def open_pull(self, fields):
        if self.is_open(fields["source_branch"]):
            return 409, {"message": ["Another open merge request already exists"]}
        title = fields["title"]
        details = {"title": title, "body": fields["description"], "draft": title[:6] == "Draft:"}
        pull = self.add_pull(fields["source_branch"], fields["target_branch"], **details)
        return 201, self.show(pull)

    def commit(self, _, name):
        return 200, {"parent_ids": text(self.bare, "rev-parse", f"{name}^@").split()}

    def approvals(self, _, number):
        names = self.pulls[int(number) - 1].approvers
        return 200, {"approved_by": [{"user": {"username": n, "id": USERS[n]}} for n in names]}

    def add_status(self, fields, commit):
        assert fields["state"] in ("pending", "running", "success", "failed", "canceled")
        return super().add_status(fields, commit)

    def pull_event(self, pull, closed=False):
        action = {"merged": "merge", "closed": "close"}[pull.state] if closed else "open"
        return self.event("merge_request", "writer", {"iid": pull.number, "action": action})

    def issue_event(self, number, title, sender="writer", label="patchvet", at=None):
        issue = {"iid": number, "title": title, "state": "opened", "action": "update"}
        issue["updated_at"] = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(at))
        labels = {"previous": [{"title": "bug"}], "current": [{"title": "bug"}, {"title": label}]}
        return self.event("issue", sender, issue, changes={"labels": labels})

    def event(self, kind, sender, attributes, **payload):
        payload["user"] = {"username": sender, "id": USERS[sender]}
        payload["project"] = {"path_with_namespace": self.project}
        return kind, {"object_kind": kind, "object_attributes": attributes, **payload}

    def headers(self, kind, body, delivery, secret):
        return {"Idempotency-Key": delivery, "X-Gitlab-Token": secret}
