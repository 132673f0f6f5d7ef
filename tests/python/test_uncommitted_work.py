"""Uncommitted work is what git shows, and asking git runs and changes nothing."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import sys

import pytest

import patchvet
from projects import FIX, PROGRAM, SHOP, STOCK, TARGET, TESTS, command_line, git, write

FOLDERS = ["", "a/", "a/b/", "c/", "d e/"]
NAMES = ["one.txt", "two.log", "three.bat", "four.dat", 'größe "x".txt', "id.c", "b"]
RULES = ["*.log", "!two.log", "b/", "/one.txt", "*.dat", "!*.dat", "c/**", "!c/one.txt", "a/*"]
ATTRIBUTES = [
    "* text=auto",
    "*.txt text",
    "*.bat eol=crlf",
    "*.dat -text",
    "*.c ident",
    "*.log text=auto eol=crlf",
    "*.txt filter=undefined",
]


@pytest.fixture(autouse=True)
def no_settings_of_the_host(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")


def changed(verdict):
    return list(verdict.analysis.files)


def rules(verdict):
    return [(finding.rule, finding.path) for finding in verdict.findings]


def state_of(folder):
    return {path: (*path.lstat()[1:7], path.lstat().st_ctime_ns) for path in folder.rglob("*")}


class RandomCheckout:
    def __init__(self, seed, project):
        self.dice, self.path = random.Random(seed), project.path
        for _ in range(12):
            self.write()
        self.git("add", "-A")
        self.git("commit", "-qm", "Files")
        for name, values in [
            ("core.autocrlf", ["true", "input", "false"]),
            ("core.filemode", ["true", "true", "false"]),
            ("core.splitIndex", ["true", "false"]),
            ("core.untrackedCache", ["true", "false"]),
            ("index.version", ["2", "4"]),
        ]:
            self.git("config", name, self.dice.choice(values))
        for name, lines in [(".gitignore", RULES), (".gitattributes", ATTRIBUTES)] * 2:
            self.put(self.dice.choice(FOLDERS[:3]) + name, "\n".join(self.dice.sample(lines, 3)))
        (self.path / ".git/info").mkdir(exist_ok=True)
        (self.path / ".git/info/exclude").write_text(self.dice.choice(RULES))
        self.git("add", "--renormalize", ".")
        self.git("add", "-A")
        self.git("commit", "-qm", "Rules")
        if self.dice.random() < 0.3:
            self.git("config", "core.splitIndex", "false")  # Git 2.39 cannot have both.
            self.git("sparse-checkout", "set", self.dice.choice(["--sparse-index", "--cone"]), "a")
        steps = [self.write] * 4 + [self.delete, self.link, self.chmod, self.touch, self.stage]
        for _ in range(14):
            self.dice.choice([*steps, self.stage])()

    def git(self, *arguments):
        """Git refuses some steps, and that is as good a state as any."""
        try:
            git(self.path, *arguments)
        except subprocess.CalledProcessError:
            return

    def name(self):
        return self.dice.choice(FOLDERS) + self.dice.choice(NAMES)

    def existing(self):
        files = [path for path in self.path.rglob("[!.]*") if ".git" not in path.parts]
        return self.dice.choice(sorted(path for path in files if path.is_file()))

    def put(self, name, text):
        path = self.path / name
        for above in path.parents:
            if above.is_symlink() or above.is_file():
                above.unlink()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(text.encode())
        return path

    def write(self):
        words = self.dice.choices(["a", "b", "$Id: 12 $", "\0"], [8, 8, 2, 1], k=3)
        self.put(self.name(), self.dice.choice(["\n", "\r\n"]).join([*words, ""]))

    def delete(self):
        self.existing().unlink()

    def link(self):
        path = self.put(self.name(), "")
        path.unlink()
        path.symlink_to("elsewhere")

    def chmod(self):
        self.existing().chmod(0o755)

    def touch(self):
        os.utime(self.existing(), (1, 1))

    def stage(self):
        steps = ["add", "add -f", "add -N", "rm --cached", "update-index --skip-worktree"]
        step = self.dice.choice([*steps, "update-index --assume-unchanged"])
        self.git(*step.split(), self.existing())


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATCHVET_SEEDS", "20"))))
def test_a_random_working_tree_is_read_as_git_would_stage_it(engine, make_project, seed):
    project = make_project({"kept": "1\n"})
    RandomCheckout(seed, project)
    write(project.path, {"new": "1\n"})
    before = state_of(project.path)
    verdict = engine.check(project)
    after = state_of(project.path)
    # Git itself touches the objects of a sparse index that it has to expand.
    is_sparse = (project.path / ".git/info/sparse-checkout").exists()
    touched = [path for path in before | after if before.get(path) != after.get(path)]
    assert [path for path in touched if not (is_sparse and "objects" in path.parts)] == []

    git(project.path, "add", "-A", "--sparse")
    expected = git(project.path, "write-tree")
    for name in ("index", "config.worktree"):
        (project.path / ".git" / name).unlink(missing_ok=True)
    git(project.path, "read-tree", "HEAD")
    (project.path.parent / "work.diff").write_text(verdict.diff, newline="")
    git(project.path, "apply", "--cached", "../work.diff")
    found = git(project.path, "write-tree")
    assert git(project.path, "diff-tree", "-r", "-p", expected.strip(), found.strip()) == b""


def test_no_program_of_the_settings_is_run(engine, shop, make_project, tmp_path):
    git(shop.path, "submodule", "add", "-q", make_project({"a.txt": "1\n"}, "library").path, "lib")
    shop.commit({".gitattributes": "*.txt filter=one diff=one\n*.md filter=two\n", "a.txt": "1\n"})
    program = tmp_path / "hooks/post-index-change"
    write(tmp_path, {program: f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    program.chmod(0o755)
    for folder in (shop.path, shop.path / "lib"):
        write(folder, {"a.txt": "2\n", "b.md": "a\r\n", "c.cfg": "a\r\n"})
        git(folder, "config", "core.hooksPath", program.parent)
        for name in [
            "filter.one.clean",
            "filter.two.process",
            "diff.one.textconv",
            "diff.external",
        ]:
            git(folder, "config", name, program)
        for name in ["core.pager", "pager.status", "core.alternateRefsCommand", "core.fsmonitor"]:
            git(folder, "config", name, program)
    assert "lib/c.cfg" in changed(engine.check(shop))
    assert not (tmp_path / "ran").exists()


def test_git_gets_no_secret(shop, tmp_path):
    wrapper = tmp_path / "bin/git"
    write(
        tmp_path, {wrapper: f'#!/bin/sh\nenv >> {tmp_path}/seen\nexec {shutil.which("git")} "$@"'}
    )
    wrapper.chmod(0o755)
    write(shop.path, {**FIX, "scratch.tmp": "", "rules": "*.tmp\nrules\n"})
    env = {
        **os.environ,
        "PATH": f"{wrapper.parent}:{os.environ['PATH']}",
        "GITHUB_TOKEN": "PLANTED",
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": "PLANTED",
        "GIT_CONFIG_KEY_1": "core.excludesFile",
        "GIT_CONFIG_VALUE_1": f"{shop.path}/rules",
    }
    verdict = json.loads(command_line("check", "--repo", shop, "--json", env=env).stdout)
    assert verdict["analysis"]["files"] == [STOCK]
    assert "PLANTED" not in (tmp_path / "seen").read_text()


@pytest.mark.parametrize("plain", [False, True])
def test_the_users_own_ignore_file_counts(engine, shop, tmp_path, monkeypatch, plain):
    write(tmp_path, {"settings": f"[core]\nexcludesFile = {tmp_path}/rules\n", "rules": "*.key\n"})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", f"{tmp_path}/settings")
    write(shop.path, {"a.key": "private\n", "in/b.key": "public\n", "in/.gitignore": "!b.key\n"})
    if plain:
        shutil.rmtree(shop.path / ".git")
    assert engine.run(["cat", "a.key", "in/b.key"], shop, base="WORKTREE").stdout == "public\n"


def test_a_plain_folder_has_the_files_of_checkouts_in_it(engine, make_project, tmp_path):
    inner = make_project({"a": "1", ".gitignore": "b"}, "plain/inner")
    write(inner.path, {"b": "2", "c": "3", "node_modules/d": "4"})
    script = "cd inner; cat a b c node_modules/d"
    assert engine.run(["sh", "-c", script], tmp_path / "plain").stdout == "13"


def test_a_conflict_is_read_from_the_working_file(engine, make_project):
    project = make_project({"a.txt": "1\n"})
    git(project.path, "checkout", "-qb", "other")
    project.commit({"a.txt": "2\n"})
    git(project.path, "checkout", "-q", "main")
    project.commit({"a.txt": "3\n"})
    with pytest.raises(subprocess.CalledProcessError):
        git(project.path, "merge", "other")
    write(project.path, {"a.txt": "4\n"})
    assert "-3\n+4\n" in engine.check(project).diff


def test_work_in_a_sha256_repository(engine, make_project):
    project = make_project({"a": "1\n", "b": "1\n"}, "project", "--object-format=sha256")
    git(project.path, "config", "core.autocrlf", "true")
    write(project.path, {"a": "2\n", "c": "3\r\n"})
    git(project.path, "add", "a")
    verdict = engine.check(project)
    assert changed(verdict) == ["a", "c"] and "+2\n" in verdict.diff and "+3\n" in verdict.diff


@pytest.fixture
def encrypted(shop):
    git(shop.path, "config", "filter.crypt.clean", "base64")
    git(shop.path, "config", "filter.crypt.smudge", "base64 -d")
    shop.commit({".gitattributes": "*.yml filter=crypt\n", "keys.yml": "db: PLANTED\n"})
    return shop


@pytest.mark.parametrize("name", ["keys.yml", "new.yml"])
def test_a_change_behind_a_filter_is_named_and_not_shown(engine, encrypted, name):
    write(encrypted.path, FIX)
    assert engine.check(encrypted).outcome == "ACCEPTED"
    patch = encrypted.diff({})

    write(encrypted.path, {name: "db: PLANTEd\n"})
    verdict = engine.check(encrypted)
    assert verdict.outcome == "NEEDS_REVIEW" and ("change-not-judged", name) in rules(verdict)
    assert changed(verdict) == [STOCK] and "PLANTE" not in str(verdict)
    assert "PLANTE" not in engine.run(["cat", name], encrypted, base="WORKTREE").stdout

    git(encrypted.path, "checkout", STOCK)
    assert engine.check(encrypted).outcome == "INCONCLUSIVE"
    assert ("change-not-judged", name) in rules(engine.check(encrypted, patch, base="WORKTREE"))

    git(encrypted.path, "add", name)
    verdict = engine.check(encrypted)
    assert changed(verdict) == [name] and "PLANTE" not in str(verdict)


def pointer(content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_a_file_in_lfs_is_compared_by_its_content(engine, shop):
    shop.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer("one" * 500)})
    write(shop.path, {**FIX, "a.bin": "one" * 500})
    assert changed(engine.check(shop)) == [STOCK]
    write(shop.path, {"a.bin": "two" * 500})
    verdict = engine.check(shop)
    assert verdict.outcome == "NEEDS_REVIEW" and changed(verdict) == ["a.bin", STOCK]
    assert pointer("two" * 500).splitlines()[1] in verdict.diff


@pytest.fixture
def with_submodule(make_project, engine):
    library = make_project({"stock.py": SHOP[STOCK], "data/a": "1", "data/b": "2"}, "library")
    project = make_project({TESTS: SHOP[TESTS], "patchvet.toml": SHOP["patchvet.toml"]})
    git(project.path, "submodule", "add", "-q", library.path, "shop")
    project.commit({})
    return project


@pytest.mark.parametrize("committed", [False, True])
def test_work_in_a_submodule_is_judged(engine, with_submodule, committed):
    write(with_submodule.path, {**FIX, "shop/data/a": None})
    if committed:
        git(with_submodule.path / "shop", "commit", "-qam", "Fix")
    verdict = engine.verify(with_submodule)
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [TARGET])
    assert changed(verdict) == ["shop/data/a", STOCK]
    assert engine.run(["ls", "shop/data"], with_submodule, base="WORKTREE").stdout == "b\n"


def test_a_removed_submodule_is_a_change(engine, with_submodule):
    git(with_submodule.path, "rm", "-q", "shop")
    assert STOCK in changed(engine.check(with_submodule))
    shutil.rmtree(with_submodule.path / ".git/modules")
    with patchvet.Engine() as other:
        assert ("change-not-judged", "shop") in rules(other.check(with_submodule))


def test_a_submodule_that_git_is_told_to_ignore_is_no_change(engine, with_submodule):
    git(with_submodule.path, "config", "submodule.shop.ignore", "untracked")
    write(with_submodule.path, {"shop/built.o": "", "note": ""})
    assert changed(engine.check(with_submodule)) == ["note"]


def test_an_unreadable_folder_is_not_deleted(shop, tmp_path):
    shop.commit({"closed/a.txt": "1\n"})
    write(shop.path, FIX)
    (shop.path / "closed").chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    command = [*as_a_user, PROGRAM, "check", "--repo", shop, "--json"]
    verdict = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    (shop.path / "closed").chmod(0o755)
    assert verdict["analysis"]["files"] == [STOCK]
    assert any("closed" in finding["message"] for finding in verdict["findings"])


@pytest.mark.parametrize(
    ("sizes", "flags", "code"),
    [
        ({"dump.sql": 3000}, [], 1),
        ({STOCK: 3000}, [], 1),
        ({f"part{n:02}": 30 for n in range(30)}, [], 1),
        ({"dump.sql": 3000}, ["--exclude", "*.sql"], 0),
        ({"dump.sql": 1000}, ["--base", "WORKTREE"], 2),
    ],
)
def test_huge_files_are_refused_by_name_without_being_read(shop, sizes, flags, code):
    write(shop.path, FIX)
    for name, mib in sizes.items():
        with open(shop.path / name, "wb") as file:
            file.truncate(mib << 20)
    watch = (
        "import resource as r, subprocess as s, sys; code = s.call(sys.argv[1:], stderr=1);"
        "print(code, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", watch, PROGRAM, "check", "--repo", shop, *flags], text=True
    )
    exit_code, peak_kib = map(int, output.split()[-2:])
    assert exit_code == code and peak_kib < 200 << 10
    assert code == 0 or any(name in output for name in sizes)
