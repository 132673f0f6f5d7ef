"""Runs clang-tidy on each of the project's files whose inputs have not passed before.

Usage: cached_clang_tidy.py BUILD_FOLDER [PATH...], after a build: ninja knows what each file
includes. With paths, it checks only the files whose names start so.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
CLANG = "clang++-22"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patchvet-build" / "tidy"


@dataclass
class Compilation:
    file: str
    output: str
    flags: list[str]
    precompiled: str | None  # The list of headers that CMake has precompiled for it.

    def source(self) -> str:
        """For the unit of a folder, the first file that it includes."""
        is_unit = Path(self.file).parent.name == "Unity"
        return Path(self.file).read_text().split('"')[1] if is_unit else self.file


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def read_includes(build: Path) -> dict[str, list[str]]:
    """By object file."""
    includes = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        head, *files = record.splitlines()
        includes[head.partition(":")[0]] = [
            os.path.normpath(build / file.strip()) for file in files if not file.endswith(".gch")
        ]
    return includes


def read_compilations(build: Path) -> list[Compilation]:
    compilations = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = iter(shlex.split(entry["command"])[1:])
        flags = ["-Wno-unknown-warning-option"]
        values = {}
        for word in words:
            if word in ("-o", "-c", "-include", "-x"):
                values[word] = next(words)
            elif not word.startswith("--param"):  # GCC's own.
                flags.append(word)
        compilations.append(Compilation(entry["file"], values["-o"], flags, values.get("-include")))
    return compilations


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def record_of(compilation: Compilation, inputs: list[str], setup: str) -> Path:
    """The file whose presence says that these inputs have passed."""
    configs = [folder / ".clang-tidy" for folder in Path(compilation.source()).parents]
    # A unit's own text is only the paths of its sources.
    inputs = [path for path in inputs if Path(path).parent.name != "Unity"]
    inputs += [str(c) for c in configs if c.is_relative_to(ROOT) and c.exists()]
    # Without the checkout's path, so that a fresh clone finds the same results.
    flags = " ".join(compilation.flags).replace(str(ROOT), "")
    text = " ".join([setup, flags, *sorted(set(map(digest, inputs)))])
    return CACHE / hashlib.sha256(text.encode()).hexdigest()


def precompile(headers: Compilation, build: Path) -> str:
    """Clang cannot read GCC's precompiled headers, so it gets its own."""
    result = build / f"{Path(headers.file).parent.stem}.tidy.pch"
    header = headers.file.removesuffix(".cxx")
    language = ["-w", "-fpch-instantiate-templates", "-x", "c++-header"]
    output_of(CLANG, *headers.flags, *language, header, "-o", result)
    return str(result)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = tuple(map(os.path.abspath, sys.argv[2:])) or (str(ROOT),)
    includes = read_includes(build)
    compilations = read_compilations(build)
    headers = {c.precompiled: c for c in compilations if c.file == f"{c.precompiled}.cxx"}
    setup = output_of(CLANG_TIDY, "--version").splitlines()[0]

    pending = {}
    unbuilt = []
    for each in compilations:
        if Path(each.source()).is_relative_to(build) or not each.source().startswith(wanted):
            continue
        if each.output not in includes:
            unbuilt.append(each.file)
            continue
        shared = includes[headers[each.precompiled].output] if each.precompiled else []
        passed = record_of(each, includes[each.output] + shared, setup)
        if not passed.exists():
            pending[passed] = each
    needed = {each.precompiled for each in pending.values()} - {None}
    precompiled = {name: precompile(headers[name], build) for name in needed}

    def lint(passed: Path) -> bool:
        each = pending[passed]
        command = [CLANG_TIDY, "--quiet", each.file, "--", *each.flags]
        if each.precompiled:
            command += ["-include-pch", precompiled[each.precompiled]]
        result = subprocess.run(command, check=False, capture_output=True, text=True)
        if result.returncode == 0:
            passed.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    CACHE.mkdir(parents=True, exist_ok=True)
    for file in unbuilt:
        print(f"{file} has not been built, so it cannot be checked")
    print(f"{len(pending)} files to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lint, pending))
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
