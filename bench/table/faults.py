"""Rejecting verdicts with `fail_fast`, on seeded one-line faults in more-itertools."""

from __future__ import annotations

import ast
import random
import re
import subprocess
import sys
from typing import TYPE_CHECKING

import repositories
from timing import Row, Side, measure, require
from verdicts import WORKTREE, in_worktree

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    import patchvet

FAULTS = 30
SEED = 1
MOST_SECONDS = 60
TIMED_OUT = 124
SOURCES = ("more_itertools/more.py", "more_itertools/recipes.py")
SWAPS = {
    " == ": " != ",
    " < ": " >= ",
    " > ": " <= ",
    " + ": " - ",
    " and ": " or ",
    "if not ": "if ",
}


def _lines_of_code(text: str) -> list[int]:
    """From 0: the first lines of the statements within functions, without docstrings."""
    lines = set()
    for function in ast.walk(ast.parse(text)):
        if isinstance(function, ast.FunctionDef):
            lines |= {
                node.lineno - 1
                for node in ast.walk(function)
                if isinstance(node, (ast.If, ast.Return, ast.Assign, ast.While))
            }
    return sorted(lines)


def seeded_faults(repository: repositories.Repository) -> Iterator[str]:
    """Patches that each swap one operator, in a seeded order."""
    places = []
    for name in SOURCES:
        text = (repository.path / name).read_text()
        lines = text.splitlines(keepends=True)
        for number in _lines_of_code(text):
            if found := re.search("|".join(map(re.escape, SWAPS)), lines[number].partition("#")[0]):
                places.append((name, lines, number, found[0]))
    random.Random(SEED).shuffle(places)
    for name, lines, number, old in places:
        changed = lines[number].replace(old, SWAPS[old], 1)
        yield repository.diff_to(name, "".join([*lines[:number], changed, *lines[number + 1 :]]))


def rejecting(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    project = repositories.more_itertools(folder / "more-itertools")
    # A copy sorts out the faults that the suite misses or that hang it, so that the project that
    # is timed has seen none of them.
    trial = repositories.more_itertools(folder / "trial")
    patches = []
    for patch in seeded_faults(project):
        verdict = engine.verify(
            trial.path, patch, fail_fast=True, timeout=MOST_SECONDS, memory="1GiB"
        )
        if verdict.failure in ("ASSERTION", "EXCEPTION"):
            patches.append(patch)
        if len(patches) == FAULTS + 1:
            break

    def work(number: int) -> None:
        verdict = engine.verify(project.path, patches[number], fail_fast=True)
        require(verdict.outcome == "REJECTED" and bool(verdict.tests.broken), verdict.feedback)

    def fails(worktree: Path) -> None:
        # A fault may hang the peer, or fill its memory, in a test that Patchvet never comes to.
        limits = ("timeout", str(MOST_SECONDS), "prlimit", f"--as={4 << 30}")
        command = (*limits, sys.executable, "-m", "pytest", "-x")
        done = subprocess.run(command, cwd=worktree, capture_output=True, check=False)
        require(done.returncode in (1, TIMED_OUT), done.stdout)

    sides = {"ours": Side(work), "peer": in_worktree(project, patches, fails)}
    times = measure(sides, FAULTS, warm_up=1)
    work_name = f"Rejecting verdict, more-itertools, {FAULTS} faults"
    yield Row(work_name, times["ours"], WORKTREE + " `-x`", times["peer"], faster=10)
