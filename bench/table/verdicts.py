"""Verdicts on pytest projects, against running their tests with no sandbox."""

from __future__ import annotations

import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import repositories
from timing import Row, Side, measure, require, run

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path

    from repositories import Repository

    import patchvet

WORKTREE = "worktree, `git apply`, pytest"


def in_worktree(
    repository: Repository, patches: list[str], check: Callable[[Path], object]
) -> Side:
    """Removing the worktree is not timed."""
    worktree = repository.path.with_name("worktree")

    def work(number: int) -> None:
        repository.git("worktree", "add", "-q", "--detach", worktree)
        run("git", "apply", cwd=worktree, given=patches[number])
        check(worktree)

    return Side(work, after=lambda _: repository.git("worktree", "remove", "--force", worktree))


def _passes(count: int, code: int = 0) -> Callable[[Path], None]:
    def check(folder: Path) -> None:
        printed = run(sys.executable, "-m", "pytest", cwd=folder, code=code)
        require(f" {count} passed" in printed, printed)

    return check


def _in_place(repository: Repository, patches: list[str], check: Callable[[Path], None]) -> Side:
    """Only pytest is timed, and it finds the bytecode of the round before."""
    return Side(
        lambda _: check(repository.path),
        before=lambda number: repository.git("apply", given=patches[number]),
        after=lambda _: repository.git("checkout", "-q", "."),
    )


def accepting(
    engine: patchvet.Engine, repository: Repository, patches: list[str], count: int
) -> Side:
    def work(number: int) -> None:
        verdict = engine.verify(repository.path, patches[number])
        require(verdict.outcome == "ACCEPTED" and verdict.tests.passed == count, verdict.feedback)

    return Side(work)


def _both_peers(
    work: str, ours: Side, repository: Repository, patches: list[str], check: Callable[[Path], None]
) -> Iterator[Row]:
    sides = {
        "ours": ours,
        WORKTREE: in_worktree(repository, patches, check),
        "pytest in place": _in_place(repository, patches, check),
    }
    times = measure(sides, len(patches) - 3)
    yield Row(work, times["ours"], WORKTREE, times[WORKTREE], faster=3)
    yield Row(work, times["ours"], "pytest in place", times["pytest in place"])


def twenty_tests(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    shop = repositories.shop(folder / "shop")
    patches = [repositories.shop_fix(shop, number) for number in range(33)]
    ours = accepting(engine, shop, patches, 20)
    yield from _both_peers("Accepting verdict, 20 pytest tests", ours, shop, patches, _passes(20))


def toolz(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    project = repositories.toolz(folder / "toolz")
    patches = [
        project.diff(
            "toolz/itertoolz.py", "return next(iter(seq))", f"return next(iter(seq))  # {number}"
        )
        for number in range(24)
    ]
    # Some of its tests fail on later versions of Python.
    tests = engine.verify(project.path, patches.pop()).tests
    ours = accepting(engine, project, patches, tests.passed)
    check = _passes(tests.passed, code=int(tests.failed > 0))
    yield from _both_peers(
        f"Accepting verdict, toolz, {tests.passed} tests", ours, project, patches, check
    )


def per_hour(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    """Batches of 40 verdicts through `verify_many`, and as many worktrees on as many threads."""
    batch, rounds = 40, 4
    shop = repositories.shop(folder / "shop")
    patches = [repositories.shop_fix(shop, number) for number in range(batch * (rounds + 1))]

    def ours(number: int) -> None:
        verdicts = engine.verify_many(shop.path, patches[number * batch :][:batch])
        require(all(verdict.tests.passed == 20 for verdict in verdicts), "a test did not pass")

    def in_a_clone(number: int) -> None:
        # Git cannot add several worktrees at once.
        clone = folder / f"clone{number}"
        run("git", "clone", "-q", "--shared", shop.path, clone)
        run("git", "apply", cwd=clone, given=patches[number])
        _passes(20)(clone)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        peer = Side(lambda n: list(pool.map(in_a_clone, range(n * batch, (n + 1) * batch))))
        times = measure({"ours": Side(ours), "peer": peer}, rounds, warm_up=1)
    each = {side: [time / batch for time in times[side]] for side in times}
    hourly = round(3_600_000 / statistics.median(each["ours"]), -2)
    work = f"Verdicts of 20 tests on all cores, each; {hourly:,.0f} an hour"
    yield Row(work, each["ours"], "shared clone, `git apply`, pytest", each["peer"])


def check(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    """The static gates alone, on a file that the patch changes in one line."""
    text = "".join(f"def rule{n}(count):\n    return count * {n}\n\n\n" for n in range(250))
    shop = repositories.shop(folder / "shop", more={"shop/long.py": text})
    patches = [shop.diff("shop/long.py", "* 7\n", f"* 7 + {number}\n") for number in range(43)]

    def work(number: int) -> None:
        verdict = engine.check(shop.path, patches[number])
        require(verdict.outcome == "ACCEPTED", verdict.feedback)

    peer = Side(lambda _: run(sys.executable, "-m", "py_compile", shop.path / "shop/long.py"))
    times = measure({"ours": Side(work), "peer": peer}, 40, pause=0.02)
    yield Row("`check`, 1,000 lines", times["ours"], "`python -m py_compile`", times["peer"])


def command_line(_engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    shop = repositories.shop(folder / "shop")
    patches = [repositories.shop_fix(shop, number) for number in range(33)]
    program = repositories.ROOT / "build/bin/patchvet"

    def work(number: int) -> None:
        printed = run(program, "verify", "--json", "-", cwd=shop.path, given=patches[number])
        require(json.loads(printed)["tests"]["passed"] == 20, printed)

    times = measure({"ours": Side(work), "peer": in_worktree(shop, patches, _passes(20))}, 30)
    yield Row("One-shot command line, 20 tests", times["ours"], WORKTREE, times["peer"], faster=1)
