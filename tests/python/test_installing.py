"""An installed tree that was then moved, and the examples that use it."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
from test_models import error, openai, server  # noqa: F401

from projects import ROOT, command_line

EXAMPLES = ROOT / "examples"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def search(tmp_path, engine):
    return shutil.copytree(EXAMPLES / "search", tmp_path / "search")


def configure(source, folder, prefix, *flags):
    command = ["cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}"]
    return subprocess.run([*command, *flags], capture_output=True, text=True)


def build(source, folder, prefix):
    configured = configure(source, folder, prefix)
    assert configured.returncode == 0, configured.stderr
    run("cmake", "--build", folder)
    return folder


def test_the_programs_work_and_nothing_names_the_old_place(prefix, search):
    assert run(prefix / "bin/patchvet", "verify", "right.patch", cwd=search).startswith("ACCEPTED")
    assert "--listen" in run(prefix / "bin/patchvet", "serve", "--help")
    for file in [*prefix.glob("lib*/cmake/patchvet/*"), *prefix.glob("lib*/pkgconfig/*")]:
        assert str(ROOT) not in file.read_text() and str(prefix.parent) not in file.read_text()
    schema = sorted(prefix.glob("include/patchvet/v1/*.proto"))
    assert len(schema) == len(list(ROOT.glob("include/patchvet/v1/*.proto")))
    run("protoc", "-I", prefix / "include", "-o", os.devnull, *schema)


def test_the_c_example_builds_with_pkg_config_and_with_cmake(prefix, search, tmp_path):
    folder = next(prefix.glob("lib*/pkgconfig"))
    env = {**os.environ, "PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "patchvet", env=env))
    run("cc", "-Wall", "-Werror", EXAMPLES / "c/verify.c", *flags, "-o", tmp_path / "verify")
    verdict = run(
        tmp_path / "verify", cwd=search, env=env, input=(search / "right.patch").read_text()
    )
    assert json.loads(verdict)["outcome"] == "ACCEPTED"

    program = build(EXAMPLES / "c", tmp_path / "build", prefix) / "verify"
    verdict = run(program, cwd=search, input=(search / "wrong.patch").read_text())
    assert json.loads(verdict)["outcome"] == "REJECTED"


@pytest.fixture(scope="module")
def cpp(prefix, tmp_path_factory):
    """The examples, and a program that links everything."""
    tmp_path = tmp_path_factory.mktemp("cpp")
    source = shutil.copytree(EXAMPLES / "cpp", tmp_path / "source")
    with open(source / "CMakeLists.txt", "a") as lists:
        lists.write("add_executable(whole whole.cc)\n")
        lists.write("target_link_libraries(whole patchvet::patchvet)\n")
        # Taken whole, so that the link fails if any part of a layer needs one above it.
        for layer in ["generator", "gates", "feedback", "metrics"]:
            lists.write(f"add_executable({layer} empty.cc)\n")
            whole = f"-Wl,--whole-archive patchvet::{layer} -Wl,--no-whole-archive"
            lists.write(f"target_link_libraries({layer} {whole})\n")
    (source / "empty.cc").write_text("int main() {}")
    headers = sorted(path.name for path in ROOT.glob("include/patchvet/*.h"))
    (source / "whole.cc").write_text(
        "".join(f"#include <patchvet/{name}>\n" for name in headers)
        + """int main() {
          auto verdict = patchvet::Engine::Create().value()->Check({}, "This is no edit.");
          return verdict.value().failure() != patchvet::v1::Failure::EDIT;
        }"""
    )
    return build(source, tmp_path / "build", prefix)


def test_cpp_programs_link_one_layer_or_all(cpp, search):
    run(cpp / "whole", cwd=search)
    script = f"echo 42 >note; cat note; test ! -r {search}/search.py"
    assert run(cpp / "confine", "sh", "-c", script) == "42\n"


def test_the_gates_work_alone(cpp):
    start = "--- a/tax.py\n+++ b/tax.py\n@@ -1 +1 @@\n-RATE = 20\n"
    assert run(cpp / "gate", input=start + "+RATE = 21\n") == ""
    assert "tax.py:1: syntax" in run(cpp / "gate", input=start + "+RATE = (21\n")
    assert "tax.py:1: " in run(cpp / "gate", input=start + "+RATE = eval(input())\n")
    deletion = "--- a/tax.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-RATE = 20\n"
    assert "no-deletions: files may not" in run(cpp / "gate", input=deletion)
    assert "edit-" in run(cpp / "gate", input="This is no edit.")


def test_the_generator_works_alone(cpp, server):  # noqa: F811
    server.answers = [error(503, "busy"), openai("Five syllables here")]
    url = f"http://127.0.0.1:{server.server_port}/v1"
    assert run(cpp / "generate", url, "poet", "A haiku") == "Five syllables here\n"


def test_feedback_and_metrics_work_alone(cpp):
    said = run(cpp / "route")
    assert said.endswith("tax.py:3: '(' was never closed\n\nexplain\nother-format\nstop\n")
    assert re.findall(r"= (\S+)", run(cpp / "measure")) == ["0.40", "0.67"]


def test_the_cmake_package_names_a_missing_dependency(prefix, tmp_path):
    result = configure(EXAMPLES / "cpp", tmp_path, prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_absl=ON")
    assert result.returncode != 0
    assert "needs the development files of absl" in " ".join(result.stderr.split())


PARENT = """
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/programs")
add_subdirectory("%(root)s" patchvet)
add_executable(verify "%(root)s/examples/c/verify.c")
target_link_libraries(verify patchvet::c)
foreach(name patchvet sandbox gates generator feedback metrics)
  get_target_property(type patchvet::${name} TYPE)
endforeach()
"""


def test_a_parent_project_gets_the_targets_and_keeps_its_settings(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PARENT % {"root": ROOT})
    folder = tmp_path / "build"
    run("cmake", "-GNinja", "-S", tmp_path, "-B", folder)
    # Building it all would take minutes; scripts/try-packages does. This fails on a missing input.
    assert "libpatchvet.so.1" in run("ninja", "-C", folder, "-t", "commands", "verify")
    run("ninja", "-C", folder, "-n", "verify")
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (folder / "CMakeCache.txt").read_text()
    run("cmake", "--install", folder, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_the_man_page_has_every_command_and_flag(prefix):
    need("man")
    shown = subprocess.run(
        ["man", "--warnings", "-l", prefix / "share/man/man1/patchvet.1"],
        env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    assert shown.stderr == ""
    sections = re.split(r"^   patchvet (?=[a-z])", shown.stdout, flags=re.MULTILINE)
    listed = command_line("--help").stdout.decode().partition("Subcommands:")[2]
    commands = re.findall(r"^  ([a-z]+)", listed, re.MULTILINE)
    assert "verify" in commands
    for command in commands:
        section = next(text for text in sections if text.startswith(command + " "))
        flags = set(re.findall(r"--[a-z-]+", command_line(command, "--help").stdout.decode()))
        assert flags - {"--help"} <= set(re.findall(r"--[a-z-]+", section)), command


BASH = """
source "$1/bash-completion/completions/patchvet"
read -ra COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_patchvet; printf '%s\\n' "${COMPREPLY[@]}"
"""
FISH = "source $argv[1]/fish/vendor_completions.d/patchvet.fish; complete -C $argv[2] | cut -f1"
# zsh completes only at a terminal, so this types into one, and has it show the line afterwards.
ZSH = """
zmodload zsh/zpty; zpty shell zsh -fi
zpty -w shell "fpath=(${(q)1}/zsh/site-functions \\$fpath); autoload compinit; compinit -uD"
zpty -w shell 'patchvet() { print "<" "$@[-1]" ">" }; print rea""dy'
zpty -r shell seen '*ready*'
zpty -w shell "$2"$'\\t'
zpty -r shell seen '*< * >*'
print -r -- ${${seen##*< }%% >*}
"""


@pytest.mark.parametrize("shell", ["bash", "fish", "zsh"])
def test_the_shells_complete_commands_flags_and_values(prefix, tmp_path, shell):
    need(shell)
    (tmp_path / "reply.md").touch()
    (tmp_path / "reports").mkdir()
    start = {"bash": ["-c", BASH, "-"], "fish": ["-Nc", FISH], "zsh": ["-fc", ZSH, "-"]}[shell]
    for line, word in {
        "veri": "verify",
        "verify --hidd": "--hidden-tests",
        "verify --json repl": "reply.md",
        "verify --repo rep": "reports",
        "verify --intent bu": "bug-fix",
        "cache pru": "prune",
        "cache prune --t": "--to",
    }.items():
        offered = run(shell, *start, prefix / "share", f"patchvet {line}", cwd=tmp_path, timeout=60)
        assert [each.rstrip("/=") for each in offered.split()] == [word], line
