"""Workspaces: what lasts, what the diff holds, snapshots, limits and cleaning up."""

import os
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import patchvet
from projects import BREAK, FIX, SHOP, STOCK, TARGET, git, write


def sh(scratch, script, **options):
    result = scratch.run(["sh", "-c", script], **options)
    assert result.exit_code == 0, result
    return result.stdout


def changed(scratch):
    lines = scratch.diff().splitlines()
    return [line.split(" b/")[-1] for line in lines if line.startswith("diff --git ")]


def live_layers(home):
    return list(home.glob("cache-*/layers/live/*/*"))


@pytest.fixture(scope="module")
def process_engine(engine):
    with patchvet.Engine(process_level=True) as made:
        yield made


@pytest.fixture(params=["engine", "process_engine"])
def any_engine(request, home):
    chosen = request.getfixturevalue(request.param)
    try:
        chosen.run(["true"], repo=os.path.dirname(patchvet.__file__), base="WORKTREE")
    except patchvet.UnavailableError as error:
        pytest.skip(f"this host lacks that level: {error}")
    return chosen


@pytest.fixture
def scratch(engine, shop):
    with engine.workspace(shop) as made:
        yield made


def test_an_agent_finds_fixes_and_proves(any_engine, shop):
    with any_engine.workspace(shop, require=[TARGET]) as scratch:
        tests = [sys.executable, "-m", "pytest", "-q"]
        assert scratch.run(tests).exit_code == 1
        assert (scratch.diff(), scratch.verify().failure) == ("", "EDIT")
        old, new = "    if wanted >= held:", "    if wanted > held:"
        edit = f"{STOCK}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"
        assert scratch.apply(edit).outcome == "ACCEPTED"
        assert scratch.apply(shop.diff(FIX)).failure == "EDIT"
        assert scratch.run(tests).exit_code == 0
        assert changed(scratch) == [STOCK]
        assert scratch.check().scope == "STATIC"
        verdict = scratch.verify()
        assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [TARGET])
        assert verdict.diff == scratch.diff()
    assert git(shop, "status", "--porcelain", "--ignored") == b""


def test_files_last_however_a_command_ends(any_engine, shop):
    with any_engine.workspace(shop) as scratch:
        sh(scratch, "echo 1 > .env; chmod 600 .env; echo 2 > ~/note; rm -r tests; mkdir empty")
        cancellation = patchvet.Cancellation()
        result = scratch.run(
            ["sh", "-c", "echo 3 > cancelled; echo now; sleep 60"],
            cancellation=cancellation,
            on_output=lambda *_: cancellation.cancel(),
        )
        assert result.stopped_by == "CANCELLED"
        result = scratch.run(["sh", "-c", "echo 4 > late; sleep 60"], timeout=2)
        assert result.stopped_by == "TIMEOUT"
        assert sh(scratch, "cat .env ~/note cancelled late; stat -c %a .env") == "1\n2\n3\n4\n600\n"
        assert sh(scratch, "ls").split() == ["cancelled", "empty", "late", "patchvet.toml", "shop"]


def test_verify_has_nothing_but_the_diff(scratch):
    sh(scratch, "echo 'LAST = 1' > helper.py; echo helper.py >> .gitignore")
    scratch.write(STOCK, "import helper\n" + SHOP[STOCK])
    sh(scratch, f"{sys.executable} -c 'import shop.stock'")
    assert scratch.verify().outcome == "REJECTED"


def test_input_and_output_are_streamed_as_bytes(engine, shop, scratch):
    data = bytes(range(256)) * 1000
    for run in (scratch.run, lambda command, **options: engine.run(command, shop, **options)):
        seen = {"stdout": bytearray(), "stderr": bytearray()}

        def keep(stream, part, seen=seen):
            seen[stream] += part

        run(["sh", "-c", "cat; echo oops >&2"], stdin=data, on_output=keep, output="4KiB")
        assert seen == {"stdout": data, "stderr": b"oops\n"}


def test_quick_edits_never_meet_stale_products(any_engine, make_project):
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    project = make_project({"n.py": "N = 0\n", "Makefile": "out: n.py\n\t@cp n.py out\n"})
    show = "make -s; cat out; python3 -c 'import n; print(n.N)'"
    with any_engine.workspace(project) as scratch:
        for number in range(1, 9):
            if number % 2:
                scratch.write("n.py", f"N = {number}\n")
            else:
                sh(scratch, f"echo 'N = {number}' > n.py")
            assert sh(scratch, show) == f"N = {number}\n{number}\n"
        assert scratch.run(["make", "-q"]).exit_code == 0


def test_packages_installed_into_the_users_virtualenv_last(engine, shop, make_virtualenv):
    packages = make_virtualenv(shop.path / ".venv")
    (packages / "old.py").write_text("")
    with engine.workspace(shop) as scratch:
        inside = packages.relative_to(shop.path)
        sh(scratch, f"echo 'print(42)' > {inside}/new.py; rm {inside}/old.py")
        assert scratch.run(["python3", "-c", "import new"]).stdout == "42\n"
        assert scratch.run(["python3", "-c", "import old"]).exit_code == 1
        assert scratch.diff() == ""
    assert sorted(path.name for path in packages.iterdir()) == ["old.py"]


def test_git_shows_the_work(scratch):
    scratch.write(STOCK, "")
    assert sh(scratch, "git status --porcelain") == f" M {STOCK}\n"
    sh(scratch, "git commit -qam Empty")
    assert sh(scratch, "git log --format=%s") == "Empty\nBase\n"
    assert changed(scratch) == [STOCK]


def test_reading_writing_listing_and_removing(scratch):
    scratch.write("a/b/run", b"\xff\0", executable=True)
    scratch.write("a/b/run", "é\r\n")
    sh(scratch, 'ln -s b/run a/link; ln -s "$PWD/a" whole')
    assert scratch.list("a", recursive=True) == [
        patchvet.FolderEntry("a/b", "FOLDER", 0, False, ""),
        patchvet.FolderEntry("a/b/run", "FILE", 4, True, ""),
        patchvet.FolderEntry("a/link", "LINK", 0, False, "b/run"),
    ]
    assert scratch.read("whole/link") == "é\r\n"
    scratch.remove("whole")
    assert scratch.read_bytes("shop/../a/link") == "é\r\n".encode()
    scratch.remove("a")
    for call in (scratch.read, scratch.list, scratch.remove):
        with pytest.raises(FileNotFoundError, match="no a/b"):
            call("a/b")
    for path in ("shop", f"{STOCK}/below", "x" * 300, "a\0b", "deep/" * 200 + "file"):
        with pytest.raises(patchvet.InvalidArgumentError):
            scratch.write(path, "")
    assert scratch.diff() == ""


def test_no_path_leads_to_the_host(scratch, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("mine")
    sh(scratch, f"ln -s {secret} file; ln -s .. up; ln -s loop loop")
    for path in ("file", "up/secret", "../secret", secret, "loop"):
        for call in (scratch.read, scratch.list, lambda path: scratch.write(path, "")):
            with pytest.raises(patchvet.InvalidArgumentError, match=r"outside|too many links"):
                call(path)
    assert scratch.apply(edits=[{"path": "up/secret", "text": ""}]).failure == "EDIT"
    scratch.remove("file")
    assert secret.read_text() == "mine"


def test_a_project_in_a_checkout(engine, make_project):
    project = make_project({"top.txt": "1\n", **{f"sub/{name}": SHOP[name] for name in SHOP}})
    with engine.workspace(project.path / "sub", exclude=["*.log"]) as scratch:
        assert scratch.read("../top.txt") == "1\n"
        scratch.write("../notes.txt", "new\n")
        scratch.write("run.log", "")
        assert changed(scratch) == ["notes.txt"]
        assert scratch.verify().diff == scratch.diff()


def test_an_edit_takes_a_folder_with_its_last_file(scratch):
    sh(scratch, f"{sys.executable} -c 'import shop.stock'")
    gone = [{"path": path, "remove": True} for path in (STOCK, "shop/__init__.py")]
    assert scratch.apply(edits=gone).outcome == "ACCEPTED"
    assert "shop" not in sh(scratch, "ls")


def test_the_base_stays_as_it_was_opened(shop, scratch):
    shop.commit(BREAK)
    assert scratch.read(STOCK) == SHOP[STOCK]
    assert sh(scratch, f"cat {STOCK}") == SHOP[STOCK]
    with pytest.raises(patchvet.InvalidArgumentError, match="base"):
        scratch.run(["true"], base="HEAD")


def test_snapshots_and_branches_do_not_touch_each_other(engine, shop, scratch):
    sh(scratch, "echo one > .env")
    first = scratch.snapshot()
    sh(scratch, "echo two >> .env; rm -r shop")
    with first.branch() as branch:
        assert sh(branch, "echo three >> .env; cat .env") == "one\nthree\n"
    assert scratch.read(".env") == "one\ntwo\n"
    scratch.restore(first)
    assert (scratch.read(".env"), scratch.diff()) == ("one\n", "")
    with engine.workspace(shop) as other, pytest.raises(ValueError, match="another workspace"):
        other.restore(first)


def random_step(chance):
    one, other = ("/".join(chance.choices("abc", k=chance.randint(1, 3))) for _ in range(2))
    many = f"$(seq {chance.randint(0, 25)})"
    return chance.choice(
        [
            f"mkdir -p $(dirname {one}); echo {chance.random()} >> {one}",
            f"rm -rf {one}; mkdir -p {one}; for n in {many}; do echo $n > {one}/$n; done",
            f"rm -rf {one}",
            f"rm -f {one}/1*",
            f"test -f {one} && chmod +x {one}",
            f"test -f {one} && mv {one} {other}",
            f"rm -rf {one}; ln -s nowhere {one}",
        ]
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_many_commands_leave_what_they_would_in_a_folder(any_engine, make_project, home, seed):
    files = {"a/a/a": "1\n", "a/b": "2\n", "b/c/a": "3\n", "c": "4\n"}
    project, plain = make_project(files), make_project(files, "plain")
    show = "find . -mindepth 1 -name '.*' -prune -o -printf '%p %y\\n' | sort"
    chance = random.Random(seed)
    with any_engine.workspace(project) as scratch:
        for _ in range(100):
            script = f"({random_step(chance)}) 2>/dev/null; {show}"
            expected = subprocess.check_output(
                ["sh", "-c", script], cwd=plain, text=True, env={"PATH": os.defpath}
            )
            assert sh(scratch, script) == expected
        listed = sorted(f"./{entry.path}" for entry in scratch.list(recursive=True))
        assert listed == sorted(expected.split()[::2])
        assert len(live_layers(home)) <= 8
        subprocess.run(["git", "apply"], cwd=project, input=scratch.diff().encode(), check=True)
    for folder in (project, plain):
        git(folder, "add", "-A")
    assert git(project, "write-tree") == git(plain, "write-tree")


@pytest.mark.parametrize("seed", range(8))
def test_the_diff_ignores_what_git_does(engine, make_project, seed):
    chance = random.Random(seed)
    names = ["a", "b", "a.o", "b.o"]
    parts = [*names, "*", "**", "*.o", "[ab]", "?.*"]

    def rule():
        glob = "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 3])))
        return chance.choice(["", "", "!", "/"]) + glob + chance.choice(["", "", "/", " ", "\r"])

    project = make_project({"a/b/tracked.o": "old\n"})
    files = {f"{folder}.gitignore": "\n".join(rule() for _ in range(3)) for folder in ("", "a/")}
    files["a/b/tracked.o"] = "new\n"
    for folder in ("", "a/", "b/", "a/a/", "a/b/", "b/a/b/"):
        files.update({f"{folder}a.o": "", f"{folder}b.o": "", f"{folder}c": ""})
    with engine.workspace(project) as scratch:
        for path, text in files.items():
            scratch.write(path, text)
        write(project, files)
        git(project, "add", "-A")
        assert changed(scratch) == git(project, "diff", "--cached", "--name-only").decode().split()


def test_the_disk_limit_holds_over_all_commands(engine, shop):
    with engine.workspace(shop, disk="1MiB") as scratch:
        for _ in range(3):
            sh(scratch, "head -c 600000 /dev/zero > one")
        result = scratch.run(["sh", "-c", "head -c 600000 /dev/zero > two"])
        assert (result.exit_code, result.violations[0].rule) == (1, "disk")
        assert "not kept" in result.stderr
        with pytest.raises(patchvet.InvalidArgumentError, match="disk limit"):
            scratch.write("two", bytes(600000))
        assert changed(scratch) == ["one"]
        sh(scratch, "rm one; head -c 600000 /dev/zero > two")


def test_a_large_file_that_is_not_ignored_is_named(scratch):
    sh(scratch, "truncate -s 40M program")
    with pytest.raises(patchvet.InvalidArgumentError, match=r"program.*\.gitignore"):
        scratch.diff()
    assert scratch.verify().findings[0].rule == "edit-too-large"


def test_threads_take_turns_and_lose_nothing(scratch):
    def work(number):
        sh(scratch, f"echo {number} >> all")
        scratch.write(f"own/{number}", "")
        return scratch.read("all")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(20)))
    assert sorted(map(int, scratch.read("all").split())) == list(range(20))
    assert len(scratch.list("own")) == 20


def test_a_callback_may_read_but_not_write(scratch):
    seen = []
    sh(scratch, "echo", on_output=lambda *_: seen.append(scratch.read(STOCK)))
    assert seen == [SHOP[STOCK]]
    with pytest.raises(patchvet.InvalidArgumentError, match="callback"):
        sh(scratch, "echo", on_output=lambda *_: scratch.write("a", ""))


def test_closing_the_engine_ends_a_command_and_leaves_nothing(shop, tmp_path):
    engine = patchvet.Engine(home=tmp_path / "home")
    scratch = engine.workspace(shop)
    scratch.write("a", "")
    kept = [scratch.snapshot(), scratch.branch()]
    started = threading.Event()
    with ThreadPoolExecutor() as pool:
        command = ["sh", "-c", "echo; sleep 60"]
        running = pool.submit(scratch.run, command, on_output=lambda *_: started.set())
        assert started.wait(60)
        assert live_layers(tmp_path / "home")
        engine.close()
        assert running.result().stopped_by == "CANCELLED"
    assert not list(tmp_path.glob("home/cache-*/layers/live/*"))
    for call in (scratch.diff, kept[0].branch, kept[1].diff):
        with pytest.raises(patchvet.InvalidArgumentError, match="closed"):
            call()


def test_the_next_engine_removes_what_a_killed_host_left(shop, tmp_path):
    home = tmp_path / "home"
    script = f"""import os, patchvet
scratch = patchvet.Engine(home={str(home)!r}).workspace({str(shop.path)!r})
scratch.write("a", "")
os.kill(os.getpid(), 9)"""
    package = os.path.dirname(os.path.dirname(patchvet.__file__))
    subprocess.run([sys.executable, "-c", script], cwd=package, check=False)
    (left,) = home.glob("cache-*/layers/live/*")
    with patchvet.Engine(home=home) as engine, engine.workspace(shop) as scratch:
        scratch.write("a", "mine")
        for folder in left.parent.iterdir():
            os.utime(folder, (0, 0))
        with patchvet.Engine(home=home) as later:
            assert not left.exists()
            later.cache(clear=True)
        assert sh(scratch, f"cat a {STOCK}") == "mine" + SHOP[STOCK]
