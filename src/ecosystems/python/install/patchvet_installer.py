"""Installs packages into a virtualenv: with uv where that can be had, and else with pip."""

from __future__ import annotations

import importlib.util
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# For these, no other version and no shorter list is the answer. The planner knows the last words.
_WRONG_DOWNLOAD = "Hash mismatch|DO NOT MATCH THE HASHES"
_NO_SERVER = "Request failed after|error sending request|after connection broken by"
_NO_REPOSITORY = "Git operation failed|git clone .* did not run successfully"
_FINAL = "so the set-up stops"
# Before this day, some of the usual build back ends could not install a project in place.
_EDITABLE_SINCE = "2022-08-20T00:00:00Z"
_BACK_ENDS = ("setuptools", "flit-core", "poetry-core")


class Terms(NamedTuple):
    """What limits the versions."""

    pins: tuple[str, ...] = ()  # Lines of a constraints file.
    date: str = ""


def run(*command: str | Path) -> bool:
    """Whether it succeeded."""
    return subprocess.run(command, check=False).returncode == 0


def _pip() -> list[str | Path]:
    """This interpreter's own, or the one from which it would seed a virtualenv."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    for folder in (Path(sysconfig.get_path("stdlib"), "ensurepip"), "/usr/share/python-wheels"):
        for wheel in Path(folder).rglob("pip-*.whl"):
            return [sys.executable, wheel / "pip"]
    sys.exit(f"{sys.executable} has no pip, and there is no uv. Install one of them.")


def _find_uv(version: str) -> str | None:
    own = shutil.which("uv")
    if own and not version:
        return own
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    options = ("--quiet", "--no-compile", "--only-binary", ":all:", "--target", folder)
    # It is a program of its own, and serves older Pythons than its wheel says.
    if run(*_pip(), "install", "--ignore-requires-python", *options, f"uv{version}"):
        return str(folder / "bin/uv")
    print(f"uv{version} cannot be had, so pip installs the packages.", flush=True)
    return None


def _file_of(lines: Sequence[str]) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt", delete=False) as file:
        file.writelines(f"{line}\n" for line in lines)
    return file.name


def _is_option(line: str) -> bool:
    return line.startswith("-") and not line.startswith("-e ")


def make_virtualenv(folder: Path, python: str | Path = sys.executable) -> Path:
    """Returns its interpreter."""
    subprocess.run([python, "-I", "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python"


class Installer:
    """Requirements are lines of a requirements file. After "-e " the rest is one path or URL."""

    def __init__(self, uv_version: str) -> None:
        self.uv = _find_uv(uv_version)
        self._errors = ""

    def _run(self, *command: str | Path) -> bool:
        done = subprocess.run(command, stderr=subprocess.PIPE, check=False)
        self._errors = done.stderr.decode(errors="replace")
        print(self._errors, end="", flush=True)
        if done.returncode != 0 and re.search(_WRONG_DOWNLOAD, self._errors):
            sys.exit(f"a download differs from its recorded hash, {_FINAL}")
        return done.returncode == 0

    def stop_if_unreachable(self, *, needs_git: bool) -> None:
        """After a failure. A layer that lacks what was only out of reach would be kept for good."""
        if re.search(_NO_REPOSITORY, self._errors):
            if needs_git:
                sys.exit(f"a git repository cannot be fetched, {_FINAL}")
        elif re.search(_NO_SERVER, self._errors):
            sys.exit(f"a server cannot be reached, {_FINAL}")

    def install(self, python: Path, lines: Sequence[str], terms: Terms, *options: str) -> bool:
        """Returns whether all of them are now installed."""
        editable = [word for line in lines if line[:3] == "-e " for word in ("-e", line[3:])]
        others = [line for line in lines if line[:3] != "-e "]
        if not editable and all(map(_is_option, others)):
            return True
        if not self.uv:
            return self._with_pip(python, others, terms, *editable, *options)
        # A lock names a commit where the project names a branch, and uv takes that for a conflict.
        urls = [line for line in terms.pins if " @ " in line]
        versions = [line for line in terms.pins if line not in urls]
        for option, chosen in (("-r", others), ("-c", versions), ("--override", urls)):
            if chosen:
                options += (option, _file_of(chosen))
        if terms.date:
            options += ("--exclude-newer", terms.date)
        if editable and terms.date and terms.date < _EDITABLE_SINCE:
            # At that time the project's folder went on the import path, with no import hook.
            options += ("--config-setting", "editable_mode=compat")
            for name in _BACK_ENDS:
                options += ("--exclude-newer-package", f"{name}={_EDITABLE_SINCE}")
        options = ("--quiet", "--python", str(python), *editable, *options)
        return self._run(self.uv, "pip", "install", *options)

    def _with_pip(self, python: Path, lines: Sequence[str], terms: Terms, *options: str) -> bool:
        pip = [*_pip(), "--python", python, "install", "--quiet", "--no-compile"]
        if importlib.util.find_spec("ensurepip"):  # An old pip has no --python.
            if not python.with_name("pip3").exists() and not run(python, "-m", "ensurepip"):
                return False
            pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
        # What has hashes can be installed with nothing else.
        hashed = [line for line in lines if "--hash" in line]
        settings = [line for line in lines if _is_option(line)]
        if hashed and not self._run(*pip, "--no-deps", "-r", _file_of(settings + hashed)):
            return False
        plain = [line.partition(" --hash")[0] for line in lines]
        pins = [line.partition(" --hash")[0] for line in terms.pins]
        return self._run(*pip, "-r", _file_of(plain), "-c", _file_of(pins), *options)


def compile_packages(python: Path, packages: Path) -> None:
    """Without the bytecode, every run would compile what it imports."""
    their_tests = r"site-packages/.+/(tests|testsuite)/"
    run(python, "-I", "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", their_tests, packages)
