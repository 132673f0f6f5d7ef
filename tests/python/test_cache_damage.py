"""A cache that is damaged, or locked by a suspended process, changes and stalls no verdict."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

import patchvet
from projects import BREAK, FIX, PROGRAM, SHOP, SOME, STOCK, TARGET, command_line, eventually, write


@pytest.fixture
def own_home(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHVET_HOME", os.fspath(tmp_path / "home"))
    return tmp_path / "home"


def clean_by_age(home):
    subprocess.run(["find", home, "-type", "f", "-mtime", "+30", "-delete"], check=True)


def damage(home, dice):
    cache = next(home.glob("cache-*"))
    files = sorted(path for path in cache.rglob("*") if path.is_file())
    kind = dice.choice(["delete", "truncate", "overwrite", "folder", "age", "whole"])
    if kind == "whole":
        shutil.rmtree(cache, ignore_errors=True)  # The engine may be noting its size.
    elif kind == "age":
        clean_by_age(cache)
    elif kind == "folder":
        shutil.rmtree(dice.choice(files).parent, ignore_errors=True)
    for path in dice.sample(files, 3):
        if kind == "delete":
            path.unlink()
        elif kind == "truncate":
            os.truncate(path, path.stat().st_size // 2)
        elif kind == "overwrite":
            path.write_bytes(b"#" * path.stat().st_size)


@pytest.mark.parametrize("process_level", [False, True])
def test_a_warm_engine_makes_again_what_was_damaged(shop, own_home, process_level):
    level = ["--process-level"] * process_level
    if command_line("run", "--repo", shop, *level, "--", "true").returncode == 125:
        pytest.skip("this host has no process level")
    shop.commit({"notes": "So that there is a difference layer.\n"})
    fix, bad = shop.diff(FIX), shop.diff(BREAK)
    write(shop.path, {"more": "So that there are objects.\n"})
    dice = random.Random(process_level)
    with patchvet.Engine(process_level=process_level) as warm:
        for turn in range(int(os.environ.get("PATCHVET_SEEDS", "4"))):
            base = dice.choice(["HEAD", "WORKTREE"])
            if turn % 3 == 2:  # Another process is the first to notice.
                ran = command_line("run", "--repo", shop, "--base", base, "--", "cat", STOCK)
                assert ran.stdout.decode() == SHOP[STOCK]
            verdict = warm.verify(shop, bad if turn % 2 else fix, base=base)
            found = (verdict.outcome, verdict.tests.fixed, verdict.tests.broken)
            assert found == (("REJECTED", [], [SOME]) if turn % 2 else ("ACCEPTED", [TARGET], []))
            damage(own_home, dice)


@pytest.mark.parametrize("pattern", ["*", "*/*", "*/*/*"])
def test_files_and_folders_in_each_others_place_are_made_again(shop, own_home, pattern):
    write(shop.path, FIX)
    assert command_line("verify", "--repo", shop).returncode == 0
    for path in list(next(own_home.glob("cache-*")).glob(pattern)):
        if path.is_dir():
            shutil.rmtree(path)
            path.touch()
        else:
            path.unlink()
            path.mkdir()
    done = command_line("verify", "--repo", shop)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_huge_gitignore_is_refused_unread(shop, own_home):
    with (shop.path / ".gitignore").open("wb") as file:
        file.truncate(400 << 20)
    # From a small parent, since a child's peak starts at its parent's.
    measure = "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:]); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", measure, PROGRAM, "verify", "--repo", shop]
    said = subprocess.check_output(command, text=True)
    assert ".gitignore is too large" in said and int(said.split()[-1]) < 300 << 10


def test_no_copy_of_the_workspace_waits_in_the_cache(shop, own_home):
    with patchvet.Engine() as warm:
        for _ in range(3):
            assert warm.run(["cat", STOCK], shop, copy_workspace=True).stdout == SHOP[STOCK]
            eventually(lambda: not any(next(own_home.glob("*/scratch")).iterdir()))


def test_a_set_up_is_run_again_once_its_layer_is_damaged(make_project, own_home):
    project = make_project({"a": ""})
    options = {"setup": "mkdir -p node_modules/x && echo made > node_modules/x/file"}
    with patchvet.Engine() as warm:
        for _ in range(2):
            assert warm.run(["cat", "node_modules/x/file"], project, **options).stdout == "made\n"
            next(own_home.glob("*/layers/setup-*/node_modules/x/file")).write_text("")


def test_a_cache_that_was_restored_from_an_archive_is_used(make_project, own_home, tmp_path):
    project = make_project({"a": ""})
    flags = ["--repo", project, "--setup", "mkdir node_modules && date +%N > node_modules/made"]

    def made():
        return command_line("run", *flags, "--", "cat", "node_modules/made").stdout

    first = made()
    subprocess.run(["tar", "--posix", "-cf", tmp_path / "tar", "."], cwd=own_home, check=True)
    own_home.rename(tmp_path / "old")
    own_home.mkdir()
    subprocess.run(["tar", "-xf", tmp_path / "tar"], cwd=own_home, check=True)
    assert first and made() == first
    file = next(own_home.glob("*/layers/setup-*/node_modules/made"))
    times = file.stat()
    file.write_bytes(b"x" * len(first))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert made() not in (first, b"x" * len(first))


def test_a_verdict_during_which_the_cache_was_cleaned_is_reached_again(shop, own_home):
    cleaned = []

    def clean_once(progress):
        if not cleaned and any(own_home.glob(f"*/layers/*/{STOCK}")) and progress.test:
            cleaned.append(clean_by_age(own_home))

    with patchvet.Engine() as warm:
        verdict = warm.verify(shop, shop.diff(FIX), on_progress=clean_once)
        assert cleaned and (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [TARGET])
        assert warm.verify(shop, shop.diff(BREAK)).tests.broken == [SOME]


def test_an_open_workspace_gets_its_base_back_and_tells_of_lost_work(shop, own_home):
    with patchvet.Engine() as warm, warm.workspace(repo=shop) as scratch:
        scratch.apply(shop.diff(FIX))
        clean_by_age(own_home)
        assert scratch.run(["cat", ".gitignore"]).stdout == SHOP[".gitignore"]
        clean_by_age(own_home)
        assert scratch.read(".gitignore") == SHOP[".gitignore"]
        assert scratch.verify().tests.fixed == [TARGET]

        next(own_home.glob(f"*/layers/live/*/*/{STOCK}")).unlink()
        for call in (scratch.diff, scratch.verify, lambda: scratch.run(["true"])):
            with pytest.raises(patchvet.UnavailableError, match="lost"):
                call()


def test_a_suspended_process_stalls_no_other(shop, own_home, tmp_path):
    """It is stopped while it has the lock on a set-up, which waits for a file."""
    (tmp_path / "shown/state").mkdir(parents=True)
    (tmp_path / "fix.diff").write_bytes(shop.diff(FIX))
    setup = f"until [ -e {tmp_path}/shown/state/go ]; do sleep 0.05; done"
    arguments = ["verify", "--repo", shop, "--json", "--no-record", tmp_path / "fix.diff"]
    arguments += ["--read-only", tmp_path / "shown", "--setup", setup]
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE) as first:
        try:
            eventually(lambda: any(own_home.glob("*/locks/setup-*")))
            first.send_signal(signal.SIGSTOP)
            (tmp_path / "shown/state/go").touch()
            assert json.loads(command_line(*arguments).stdout)["outcome"] == "ACCEPTED"
        finally:
            first.send_signal(signal.SIGCONT)
        assert json.loads(first.stdout.read())["outcome"] == "ACCEPTED"
