"""The command line: its exit codes, its output, and its ends."""

import json
import os
import pty
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from projects import (
    BREAK,
    FIX,
    PROGRAM,
    ROOT,
    SHOP,
    TARGET,
    TESTS,
    command_line,
    eventually,
    in_take,
    processes_with,
    write,
)

NOBODY = 65534


def test_the_readmes_first_commands(engine, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = re.findall(
        r"^scripts/patchvet (verify .*)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    results = [
        command_line(*shlex.split(command, comments=True), cwd=tmp_path) for command in commands[:2]
    ]
    assert [result.returncode for result in results] == [1, 0]
    assert b"tests/test_search.py:19" in results[0].stdout


@pytest.mark.parametrize(
    ("changes", "flags", "code"),
    [
        ([FIX], ["--require", TARGET], 0),
        ([BREAK], [], 1),
        ([BREAK, {TESTS: ("== 3", "== 7")}], [], 3),
        ([FIX], ["--test-command", "absent-runner"], 4),
    ],
)
def test_exit_codes_and_json(shop, changes, flags, code):
    result = command_line(
        "verify", "--repo", shop, "--json", *flags, "-", stdin=shop.diff(*changes)
    )
    verdict = json.loads(result.stdout)
    assert (result.returncode, result.stderr) == (code, b"")
    assert verdict["tests"]["flaky"] == [] and isinstance(verdict["tests"]["passed"], int)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["verify", "absent.diff"], b"absent.diff"),
        (["verify", "--requier", "x"], b"--requier"),
        (["verify"], b"no uncommitted work"),
        (["run"], b"no command"),
        (["run", "--processes", "0", "--", "true"], b"--processes"),
        (["frobnicate"], b"frobnicate"),
    ],
)
def test_a_bad_call_gives_no_verdict(shop, arguments, named):
    result = command_line(*arguments, cwd=shop)
    assert (result.returncode, result.stdout) == (2, b"") and named in result.stderr


def test_several_patches_and_sarif(shop, tmp_path):
    write(tmp_path, {"a.diff": shop.diff(FIX).decode(), "b.diff": shop.diff(BREAK).decode()})
    result = command_line("verify", "--repo", shop, "--json", "a.diff", "b.diff", cwd=tmp_path)
    assert [verdict["outcome"] for verdict in json.loads(result.stdout)["verdicts"]] == [
        "ACCEPTED",
        "REJECTED",
    ]
    result = command_line("verify", "--repo", shop, "--format", "sarif", "b.diff", cwd=tmp_path)
    [found] = json.loads(result.stdout)["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["region"]["startLine"] == 7


def test_run_passes_streams_arguments_and_the_exit_code(shop):
    script = 'cat; echo "$0" >/dev/stderr; exit 7'
    result = command_line("run", "--repo", shop, "--", "sh", "-c", script, "[a,b]", stdin=b"\xff\0")
    assert (result.returncode, result.stdout, result.stderr) == (7, b"\xff\0", b"[a,b]\n")
    assert (
        command_line("run", "--repo", shop, "--timeout", "100ms", "--", "sleep", "9").returncode
        == 124
    )
    assert command_line("run", "--repo", shop, "--", "absent-program").returncode == 127


def test_the_time_limit_holds_while_no_one_reads_the_output(shop):
    marker = uuid.uuid4().hex
    script = f"yes & sh -c 'sleep 60; :' {marker[:9]}''{marker[9:]}"
    command = [PROGRAM, "run", "--repo", shop.path, "--timeout", "2s", "--", "sh", "-c", script]
    host = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    eventually(lambda: processes_with(marker))
    eventually(lambda: not processes_with(marker))
    host.communicate()
    assert host.returncode == 124


def test_a_terminal_gets_progress_and_colour_but_not_the_patchs_escapes(shop, tmp_path):
    slow = in_take("import time; time.sleep(0.7); raise OSError('\\x1b]0;title')")
    (tmp_path / "slow.diff").write_bytes(shop.diff(slow))
    ours, theirs = pty.openpty()
    command = [PROGRAM, "verify", "--repo", shop.path, tmp_path / "slow.diff"]
    subprocess.run(
        command, stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    )
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 1 << 16)
    assert b"tests 0/4" in shown and b"\x1b[1;31mREJECTED" in shown and b"\x1b]" not in shown


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_host(shop, home, ending):
    marker = uuid.uuid4().hex
    script = f"touch file; setsid sh -c 'sleep 60; :' {marker[:9]}''{marker[9:]} & wait"
    command = [PROGRAM, "run", "--repo", shop.path, "--disk", "8GiB", "--", "sh", "-c", script]
    host = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def leftovers():
        own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        folders = [Path(f"/sys/fs/cgroup/{name}{path}") for _, name, path in own] + list(
            home.glob("*/scratch")
        )
        return [path for folder in folders for path in folder.glob(f"p*-{host.pid}-*")]

    eventually(lambda: processes_with(marker))
    assert leftovers()
    host.send_signal(ending)
    assert host.wait(30) == -ending
    eventually(lambda: not processes_with(marker) and not leftovers())


def test_nothing_runs_without_isolation(shop, tmp_path):
    forbid = [
        "unshare",
        "-Ur",
        "sh",
        "-c",
        'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"',
        "-",
    ]
    env = {**os.environ, "PATCHVET_HOME": str(tmp_path / "home")}
    command = [*forbid, PROGRAM, "run", "--repo", shop.path, "--", "echo", "ran"]
    result = subprocess.run(command, capture_output=True, env=env)
    assert (result.returncode, result.stdout) == (125, b"")
    assert re.search(rb"max_user_namespaces|ordinary user", result.stderr)
    result = subprocess.run(
        [*forbid, PROGRAM, "doctor", "--repo", shop.path], capture_output=True, env=env
    )
    assert result.returncode == 4 and re.search(rb"failed +level", result.stdout)


@pytest.mark.skipif(os.geteuid() != 0, reason="this host runs all tests as an ordinary user")
def test_an_ordinary_user_gets_verdicts_and_limits(shop):
    with tempfile.TemporaryDirectory() as folder:
        program = shutil.copy(PROGRAM, folder)
        write(
            f"{folder}/shop", {name: text for name, text in SHOP.items() if name != "patchvet.toml"}
        )
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", folder], check=True)

        def as_nobody(*arguments, stdin=b""):
            env = {"HOME": folder, "PATH": "/usr/bin:/bin"}
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            result = subprocess.run(
                [program, *arguments],
                cwd=f"{folder}/shop",
                env=env,
                input=stdin,
                capture_output=True,
                **user,
            )
            return json.loads(result.stdout or result.stderr)

        verdict = as_nobody("verify", "--json", "-", stdin=shop.diff(FIX))
        assert verdict["tests"]["fixed"] == [TARGET] and verdict["isolation"]["warm"]
        hog = in_take("import time; data = b'x' * (400 << 20); time.sleep(5)")
        verdict = as_nobody("verify", "--json", "--memory", "200MiB", "-", stdin=shop.diff(hog))
        assert verdict["failure"] == "RESOURCE_LIMIT"


def test_the_cache_is_shown_pruned_and_cleared(shop, tmp_path):
    env = {**os.environ, "PATCHVET_HOME": str(tmp_path / "home")}

    def cache(*arguments):
        return json.loads(command_line("cache", *arguments, "--json", env=env).stdout)

    assert command_line("run", "--repo", shop, "--", "true", env=env).returncode == 0
    assert "layer" in [entry["kind"] for entry in cache()["entries"]]
    assert b" of at most 2.0 GiB." in command_line("cache", "--cache-size", "2GiB", env=env).stdout
    assert cache("prune")["removed_entries"] == 0
    assert cache("clear")["removed_entries"] > 0
    assert cache("inspect")["entries"] == []
    for bad in (["prune", "--to", "much"], ["--cache-size", "much"]):
        refused = command_line("cache", *bad, env=env)
        assert refused.returncode == 2
        assert b"much" in refused.stderr
