"""Secrets stay out of all that is told or kept, out of child processes, and off plain HTTP."""

import base64
import ctypes
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from forges import TOKEN, GitHub
from services import Server

from projects import FIX, PROGRAM, ROOT, command_line, git, write
from records import RIGHT

LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1)  # Its version.
KEY = "ghp_" + "PLANTED9vKd4TnB8wYc3HsJ6pFg1AeU5oNi7"
PRINTING = f"""\
import os
from pathlib import Path


def test_settings():
    files = "".join(path.read_text() for path in Path().glob(".env.*"))
    made = {f"db://me:PLANTED@host {KEY}"[::-1]!r}[::-1]
    raise ValueError(" ".join(["seen", os.environ["GIVEN"], made, files]))
"""
# Prints what it inherits, and all that /proc shows of its ancestors up to the tests' own process.
LOOKING = f"""\
env; pid=$$
while [ "$pid" != {os.getpid()} ]; do
  cat /proc/$pid/environ /proc/$pid/cmdline
  pid=$(sed -n 's/^PPid:\\s*//p' /proc/$pid/status)
done
"""


def kept(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert files
    return b"".join(file.read_bytes() for file in files)


@pytest.fixture
def looking(tmp_path):
    """A generator's command, and the file that gets what it saw."""
    write(tmp_path, {"look.sh": LOOKING, "reply": RIGHT})
    return f"sh {tmp_path}/look.sh >{tmp_path}/seen 2>&1; cat {tmp_path}/reply", tmp_path / "seen"


@pytest.fixture
def listener():
    """Notes each request, whether as a server or as a proxy, and asks for a login."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.server.seen.append(self.headers.get("Authorization"))
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        url = f"http://127.0.0.1:{server.server_port}"
        others = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        server.as_proxy = {**others, "http_proxy": url}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_what_a_test_prints_is_masked_in_the_verdict_the_cache_and_the_store(shop, store, home):
    shop.commit({"tests/test_settings.py": PRINTING})
    write(shop.path, {**FIX, ".env.local": "ANYTHING=PLANTED-file\n"})
    flags = ["--repo", shop, "--env", "GIVEN=PLANTED-given", "--require", "tests/test_settings.py"]
    verdict = store.json("verify", *flags, code=1)
    assert "PLANTED-file" in verdict.pop("diff")
    assert "seen [secret] db://me:[secret]@host [secret] ANYTHING=[secret]" in verdict["feedback"]
    assert "PLANTED" not in json.dumps(verdict)
    records = kept(store.path.parent, *home.glob("cache*/values"))
    assert b"PLANTED" not in records and b"+    if wanted > held" in records


@pytest.mark.parametrize("name", [".env.local", "my conf/prod.env"])
def test_a_run_without_its_env_file_is_neither_published_nor_replayed(shop, store, name):
    write(shop.path, {**FIX, name: "# PLANTED note\nPIN=12\n", ".env.example": "PIN=0\n"})
    store.text("verify", "--repo", shop)
    diff = store.json("report", "last")["verdict"]["diff"]
    assert name in diff and "+PIN=0" in diff and "PIN=12" not in diff
    assert b"PLANTED" not in store.raw()
    assert f"adds {name}" in store("dispatch", "last").stderr.decode()
    assert "env file" in store.refusal("report", "last", "--replay")
    store.text("verify", "--repo", shop, "--exclude", name)
    commit = store.json("dispatch", "last")["commit"]
    changed = git(shop, "show", "--format=", "--name-only", commit)
    assert changed.split() == [b".env.example", b"shop/stock.py"]


def test_a_given_patch_loses_an_env_file_only_for_a_password(shop, store, recorder):
    def recorded(text):
        return recorder.get_run(recorder.check(shop, shop.diff({".env.ci": text})).run_id)

    assert not recorded("DEBUG=1\nDB_PASSWORD=changeme\n").diff_masked
    assert recorded("DEBUG=1\nDB_PASSWORD=PLANTED9\n").diff_masked
    assert b"PLANTED" not in store.raw()


@pytest.mark.parametrize("base", ["HEAD", "WORKTREE"])
@pytest.mark.parametrize("kind", ["untracked", "large", "staged"])
def test_an_env_file_reaches_the_tests_and_does_not_stay_on_disk(shop, tmp_path, base, kind):
    reading = (
        "def test_it():\n    assert open('conf/.env.local').read().startswith('DB_PASSWORD')\n"
    )
    shop.commit({"tests/test_env.py": reading})
    patch = shop.diff(FIX)
    content = "DB_PASSWORD=PLANTED9\r\n" + ("#" * 999 + "\r\n") * 1100 * (kind == "large")
    write(shop.path, {"conf/.env.local": content, **(FIX if base == "HEAD" else {})})
    if kind == "staged":
        git(shop.path, "add", "conf/.env.local")
    flags = ["--repo", shop, "--base", base, "--require", "tests/test_env.py"]
    (tmp_path / "fix.diff").write_bytes(patch)
    flags += [tmp_path / "fix.diff"] * (base == "WORKTREE")
    for _ in range(2):
        done = command_line(
            "verify", *flags, env={**os.environ, "PATCHVET_HOME": str(tmp_path / "home")}
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert b"PLANTED" not in kept(tmp_path / "home")


def test_a_password_typed_into_a_tracked_env_file_is_not_recorded(shop, store, recorder):
    shop.commit({".env.ci": "DB_PASSWORD=changeme\nROWS=1\n"})
    assert not recorder.get_run(
        recorder.check(shop, shop.diff({".env.ci": ("=1", "=2")})).run_id
    ).diff_masked
    write(shop.path, {**FIX, ".env.ci": ("changeme", "PLANTED9")})
    assert "PLANTED9" in store.json("verify", "--repo", shop)["diff"]
    assert b"PLANTED" not in store.raw()
    assert b"password to .env.ci" in store("dispatch", "last").stderr


def test_secrets_in_the_test_command_and_in_labels_are_masked(shop, store):
    write(shop.path, FIX)
    flags = ["--test-command", f"API_TOKEN=PLANTED9 {sys.executable} -m pytest"]
    verdict = store.json("verify", "--repo", shop, *flags, "--label", "db=db://me:PLANTED@host")
    assert "API_TOKEN=[secret]" in json.dumps(verdict) and "PLANTED" not in json.dumps(verdict)
    assert b"PLANTED" not in store.raw()


def test_a_prompt_holds_no_key(engine, shop):
    shop.commit({"shop/stock.py": ("def take", f'KEY = "{KEY}"\n\n\ndef take')})
    write(shop.path, {"prod.env": "TAKE=PLANTED\n"})
    prompts = []
    solution = engine.solve(
        shop,
        "Tidy take, as prod.env says.",
        base="WORKTREE",
        intent="chore",
        generator=lambda r: prompts.append(r.messages[-1].content) or RIGHT,
    )
    assert solution.outcome == "ACCEPTED"
    assert "[secret]" in prompts[0] and "PLANTED" not in prompts[0]


def test_the_audit_log_is_masked_before_it_is_shortened(shop, tmp_path):
    given = "PLANTED" * 30
    script = f"sleep 9 # {given} PLANTED-of-the-host db://me:PLANTED@host --password=PLANTED9"
    env = {**os.environ, "PATCHVET_HOME": str(tmp_path), "DB_PASS": "PLANTED-of-the-host"}
    flags = ["--repo", shop, "--timeout", "200ms", "--env", f"GIVEN={given}"]
    command_line("run", *flags, "--", "sh", "-c", script, env=env)
    entry = json.loads((tmp_path / "audit.jsonl").read_text())
    assert entry["command"].endswith(
        "# [secret] [secret] db://me:[secret]@host --password=[secret]"
    )


def test_a_generator_sees_no_token_of_the_command_line(shop, looking):
    command, seen = looking
    env = dict.fromkeys(("GITHUB_TOKEN", "PATCHVET_TOKEN", "PATCHVET_QUEUE"), "PLANTED")
    flags = ["--task", "Tidy.", "--intent", "chore", "--env", "GIVEN=PLANTED"]
    flags += ["--repo", shop, "--generator-command", command]
    done = command_line("solve", *flags, env={**os.environ, **env, "OPENAI_API_KEY": "its-own"})
    assert done.returncode == 0, done.stderr
    assert b"PLANTED" not in seen.read_bytes()
    assert b"GIVEN=*******" in seen.read_bytes() and b"its-own" in seen.read_bytes()


def test_a_generator_sees_no_token_under_another_name_or_within_a_value(shop, looking):
    command, seen = looking
    names = ["INPUT_GITHUB_TOKEN", "GL_TOKEN", "FORGEJO_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"]
    env = {name: f"PLANTED-{name}" for name in names} | {
        "RELEASE_TOKEN": KEY,
        "MIRROR": "https://PLANTED-GL_TOKEN@host",
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": "AUTHORIZATION: basic PLANTED",
        "GIT_CONFIG_KEY_1": "user.name",
        "GIT_CONFIG_VALUE_1": "Someone",
        "GH_TOKEN": "passed-on-purpose",
    }
    passed = dict.fromkeys(["FOR_AGENT", "OPENAI_API_KEY", "GITHUB_MODELS_TOKEN"], env["GH_TOKEN"])
    flags = ["--repo", shop, "--task", "Tidy.", "--intent", "chore", "--generator-command"]
    flags += [f'test "$(git config user.name)" = Someone && {command}']
    done = command_line("solve", *flags, env={**os.environ, **env, **passed})
    assert done.returncode == 0, done.stderr
    assert b"PLANTED" not in seen.read_bytes()
    assert all(f"{name}={value}\n".encode() in seen.read_bytes() for name, value in passed.items())


def test_a_generator_sees_no_token_of_the_service(shop, looking, tmp_path):
    command, seen = looking
    own = '[defaults]\ntoken_variable = "FORGE"\nwebhook_secret_variable = "HOOK"\n'
    write(tmp_path, {"service.toml": own})
    flags = ["--settings", tmp_path / "service.toml", "--generator-command", command, "--no-warm"]
    flags += [f"--repo=shop={shop.path}", "--repo=other=https://me:PLANTED@localhost/a.git"]
    server = Server(tmp_path / "home", *flags, env={"FORGE": "PLANTED", "HOOK": "PLANTED"})
    try:
        job = server.wait(server.submit(task="Tidy.", intent="chore"))
    finally:
        server.kill()
    assert job["state"] == "DONE"
    assert b"PLANTED" not in seen.read_bytes() and b"made-up-token" not in seen.read_bytes()
    assert b"me:*******@localhost" in seen.read_bytes()


@pytest.mark.skipif(LANDLOCK < 6, reason="this host lacks Landlock's scopes")
def test_a_generator_sees_no_token_of_a_librarys_host(shop, looking):
    command, seen = looking
    host = f"""\
import os, patchvet
patchvet.Engine().solve({os.fspath(shop)!r}, "Tidy.", intent="chore", generator_command={command!r})
assert open(f"/proc/{{os.getppid()}}/environ").read() and os.environ["GH_TOKEN"]
"""
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python"), "GH_TOKEN": "PLANTED"}
    subprocess.run([sys.executable, "-c", host], env=env, check=True)
    assert b"PYTHONPATH=" in seen.read_bytes() and b"PLANTED" not in seen.read_bytes()


@pytest.mark.parametrize("login", ["", "me:wrong@", f"me:{TOKEN}@"], ids=["none", "wrong", "own"])
def test_git_logs_in_with_no_token_in_its_environment(engine, shop, tmp_path, login):
    forge = GitHub(tmp_path / "forge", shop)
    real = shlex.quote(shutil.which("git"))
    write(
        tmp_path, {"bin/git": f'#!/bin/sh\n(env; echo "$@") >>{tmp_path}/seen\nexec {real} "$@"\n'}
    )
    (tmp_path / "bin/git").chmod(0o755)
    run = engine.verify(shop, shop.diff(FIX)).run_id
    url = forge.url.replace("//", f"//{login}")
    git(shop, "remote", "add", "origin", url)
    env = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "PATCHVET_TOKEN": TOKEN}
    flags = ["--push", "--forge", "github", "--token-variable", "FORGE"]
    flags += ["--remote", url] if TOKEN in login else []
    done = command_line(
        "dispatch", run, *flags, env=env | {"FORGE": "" if TOKEN in login else TOKEN}
    )
    forge.stop()
    assert done.returncode == 0 and run.encode() in git(forge.bare, "branch"), done.stderr
    seen = (tmp_path / "seen").read_bytes()
    encoded = base64.b64encode(f"x-access-token:{TOKEN}".encode())
    assert b"push" in seen and TOKEN.encode() not in seen and encoded not in seen


def test_no_key_of_a_model_goes_over_plain_http(shop, listener):
    def solve(url):
        flags = ["--repo", shop, "--task", "Tidy.", "--intent", "chore", "--model", "m"]
        env = {**listener.as_proxy, "OPENAI_API_KEY": "made-up-model-key"}
        done = command_line("solve", *flags, "--base-url", url, "--json", env=env)
        return done.stdout + done.stderr

    assert b"No key is sent over plain HTTP" in solve("http://model.invalid/v1")
    assert b"plain HTTP" in solve("http://me:word@model.invalid/v1")
    assert listener.seen == [None]
    with ThreadingHTTPServer(("127.0.0.1", 0), listener.RequestHandlerClass) as local:
        local.seen = []
        threading.Thread(target=local.handle_request, daemon=True).start()
        solve(f"http://127.0.0.1:{local.server_port}/v1")
    assert (local.seen, listener.seen) == (["Bearer made-up-model-key"], [None])


def test_no_login_to_a_forge_goes_over_plain_http(engine, shop, listener, tmp_path):
    write(tmp_path, {".netrc": "machine forge.invalid login me password word\n"})
    run = engine.verify(shop, shop.diff(FIX)).run_id
    git(shop, "config", "credential.helper", "!f() { echo username=me; echo password=word; }; f")
    git(shop, "config", "http.http://forge.invalid/.extraHeader", "Authorization: Basic bWU6")
    for flags in (
        ["--push", "--remote", "http://forge.invalid/a/b.git"],
        ["--push", "--remote", "http://me:word@forge.invalid/a/b.git"],
        [
            "--pr",
            "--remote",
            shop,
            "--forge",
            "gitea",
            "--project",
            "a/b",
            "--api-url",
            "http://forge.invalid",
        ],
    ):
        done = command_line(
            "dispatch",
            run,
            *flags,
            env={**listener.as_proxy, "GITEA_TOKEN": TOKEN, "HOME": str(tmp_path)},
        )
        assert done.returncode != 0 and b"plain HTTP" in done.stderr, done.stderr
    assert listener.seen == [None]


def test_reports_are_private(shop, store, tmp_path):
    old, new, sarif = tmp_path / "old.html", tmp_path / "new.csv", tmp_path / "out.sarif"
    with sarif.open("w") as out:
        check = [PROGRAM, "check", "--repo", shop, "--store", store.path, "--format", "sarif", "-"]
        subprocess.run(check, input=shop.diff(FIX), stdout=out, check=True)
    old.write_text("An earlier report")
    store.text("report", "--html", "--out", old)
    store.text("report", "--csv", "--out", new)
    assert [file.stat().st_mode & 0o777 for file in (old, new, sarif)] == [0o600] * 3
