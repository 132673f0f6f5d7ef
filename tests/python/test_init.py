"""`init`, and the steps for CI that it writes."""

import json
import os
import pty
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest
import tomllib

from projects import BREAK, FIX, PROGRAM, ROOT, SHOP, STOCK, TESTS, command_line, git, write

ALL = [word for name in ("claude", "codex", "gemini", "cursor") for word in ("--agent", name)]
THEIRS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}, "é": 1}


def files_of(project):
    paths = git(project, "ls-files", "-co", "-z").decode().split("\0")[:-1]
    return {path: (project.path / path).read_bytes() for path in paths}


def init(project, *flags, code=0):
    done = command_line("init", "--repo", project, "--json", *flags)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_it_shows_merges_repeats_and_is_undone(shop):
    saved = "\ufeff" + json.dumps(THEIRS, indent="\t").replace("\n", "\r\n")
    shop.commit({".claude/settings.json": saved, ".codex/config.toml": 'model = "theirs"'})
    before = files_of(shop)
    shown = init(shop, *ALL, "--ci", "github")
    assert "patchvet hook" in shown["diff"] and not shown["written"] and files_of(shop) == before

    assert init(shop, *ALL, "--ci", "github", "--yes")["files"] == shown["files"]
    written = files_of(shop)
    claude = json.loads(written[".claude/settings.json"])
    assert (claude["é"], claude["hooks"]["Stop"][0]) == (1, THEIRS["hooks"]["Stop"][0])
    assert b'\r\n\t"hooks"' in written[".claude/settings.json"]
    gemini = json.loads(written[".gemini/settings.json"])
    assert gemini["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 600_000
    assert gemini["mcpServers"]["patchvet"]["args"] == ["mcp"]
    codex = tomllib.loads(written[".codex/config.toml"].decode())
    assert (codex["model"], codex["mcp_servers"]["patchvet"]["args"]) == ("theirs", ["mcp"])
    assert init(shop, *ALL, "--ci", "github", "--yes")["files"] == []

    write(shop.path, BREAK)
    command = json.loads(written[".cursor/hooks.json"])["hooks"]["stop"][0]["command"]
    event = json.dumps({"hook_event_name": "stop", "conversation_id": str(shop.path)}).encode()
    assert b"followup" in subprocess.check_output(["sh", "-c", command], input=event, cwd=shop)
    write(shop.path, {STOCK: SHOP[STOCK]})

    init(shop, "--undo", "--yes")
    assert files_of(shop) == before


def test_undoing_keeps_what_the_user_has_added_since(shop):
    init(shop, "--agent", "gemini", "--yes")
    path = shop.path / ".gemini/settings.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "theme": "dark"}))
    init(shop, "--undo", "--yes")
    assert json.loads(path.read_text()) == {"theme": "dark"}


def test_what_it_cannot_merge_is_left_alone(shop, tmp_path):
    odd = {
        ".claude/settings.json": '{\n  // Mine.\n  "hooks": {}\n}\n',
        ".cursor/hooks.json": '{"hooks": []}',
        ".gitlab-ci.yml": "include: other.yml\n",
    }
    (tmp_path / "outside").mkdir()
    (shop.path / ".gemini").symlink_to(tmp_path / "outside")
    shop.commit(odd)
    notes = "\n".join(init(shop, *ALL, "--yes")["notes"])
    assert all(f"{path} is left to you" in notes for path in [*odd, ".gemini/settings.json"])
    assert {path: (shop.path / path).read_text() for path in odd} == odd
    assert list((tmp_path / "outside").iterdir()) == []


def test_nothing_is_written_where_the_tests_cannot_run(shop):
    assert init(shop, *ALL, "--yes", "--test-command", "absent", code=4)["files"] == []
    assert git(shop, "status", "--porcelain") == b""


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_is_asked(shop, answer):
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    command = [PROGRAM, "init", "--repo", shop, "--agent", "claude"]
    assert b"[y/N]" in subprocess.check_output(command, stdin=theirs, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert (shop.path / ".mcp.json").exists() == (answer == "y")


def test_the_steps_for_ci_pass_their_linters(shop):
    for forge in ("github", "gitlab"):
        init(shop, "--agent", "none", "--ci", forge, "--yes")
    for command in [
        ["actionlint"],
        [
            "check-jsonschema",
            "--builtin-schema=github-actions",
            ".github/actions/patchvet/action.yml",
        ],
        [
            "check-jsonschema",
            "--builtin-schema=gitlab-ci",
            ".gitlab-ci.yml",
            ".gitlab/patchvet.yml",
        ],
    ]:
        subprocess.run(command, cwd=shop, check=True)


@pytest.mark.parametrize(
    ("changes", "review", "status", "outcome"),
    [
        (FIX, "fail", 0, "Accepted"),
        (BREAK, "warn", 1, "Rejected"),
        ({**BREAK, TESTS: ("== 3", "== 7")}, "warn", 0, "Needs review"),
        ({**BREAK, TESTS: ("== 3", "== 7")}, "fail", 3, "Needs review"),
    ],
)
def test_the_action_judges_a_branch(shop, tmp_path, changes, review, status, outcome):
    step = textwrap.dedent((ROOT / "ci/github/action.yml").read_text().rpartition("run: |\n")[2])
    git(shop, "branch", "target")
    shop.commit(changes)
    shop.commit({"README": "Later."})
    (tmp_path / "patchvet").mkdir()
    (tmp_path / "patchvet/bin").symlink_to(Path(PROGRAM).parent)
    env = {"SINCE": "target", "FOLDER": ".", "ARGS": "", "REVIEW": review}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    job = subprocess.run(
        ["bash", "-ec", step], cwd=shop, env=os.environ | env, capture_output=True, text=True
    )
    assert job.returncode == status, job.stderr
    assert outcome in (tmp_path / "summary").read_text()
    assert ("file=" in job.stdout) == (outcome != "Accepted")


def test_pre_commit_runs_the_manifests_hooks(shop, make_project, tmp_path):
    hooks = make_project(
        {".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()}, "hooks"
    )
    env = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
    env["PATH"] = f"{Path(PROGRAM).parent}:{env['PATH']}"
    command = ["pre-commit", "try-repo", hooks.path, "--all-files"]
    assert subprocess.run(command, cwd=shop, env=env).returncode == 0
    write(shop.path, BREAK)
    git(shop, "add", "-A")
    done = subprocess.run(command, cwd=shop, env=env, capture_output=True)
    assert done.returncode == 1 and b"test_some_are_taken" in done.stdout


def test_a_verdict_in_the_formats_of_ci(engine, make_project, tmp_path):
    project = make_project({f"my app/{name}": text for name, text in SHOP.items()})
    hostile = r"raise OSError('\n::add-mask::x ##[error] \x01 </testcase> @ann [a](http://b)')"
    write(project.path / "my app", {STOCK: ("return held - wanted", hostile)})
    formats = ("junit", "markdown", "gitlab", "sarif")
    reports = [f"--report={name}={tmp_path / name}" for name in formats]
    done = command_line("verify", "--repo", project.path / "my app", "--format=github", *reports)
    *commands, last = done.stdout.decode().splitlines()
    assert (done.returncode, last) == (1, "REJECTED (EXCEPTION)")
    assert commands[0].startswith(f"::error file=my app/{STOCK},line=4,title=failing-test::")
    assert all(
        line.startswith(("::error ", "::warning ")) and "##[" not in line for line in commands
    )

    suite = ET.parse(tmp_path / "junit").find("testsuite")
    cases = {case.get("name"): [part.tag for part in case] for case in suite}
    assert (cases["verdict"], cases["test_some_are_taken"]) == (["failure"], ["failure"])
    assert cases["test_the_last_item_can_be_taken"] == ["skipped"]
    assert (suite.get("tests"), suite[1].get("classname")) == ("5", f"my app/{TESTS}")
    summary = (tmp_path / "markdown").read_text()
    assert "test_some_are_taken" in summary and "@ann" not in summary and "](http" not in summary
    place = json.loads((tmp_path / "gitlab").read_text())[0]["location"]
    assert place == {"path": f"my app/{STOCK}", "lines": {"begin": 4}}


def test_every_result_in_sarif_has_a_place_from_the_root(engine, make_project):
    project = make_project({f"app/{name}": text for name, text in SHOP.items()})
    write(project.path / "app", BREAK)
    flags = ["--repo", project.path / "app", "--format", "sarif", "--test-command", "absent"]
    results = json.loads(command_line("verify", *flags).stdout)["runs"][0]["results"]
    places = {r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for r in results}
    assert places == {f"app/{STOCK}"}
