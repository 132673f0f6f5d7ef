"""Builds a package that has extensions or generated code, and builds it again for a patch.

    patchvet_build.py

A copy of this file stays in the set-up's layer, beside a folder for each package. That holds the
package's build requirements, and a record of all that the build made. What the wheel has beyond the
source is put beside the source, so that a change to plain Python needs no build.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import patchvet_setup

_ASK = """\
import build, json, sys
builder = build.ProjectBuilder(".")
needs = builder.get_requires_for_build("wheel") if sys.argv[2:] else builder.build_system_requires
with open(sys.argv[1], "w") as file:
    json.dump(sorted(needs), file)
"""
_NOT_SOURCE = (".git", ".patchvet", ".venv", "node_modules", "__pycache__")


def _files(top: Path) -> set[Path]:
    found: set[Path] = set()
    for folder, names, files in os.walk(top):
        names[:] = [name for name in names if name not in _NOT_SOURCE]
        found.update(Path(folder, name) for name in files if name != "Cargo.lock")
    return found


def _cython_calls(source: Path) -> list[list[str]]:
    """For C files that setup.py names, but leaves to a Makefile to make from Cython."""
    script = source / "setup.py"
    text = script.read_text(encoding="utf-8", errors="replace") if script.is_file() else ""
    return [
        [*options, os.fspath(path)]
        for path in sorted(_files(source))
        for ending, options in ((".c", []), (".cpp", ["--cplus"]))
        if path.suffix == ".pyx"
        and re.search(rf"""\b{re.escape(path.stem + ending)}["']""", text)
        and path.name not in text
        and not path.with_suffix(ending).exists()
    ]


def _unpack(wheel: Path, packages: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            top, *rest = entry.filename.split("/")
            folder = packages
            if top.endswith(".data") and rest[1:]:
                folder = packages.parents[2] / "bin" if rest[0] == "scripts" else packages
                entry.filename = "/".join(rest[1:])
            elif (packages / top).is_symlink():
                (packages / top).unlink()
            target = folder / entry.filename
            # The installer has given a script its interpreter.
            if folder != packages and target.is_file() and target.read_bytes()[:2] == b"#!":
                continue
            os.chmod(archive.extract(entry, folder), 0o755)


class Build:
    """Of the package in `source`."""

    def __init__(self, home: Path, source: Path) -> None:
        self.home, self.source = home, source
        self.python = home / "tools/bin/python"
        self.wheel = Path()
        self._made: set[Path] = set()

    def _run(self, *arguments: str | Path, **more: str) -> None:
        env = {
            "MATURIN_PEP517_ARGS": "--profile dev",
            **os.environ,
            "PATH": f"{self.python.parent}:{os.environ['PATH']}",
            "CARGO_TARGET_DIR": str(self.home / "target"),
            **more,
        }
        # -I, or a build.py or a folder `build` of the project's would be imported.
        command = [self.python, "-I", *arguments]
        if subprocess.run(command, cwd=self.source, env=env, check=False).returncode != 0:
            sys.exit(f"cannot build the package in {self.source}")

    def _make_wheel(self, **env: str) -> None:
        folder = Path(tempfile.mkdtemp())
        for arguments in _cython_calls(self.source):
            self._run("-m", "cython", *arguments)
        self._run("-m", "build", "-wnx", "--outdir", folder, **env)
        (self.wheel,) = folder.glob("*.whl")

    def first(self, install: Callable[[Path, Sequence[str]], bool]) -> None:
        """With the network, and `build` installed. `install` adds to an interpreter's packages."""
        before = _files(self.source)
        with tempfile.TemporaryDirectory() as folder:
            answer = Path(folder, "answer")
            answer.write_text(json.dumps(["cython"] if _cython_calls(self.source) else []))
            for question in ((), ("wheel",), None):
                if not install(self.python, json.loads(answer.read_text())):
                    sys.exit(f"cannot install what builds the package in {self.source}")
                if question is not None:
                    self._run("-c", _ASK, answer, *question)
        self._make_wheel()
        self._made = _files(self.source) - before
        # A later build might take these for up to date.
        for path in self._made:
            if "build" in path.relative_to(self.source).parts[:1]:
                path.unlink()

    def _record(self, packages: Path) -> Path:
        with zipfile.ZipFile(self.wheel) as archive:
            (name,) = (
                it for it in archive.namelist() if it.partition(".dist-info")[2] == "/RECORD"
            )
        return (packages / name).parent

    def keep(self, packages: Path) -> None:
        """Once the wheel is installed in `packages`."""
        record = self._record(packages)
        made = self._made.union(patchvet_setup.point_at_source(record, self.source))
        facts = {
            "source": os.path.relpath(self.source, self.home),
            "packages": os.path.relpath(packages, self.home),
            "version": self.wheel.name.split("-")[1],
            "made": sorted(os.path.relpath(path, self.home) for path in made),
        }
        (self.home / "build.json").write_text(json.dumps(facts))
        for helper in (__file__, patchvet_setup.__file__):
            shutil.copy(helper, self.home.parent)

    @classmethod
    def again(cls, home: Path) -> None:
        """Offline. Nothing of the first build stays, since a build may pass over an error."""
        facts = json.loads((home / "build.json").read_text())
        build = cls(home, (home / facts["source"]).resolve())
        for name in facts["made"]:
            if (home / name).is_file():
                (home / name).unlink()
        build._make_wheel(
            CARGO_NET_OFFLINE="true",
            SETUPTOOLS_SCM_PRETEND_VERSION=facts["version"],
            PDM_BUILD_SCM_VERSION=facts["version"],
        )
        for leftover in build.source.glob("build/lib*"):
            shutil.rmtree(leftover, ignore_errors=True)
        packages = (home / facts["packages"]).resolve()
        _unpack(build.wheel, packages)
        patchvet_setup.point_at_source(build._record(packages), build.source)
        patchvet_setup.remove_compiled_modules(build.source)


if __name__ == "__main__":
    for saved in sorted(Path(__file__).resolve().parent.glob("*/build.json")):
        Build.again(saved.parent)
