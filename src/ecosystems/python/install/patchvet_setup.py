"""Runs in the sandbox, before and after the set-up command.

    patchvet_setup.py prepare VIRTUALENV
    patchvet_setup.py finish VIRTUALENV WORKSPACE

`prepare` gives a bare `pip install` a place in the workspace. `finish` makes what was installed
fit for a layer that outlasts changes to the source: copies of the project's own code give way to
the source itself, and nothing names the workspace's path, which may differ from run to run.
"""

from __future__ import annotations

import csv
import json
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

_HOST_PACKAGES = "patchvet-host.pth"
# kSandboxProgramFolder: links that are made for one run, and that the host cannot follow.
_PROGRAM_LINKS = Path("/run/patchvet/bin")


def prepare(folder: Path) -> None:
    """Makes a virtualenv that also has this interpreter's packages, and so its pip."""
    import venv

    venv.EnvBuilder(system_site_packages=True, symlinks=True).create(folder)
    outer = [path for path in sys.path if path.endswith("-packages")]
    for packages in folder.glob("lib/*/site-packages"):
        lines = [f"import site; site.addsitedir({path!a})\n" for path in outer]
        (packages / _HOST_PACKAGES).write_text("".join(lines))
    for name in ("pip", "pip3"):
        (folder / "bin" / name).write_text('#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
        (folder / "bin" / name).chmod(0o755)


def _within(path: str, folder: Path) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _holds_packages(names: list[str]) -> bool:
    return any(name.endswith(".dist-info") for name in names)


def _installations(workspace: Path) -> Iterator[Path]:
    """Each virtualenv's `bin`, and each folder of installed packages."""
    for folder, names, files in os.walk(workspace):
        if "pyvenv.cfg" in files:
            yield Path(folder, "bin")
        if _holds_packages(names):
            yield Path(folder)
            yield Path(folder, "bin")
            names.clear()
        names[:] = [name for name in names if name not in ("node_modules", ".git")]
        if folder.endswith("/.patchvet/deps"):
            names[:] = [name for name in names if name not in ("go", "cargo", "maven")]


def _own_folders(top: Path) -> Iterator[tuple[str, list[str]]]:
    """The project's folders, each with its files."""
    for folder, names, files in os.walk(top):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in names
        if is_environment or (_holds_packages(names) and Path(folder) != top):
            names.clear()
            continue
        is_root = "setup.py" in files or "pyproject.toml" in files
        skipped = ("node_modules", ".git", ".patchvet", *(["build"] if is_root else []))
        names[:] = sorted(name for name in names if name not in skipped)
        yield folder, files


def _sources(top: Path) -> dict[str, list[Path]]:
    """The project's Python files, by name."""
    found: dict[str, list[Path]] = {}
    for folder, files in _own_folders(top):
        for name in files:
            if name.endswith(".py"):
                found.setdefault(name, []).append(Path(folder, name))
    return found


def _source_of(packages: Path, files: list[Path], sources: dict[str, list[Path]]) -> Path | None:
    """The folder or module that one top-level name was copied from."""
    votes: Counter[Path] = Counter()
    for file in files:
        for source in sources.get(file.name, []):
            depth = len(file.parts) - 1
            top = source.parents[depth - 1] if depth and len(source.parents) >= depth else source
            if top.joinpath(*file.parts[1:]) != source or not source.is_file():
                continue
            content = source.read_bytes()
            if content == (packages / file).read_bytes():
                votes[top] += (2 if content else 0) + (top.name == file.parts[0])
    best = votes.most_common(1)
    return best[0][0] if best and best[0][1] else None


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def point_at_source(record: Path, project: Path) -> list[Path]:
    """Turns an ordinary install of the project into an editable one.

    Returns the files that the build made, where they are now.
    """
    packages, sources, made = record.parent, _sources(project), []
    by_top: dict[str, list[Path]] = {}
    with open(record / "RECORD", newline="", encoding="utf-8") as rows:
        for file in (Path(row[0]) for row in csv.reader(rows) if row):
            if ".." not in file.parts and file.suffix != ".pyc" and (packages / file).is_file():
                by_top.setdefault(file.parts[0], []).append(file)
    for top, files in by_top.items():
        source = _source_of(packages, files, sources)
        if source is None:
            made += [packages / file for file in files]
            continue
        for file in files:
            own = source.joinpath(*file.parts[1:])
            if own.exists():
                (packages / file).unlink()
            else:  # Made by the build: a version, or an extension.
                own.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(str(packages / file), own)
                made.append(own)
        # Other packages may share a namespace with it.
        left = [file for file in (packages / top).rglob("*") if file.is_file()]
        is_shared = any(file.suffix != ".pyc" for file in left)
        if (packages / top).exists() and not is_shared:
            _remove(packages / top)
        if is_shared or (source.name == top and packages.name == "site-packages"):
            line = os.path.relpath(source.parent, packages)
            (packages / f"patchvet-{top}.pth").write_text(f"{line}\n", encoding="utf-8")
        else:
            (packages / top).symlink_to(os.path.relpath(source, packages))
    return made


def remove_compiled_modules(project: Path) -> None:
    """One that Cython or mypyc made of plain Python would hide a patch to that."""
    for folder, files in _own_folders(project):
        for name in files:
            stem = re.fullmatch(r"(\w+)\.(cpython-[\w-]+|abi3)\.so", name)
            if stem and f"{stem[1]}.py" in files:
                Path(folder, name).unlink()


def _is_copied_from(record: Path, workspace: Path) -> bool:
    try:
        origin = json.loads((record / "direct_url.json").read_bytes())
    except (OSError, ValueError):
        return False
    url = urlsplit(origin.get("url", ""))
    is_editable = origin.get("dir_info", {}).get("editable", False)
    return url.scheme == "file" and _within(unquote(url.path), workspace) and not is_editable


def _relocate_packages(packages: Path, workspace: Path) -> None:
    for file in packages.glob("*.pth"):
        lines = [os.fsdecode(line) for line in file.read_bytes().splitlines()]
        moved = [os.path.relpath(at, packages) if _within(at, workspace) else at for at in lines]
        if moved != lines:
            file.write_bytes(os.fsencode("\n".join(moved) + "\n"))
    up = os.path.relpath(workspace, packages)
    here = f"__import__('os').path.normpath(__file__ + '/../{up}') + '"
    for file in packages.glob("__editable__*.py"):
        text = file.read_text(encoding="utf-8")
        file.write_text(text.replace(f"'{workspace}/", f"{here}/"), encoding="utf-8")


def _lasting(program: str) -> str:
    is_own_link = _within(program, _PROGRAM_LINKS) and os.path.islink(program)
    return os.readlink(program) if is_own_link else program


def _relocate_virtualenv(settings: Path) -> None:
    home = os.fsencode(f"home = {_PROGRAM_LINKS}\n")
    if settings.is_file() and home in settings.read_bytes():
        lasting = os.path.dirname(_lasting(f"{_PROGRAM_LINKS}/python3"))
        content = settings.read_bytes().replace(home, os.fsencode(f"home = {lasting}\n"))
        settings.write_bytes(content)


def _relocate_script(script: Path, workspace: Path) -> None:
    if script.is_symlink():
        target = _lasting(os.readlink(script))
        if _within(target, workspace):
            target = os.path.relpath(target, script.parent)
        if target != os.readlink(script):
            script.unlink()
            script.symlink_to(target)
        return
    if not script.is_file():
        return
    content = script.read_bytes()
    # The second form is pip's, for a path that is long or has spaces.
    start = re.match(
        rb"#!(/\S*python[\d.]*)\n|#!/bin/sh\n'''exec' [\"']?(/.*?)[\"']? \"\$0\".*\n' '''\n",
        content,
    )
    if start and _within(os.fsdecode(start[1] or start[2]), workspace):
        python = os.path.relpath(os.fsdecode(start[1] or start[2]), script.parent)
        lines = f"#!/bin/sh\n'''exec' \"${{0%/*}}/{python}\" \"$0\" \"$@\"\n' '''\n"
        script.write_bytes(os.fsencode(lines) + content[start.end() :])
    elif start and _within(os.fsdecode(start[1] or ""), _PROGRAM_LINKS):
        python = _lasting(os.fsdecode(start[1]))
        script.write_bytes(os.fsencode(f"#!{python}\n") + content[start.end() :])


def finish(virtualenv: Path, workspace: Path) -> None:
    """Also marks the virtualenv of `prepare`, if something was installed there."""
    for folder in list(_installations(workspace)):
        if folder.name == "bin":
            _relocate_virtualenv(folder.parent / "pyvenv.cfg")
            for script in folder.glob("*"):
                _relocate_script(script, workspace)
            continue
        if _within(str(folder), virtualenv):
            (virtualenv / "used").touch()
        for record in folder.glob("*.dist-info"):
            if _is_copied_from(record, workspace):
                point_at_source(record, workspace)
        _relocate_packages(folder, workspace)
    remove_compiled_modules(workspace)


if __name__ == "__main__":
    if sys.argv[1] == "prepare":
        prepare(Path(sys.argv[2]))
    else:
        finish(Path(sys.argv[2]), Path(sys.argv[3]))
