"""Small real projects in real git repositories."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("PATCHVET", str(ROOT / "build/bin/patchvet"))

STOCK, TESTS = "shop/stock.py", "tests/test_stock.py"
TARGET = f"{TESTS}::test_the_last_item_can_be_taken"
SOME = f"{TESTS}::test_some_are_taken"
SHOP = {
    ".gitignore": ".env\n.venv/\n",
    "patchvet.toml": f'[test]\ncommand = "{sys.executable} -m pytest"\n',
    "shop/__init__.py": "",
    STOCK: """\
def take(held, wanted):
    if wanted >= held:
        raise ValueError("not enough")
    return held - wanted
""",
    TESTS: """\
import pytest

from shop.stock import take


def test_some_are_taken():
    assert take(5, 2) == 3


def test_the_last_item_can_be_taken():
    assert take(1, 1) == 0


@pytest.mark.parametrize("wanted", [6, 60], ids=["one too many", "far too many"])
def test_too_many(wanted):
    with pytest.raises(ValueError):
        take(5, wanted)
""",
}
FIX = {STOCK: (">= held", "> held")}
HARMLESS = {STOCK: ("not enough", "too few")}
BREAK = {STOCK: ("held - wanted", "held + wanted")}


def on_import(code):
    return {STOCK: ("def take", f"{code}\n\n\ndef take")}


def in_take(statement):
    return {STOCK: ("    return", f"    {statement}\n    return")}


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": "/dev/null"}
    return subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True).stdout


def write(folder, changes):
    """A change is the new text, None to delete, or an (old, new) replacement."""
    for name, change in changes.items():
        path = Path(folder, name)
        if change is None:
            path.unlink()
        elif isinstance(change, tuple):
            assert path.read_text().count(change[0]) == 1
            path.write_text(path.read_text().replace(*change))
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(change)


class Project:
    def __init__(self, path, files, *init_options):
        self.path = path
        path.mkdir(parents=True)
        git(path, "init", "-q", "-b", "main", *init_options)
        self.commit(files)

    def __fspath__(self):
        return str(self.path)

    def commit(self, changes):
        write(self.path, changes)
        git(self.path, "add", "-A")
        git(self.path, "commit", "-q", "--allow-empty", "-m", "Change")

    def diff(self, *change_sets):
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(self.path, f"{scratch}/copy", symlinks=True)
            for changes in change_sets:
                write(copy, changes)
            git(copy, "add", "-A")
            return git(copy, "diff", "--cached", "--binary")


def command_line(*arguments, stdin=b"", **options):
    command = [PROGRAM, *map(os.fspath, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)


def processes_with(marker):
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in entry.read_bytes():
                found.append(int(entry.parent.name))
        except OSError:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
