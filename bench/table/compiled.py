"""A change to one file of a compiled project, against the tool's own incremental build in place."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from repositories import Repository, need
from timing import Row, Side, measure, require, run

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    import patchvet

ROUNDS = 9
WARM_UP = 2


def _compare(
    engine: patchvet.Engine,
    project: Repository,
    name: str,
    addition: str,
    native: Callable[[], object],
) -> tuple[list[float], list[float]]:
    """`addition` goes at the end of the file `name`, with the round's number for NUMBER."""
    base = project.git("show", f"HEAD:{name}")
    texts = [base + addition.replace("NUMBER", str(number)) for number in range(WARM_UP + ROUNDS)]
    patches = [project.diff_to(name, text) for text in texts]

    def work(number: int) -> None:
        verdict = engine.verify(project.path, patches[number])
        require(verdict.outcome == "ACCEPTED" and verdict.tests.passed > 1, verdict.feedback)

    in_place = Side(lambda _: native(), lambda n: (project.path / name).write_text(texts[n]))
    times = measure({"ours": Side(work), "peer": in_place}, ROUNDS, warm_up=WARM_UP)
    return times["ours"], times["peer"]


def _writable_copy(source: Path, path: Path) -> None:
    shutil.copytree(source, path, copy_function=shutil.copyfile)
    run("chmod", "-R", "u+w", path)


def go(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    need("go")
    printed = run("go", "mod", "download", "-json", "github.com/spf13/pflag@v1.0.10", cwd=folder)
    _writable_copy(Path(json.loads(printed)["Dir"]), folder / "pflag")
    project = Repository(folder / "pflag")
    addition = "\nvar attempt int\n\nfunc init() { attempt = NUMBER }\n"
    peer = "`go test ./...` in place"

    def test() -> None:
        run("go", "test", "./...", cwd=project.path)

    ours, theirs = _compare(engine, project, "flag.go", addition, test)
    yield Row("One file of pflag (Go)", ours, peer, theirs, slower=1.3)

    # pflag has a linter's settings, so its verdicts include `go vet`.
    def vet_and_test() -> None:
        run("go", "vet", ".", cwd=project.path)
        test()

    ours, theirs = _compare(engine, project, "flag.go", addition.replace("= ", "= 1"), vet_and_test)
    yield Row("The same", ours, "`go vet`, `go test ./...` in place", theirs)

    project.git("checkout", "-q", ".")
    project.git("rm", "-q", ".golangci.yaml")
    project.commit({})
    ours, theirs = _compare(engine, project, "flag.go", addition.replace("= ", "= 2"), test)
    yield Row("pflag without its linter's settings", ours, peer, theirs, slower=1.3)


def cargo(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    need("cargo")
    run("cargo", "new", "--quiet", "--vcs", "none", "user", cwd=folder)
    run("cargo", "add", "--quiet", "strsim@=0.11.1", cwd=folder / "user")
    run("cargo", "vendor", "--quiet", cwd=folder / "user")
    _writable_copy(folder / "user/vendor/strsim", folder / "strsim")
    project = Repository(folder / "strsim", {".gitignore": "/target\n/Cargo.lock\n"})
    addition = "\npub fn attempt() -> u32 {\n    NUMBER\n}\n"
    ours, theirs = _compare(
        engine, project, "src/lib.rs", addition, lambda: run("cargo", "test", cwd=project.path)
    )
    yield Row("One file of strsim (Cargo)", ours, "`cargo test` in place", theirs, slower=1.3)


def _cmake_files(parts: int) -> dict[str, str]:
    """A library of small parts, with a file of GoogleTest cases for each."""
    files = {
        ".gitignore": "/build\n",
        "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(words CXX)
find_package(GTest REQUIRED)
file(GLOB sources src/*.cc)
add_library(words ${sources})
file(GLOB tests tests/*.cc)
add_executable(words_test ${tests})
target_link_libraries(words_test words GTest::gtest_main)
enable_testing()
add_test(NAME words COMMAND words_test)
""",
    }
    for part in range(parts):
        signature = f"int Count{part}(const std::string& text)"
        files[f"src/part{part}.cc"] = f"""\
#include <map>
#include <sstream>
#include <string>

{signature} {{
  std::map<std::string, int> counts;
  std::istringstream words(text);
  for (std::string word; words >> word;) ++counts[word];
  return static_cast<int>(counts.size());
}}
"""
        tests = f"#include <gtest/gtest.h>\n\n{signature};\n"
        for count in range(5):
            call = f'Count{part}("{"a b c d"[: 2 * count]}")'
            tests += f"TEST(Part{part}, Words{count}) {{ EXPECT_EQ({call}, {count}); }}\n"
        files[f"tests/part{part}_test.cc"] = tests
    return files


def cmake(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    need("cmake")
    project = Repository(folder / "words", _cmake_files(4))
    run("cmake", "-G", "Ninja", "-S", ".", "-B", "build", cwd=project.path)

    def native() -> None:
        run("cmake", "--build", "build", "-j", str(len(os.sched_getaffinity(0))), cwd=project.path)
        run("ctest", cwd=project.path / "build")

    addition = "\nint Attempt() { return NUMBER; }\n"
    ours, theirs = _compare(engine, project, "src/part0.cc", addition, native)
    peer = "`cmake --build`, `ctest` in place"
    yield Row("One file of a CMake project", ours, peer, theirs, slower=1.3)
