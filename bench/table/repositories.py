"""The git repositories that the benchmarks work on."""

from __future__ import annotations

import difflib
import hashlib
import os
import shutil
import sys
import tarfile
from pathlib import Path
from typing import TYPE_CHECKING

from timing import require, run

if TYPE_CHECKING:
    from collections.abc import Mapping

ROOT = Path(__file__).resolve().parents[2]
DOWNLOADS = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patchvet-build/bench"
)
DEBIAN_PACKAGES = Path("/usr/lib/python3/dist-packages")


class MissingError(Exception):
    """This host lacks what a benchmark needs."""


def need(program: str) -> str:
    found = shutil.which(program)
    if found is None:
        message = f"{program} is not installed"
        raise MissingError(message)
    return found


class Repository:
    """A folder, committed as it is with `files` added."""

    def __init__(self, path: Path, files: Mapping[str, str] | None = None) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.commit(files or {})

    def git(self, *arguments: str | Path, given: str = "") -> str:
        settings = ("user.name=Bench", "user.email=bench@example.com", "gc.auto=0")
        options = [word for setting in settings for word in ("-c", setting)]
        return run("git", *options, *arguments, cwd=self.path, given=given)

    def commit(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")

    def diff_to(self, name: str, text: str) -> str:
        before = self.git("show", f"HEAD:{name}").splitlines(keepends=True)
        after = text.splitlines(keepends=True)
        return "".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}"))

    def diff(self, name: str, old: str, new: str) -> str:
        text = self.git("show", f"HEAD:{name}")
        require(old in text, f"{name} lacks {old!r}")
        return self.diff_to(name, text.replace(old, new, 1))


def shop(path: Path, modules: int = 4, more: Mapping[str, str] | None = None) -> Repository:
    """Five pytest tests for each module. One of them fails."""
    files = {".gitignore": "__pycache__/\n.pytest_cache/\n", "shop/__init__.py": "", **(more or {})}
    for module in range(modules):
        files[f"shop/rule{module}.py"] = (
            f"def price(count):\n    if count {'>=' if module else '>'} 4:\n"
            "        return count * 9\n    return count * 10\n"
        )
        files[f"tests/test_rule{module}.py"] = f"from shop.rule{module} import price\n" + "".join(
            f"\n\ndef test_{count}():\n"
            f"    assert price({count}) == {count * (9 if count >= 4 else 10)}\n"
            for count in range(1, 6)
        )
    return Repository(path, files)


def shop_fix(repository: Repository, number: int, more: str = "") -> str:
    """It differs for each number, so that no verdict could come from a cache."""
    return repository.diff("shop/rule0.py", "> 4:\n", f">= 4:  # Attempt {number}.\n{more}")


def toolz(path: Path) -> Repository:
    if not (DEBIAN_PACKAGES / "toolz/tests").is_dir():
        message = "Debian's python3-toolz is not installed"
        raise MissingError(message)
    for name in ("toolz", "tlz"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(DEBIAN_PACKAGES / name, path / name, ignore=skipped)
    return Repository(path, {".gitignore": "__pycache__/\n.pytest_cache/\n"})


def unpacked(archive: Path, sha256: str, path: Path) -> Path:
    require(hashlib.sha256(archive.read_bytes()).hexdigest() == sha256, f"{archive} has changed")
    with tarfile.open(archive) as contents:
        top = contents.getnames()[0].partition("/")[0]
    run("tar", "--no-same-owner", "-xf", archive, "-C", path.parent)
    return (path.parent / top).rename(path)


def more_itertools(path: Path) -> Repository:
    archive = DOWNLOADS / "more_itertools-10.8.0.tar.gz"
    if not archive.exists():
        options = ("--quiet", "--no-deps", "--no-binary", "more-itertools", "--dest", DOWNLOADS)
        run(sys.executable, "-m", "pip", "download", *options, "more-itertools==10.8.0")
    unpacked(archive, "f638ddf8a1a0d134181275fb5d58b086ead7c6a72429ad725c67503f13ba30bd", path)
    return Repository(path, {".gitignore": "__pycache__/\n.pytest_cache/\n"})
