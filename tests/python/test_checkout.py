"""The workspace is like a checkout."""

import hashlib
import random

import pytest

from projects import FIX, git, write

ATTRIBUTES = ["text eol=crlf", "eol=crlf", "text=auto", "-text", "binary", "eol=lf", "!eol", "dos"]
GLOBS = ["*", "*.bat", "/a.bat", "sub/*", "**/deep/**", "deep", '"b c.txt"', "[ab].*"]
NAMES = ["a.bat", "b c.txt", "sub/a.bat", "sub/b.txt", "sub/deep/a.bat", "sub/deep/c"]
CONTENTS = ["one\ntwo\n", "one\r\ntwo\n", "one\0\n", "one"]


@pytest.mark.parametrize("seed", range(6))
def test_line_ends_are_those_of_a_clone(engine, make_project, tmp_path, seed):
    chance = random.Random(seed)
    project = make_project({name: chance.choice(CONTENTS[:1] * 2 + CONTENTS) for name in NAMES})
    for folder, first in (("", "[attr]dos text eol=crlf\n*.* eol=crlf\n"), ("sub/", "# none\n")):
        rules = [f"{chance.choice(GLOBS)} {chance.choice(ATTRIBUTES)}\n" for _ in range(4)]
        write(project.path, {folder + ".gitattributes": first + "".join(rules)})
    git(project.path, "add", ".gitattributes", "sub/.gitattributes")
    git(project.path, "commit", "-qm", "Attributes")
    git(tmp_path, "clone", "-q", project.path, "clone")
    cloned = [hashlib.md5((tmp_path / "clone" / name).read_bytes()).hexdigest() for name in NAMES]
    seen = engine.run(["md5sum", *NAMES], project).stdout
    assert [line[:32] for line in seen.splitlines()] == cloned


def store_in_lfs(project, content):
    digest = hashlib.sha256(content.encode()).hexdigest()
    write(project.path, {f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


@pytest.fixture
def converted(shop):
    rules = "*.bin filter=lfs -text\n*.bat text eol=crlf\n"
    shop.commit({".gitattributes": rules, "a.bin": store_in_lfs(shop, "old"), "a.bat": "a\nb\n"})
    return shop


def test_a_patch_is_checked_out_and_committed_under_the_bases_version(engine, converted):
    git(converted.path, "tag", "v1.2")
    converted.commit({"later": ""})
    git(converted.path, "tag", "v9")
    test = """import subprocess
def test_it():
    contents = [open(name, "rb").read() for name in ("a.bin", "b.bin", "b.bat")]
    assert contents == [b"old", b"new", b"b\\r\\n"]
    assert subprocess.check_output(["git", "describe", "--dirty"]) == b"v1.2\\n"
    assert b"b.bat" in subprocess.check_output(["git", "ls-tree", "HEAD"])
    assert subprocess.check_output(["git", "rev-list", "--all", "--count"]) == b"1\\n"
"""
    added = {"b.bin": store_in_lfs(converted, "new"), "b.bat": "b\n", "tests/test_it.py": test}
    git(converted.path, "reset", "-q", "--hard", "v1.2")
    verdict = engine.verify(converted, converted.diff(FIX, added))
    assert verdict.outcome == "ACCEPTED", verdict.feedback


def test_a_workspaces_diff_has_the_files_as_git_stores_them(engine, converted):
    with engine.workspace(converted) as scratch:
        assert scratch.run(["sh", "-c", r"touch a.bin; printf 'c\r\n' >>a.bat"]).exit_code == 0
        assert scratch.diff().endswith(" a\n b\n+c\n") and "a.bin" not in scratch.diff()
