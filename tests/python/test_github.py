"""What only GitHub has: Apps, and plans without drafts."""

import base64
import json
import os
import subprocess
import time

import pytest
from forges import TOKEN, Fault, GitHub, timestamp

from projects import BREAK, FIX, TESTS, command_line, git


class GitHubWithApp(GitHub):
    def answer(self, request, body):
        if not request.path.endswith(("/installation", "/access_tokens")):
            return super().answer(request, body)
        signed, _, signature = request.headers["Authorization"][7:].rpartition(".")
        (self.root / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
        check = ["openssl", "dgst", "-sha256", "-prverify", "../key.pem", "-signature", "signature"]
        subprocess.run(check, input=signed.encode(), cwd=self.root, check=True)
        claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
        assert (
            claims["iss"] == "42"
            and claims["iat"] < time.time() < claims["exp"] < time.time() + 600
        )
        if request.command == "GET":
            return 200, {"id": 7}, {}
        self.calls.append(request.path)
        return 201, {"token": TOKEN, "expires_at": timestamp(time.time() + self.lifetime)}, {}


@pytest.fixture
def forge(shop, tmp_path):
    made = GitHubWithApp(tmp_path / "forge", shop)
    git(shop, "remote", "add", "origin", made.url)
    yield made
    made.stop()


def dispatch(engine, shop, forge, changes, **variables):
    run = engine.verify(repo=shop, patch=shop.diff(changes)).run_id
    env = {**os.environ, "GITHUB_TOKEN": "", "GH_TOKEN": "", "no_proxy": "127.0.0.1", **variables}
    return command_line(
        "dispatch", run, "--pr", "--forge", "github", "--api-url", forge.api, env=env
    )


@pytest.mark.parametrize("lifetime", [3600, 60])
def test_an_app_logs_in_and_renews_its_token(engine, shop, forge, tmp_path, lifetime):
    subprocess.run(["openssl", "genrsa", "-traditional", "-out", tmp_path / "key.pem"], check=True)
    forge.lifetime = lifetime
    app = {"GITHUB_APP_ID": "42", "GITHUB_APP_PRIVATE_KEY": (tmp_path / "key.pem").read_text()}
    done = dispatch(engine, shop, forge, FIX, **app)
    assert (done.returncode, len(forge.pulls)) == (0, 1), done.stderr
    assert (forge.calls.count("/api/v3/app/installations/7/access_tokens") == 1) == (
        lifetime == 3600
    )
    app["GITHUB_APP_PRIVATE_KEY"] = "no key"
    assert b".pem" in dispatch(engine, shop, forge, FIX, **app).stderr


def test_where_drafts_are_refused_the_title_says_it(engine, shop, forge):
    refusal = {"message": "Draft pull requests are not supported in this repository."}
    forge.faults = [Fault("POST /pulls", 422, refusal)]
    done = dispatch(engine, shop, forge, {**BREAK, TESTS: ("== 3", "== 7")}, GITHUB_TOKEN=TOKEN)
    assert (done.returncode, forge.pulls[0].title[:7]) == (3, "Draft: "), done.stderr
