"""Reads requirements files, and has a project's own manager say what its lock file pins."""

from __future__ import annotations

import codecs
import fnmatch
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from patchvet_installer import Installer, Terms, make_virtualenv


def _text(path: Path) -> str:
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def _lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line) for line in text.replace("\\\n", " ").splitlines())
    return [" ".join(line.split()) for line in lines if line.strip()]


def name_of(line: str) -> str:
    """In its normal spelling. Empty for an option or a path."""
    name = re.match(r"[A-Za-z0-9][\w.-]*(?=$|[\s\[(<>=!~;@])", line)
    return re.sub(r"[-_.]+", "-", name[0]).lower() if name else ""


def is_other_tool(line: str) -> bool:
    """Whether it is for the docs, for linting or for releases."""
    globs = Path(__file__).with_name("other_tools.list").read_text().split()
    return any(fnmatch.fnmatchcase(name_of(line), glob) for glob in globs)


def read_requirements(path: Path, seen: Sequence[Path] = ()) -> Iterator[str]:
    """With the lines of the files that it takes in."""
    if path.resolve() in seen:
        return
    for line in _lines(_text(path)):
        option = re.fullmatch(
            r"(?:-([rce])|--(r)equirement|--(c)onstraint|--(e)ditable)=? ?(.+)", line
        )
        if not option:
            yield line
            continue
        kind, value = "".join(filter(None, option.groups()[:4])), option[5].strip("\"'")
        if kind == "e" or "://" in value:
            yield f"-{kind} {value}"
        elif kind == "r":
            yield from read_requirements(path.parent / value, (*seen, path.resolve()))
        else:
            yield f"-c {path.parent.resolve() / value}"


def _exports(lock: Path) -> list[list[str]]:
    """The commands that print a lock file as requirements, the most complete first."""
    if lock.name == "uv.lock":
        export = ["uv", "export", "--frozen", "--all-packages", "--no-emit-workspace"]
        return [[*export, "--all-extras", "--all-groups"], export]  # Groups may conflict.
    if lock.name == "poetry.lock":
        manifest = _text(lock.with_name("pyproject.toml"))
        groups = set(re.findall(r"(?m)^\[tool\.poetry\.group\.([\w-]+)", manifest))
        groups |= {"dev"} if "dev-dependencies]" in manifest else set()
        export = ["poetry", "export", "--no-interaction"]
        return [[*export, "--all-extras", *(f"--with={group}" for group in sorted(groups))], export]
    if lock.name == "pdm.lock":
        return [["pdm", "export", "--dev", "--group", ":all"], ["pdm", "export"]]
    return [["pipenv", "requirements", "--dev", "--hash"]]


def _export(lock: Path, manager: Sequence[str], installer: Installer, date: str) -> list[str]:
    folder = Path(installer.uv or "/").parent
    if lock.name != "uv.lock":
        python = make_virtualenv(Path(tempfile.mkdtemp(dir=Path.home())))
        folder = python.parent
        # The version that the project names may be one that this Python cannot run.
        if not any(
            installer.install(python, wanted, Terms(date=date), "--only-binary", ":all:")
            for wanted in dict.fromkeys((tuple(manager), tuple(map(name_of, manager))))
        ):
            return []
    for program, *arguments in _exports(lock):
        if (folder / program).exists():
            command = [os.fspath(folder / program), *arguments]
            done = subprocess.run(command, cwd=lock.parent, stdout=subprocess.PIPE, check=False)
            if done.returncode == 0:
                return _lines(done.stdout.decode(errors="replace"))
    print(f"{lock.name} cannot be exported, so only its versions are used.", flush=True)
    return []


def _versions(lock: Path) -> dict[str, str]:
    """Of the packages that the lock file has from a registry, and in only one version."""
    found = []
    if lock.name == "Pipfile.lock":
        sections = json.loads(_text(lock))
        packages = {**sections.get("develop", {}), **sections.get("default", {})}
        found = [(name, it["version"][2:]) for name, it in packages.items() if "version" in it]
    for entry in re.split(r"(?m)^\[\[packages?\]\]$", _text(lock))[1:]:
        fields = dict(re.findall(r'(?m)^(name|version) = "(.+)"$', entry.partition("\n[")[0]))
        is_local = re.search(r'(?m)^(source = \{ (?!registry)|path = "|type = "(dir|git))', entry)
        if len(fields) == 2 and not is_local:
            found.append((fields["name"], fields["version"]))
    counts = Counter(name for name, _ in set(found))
    return {name_of(name): version for name, version in found if counts[name] == 1}


def read_pins(lock: Path, manager: Sequence[str], installer: Installer, date: str) -> list[str]:
    """As the lines of a constraints file."""
    pins = []
    for line in _export(lock, manager, installer, date):
        if re.match(r"-(i|-index-url|-extra-index-url|-trusted-host)\b", line):
            if "//pypi.org/" not in line and "//pypi.python.org/" not in line:  # Or its mirror.
                pins.append(line)
        elif re.match(r"[\w.-]+(\[.*?\])?(==| @ (?!file:)\S+://)", line):
            pins.append(re.sub(r"^([\w.-]+)\[.*?\]", r"\1", line))
    exported = set(map(name_of, pins))
    return pins + [f"{name}=={it}" for name, it in _versions(lock).items() if name not in exported]
