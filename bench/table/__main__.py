"""Prints the table of docs/benchmarks.md. Usage: bench/run [BENCHMARK...]"""

from __future__ import annotations

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import compiled
import faults
import repositories
import sandboxes
import scaling
import verdicts
from timing import Row

import patchvet

BENCHMARKS = {
    "true": sandboxes.one_at_a_time,
    "sustained": sandboxes.sustained,
    "twenty": verdicts.twenty_tests,
    "toolz": verdicts.toolz,
    "faults": faults.rejecting,
    "go": compiled.go,
    "cargo": compiled.cargo,
    "cmake": compiled.cmake,
    "cli": verdicts.command_line,
    "large": scaling.large_repository,
    "tenfold": scaling.ten_times,
    "hourly": verdicts.per_hour,
    "check": verdicts.check,
}


def print_benchmark(name: str) -> None:
    with tempfile.TemporaryDirectory(prefix="patchvet-bench-") as folder:
        os.environ["PATCHVET_HOME"] = f"{folder}/home"
        try:
            with patchvet.Engine() as engine:
                for row in BENCHMARKS[name](engine, Path(folder)):
                    print(row, flush=True)
        except repositories.MissingError as error:
            print(f"| {name} | skipped: {error} | | | | | |", flush=True)


def main() -> int:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        print(
            f"There is no benchmark {min(unknown)}. There are: {' '.join(BENCHMARKS)}",
            file=sys.stderr,
        )
        return 2
    # So that Patchvet detects the interpreter that the peers run, and no version manager's shim.
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    # The peers may keep bytecode, as they do by default.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(Row.HEADING, flush=True)
    for name in names:
        # A process each, so that no benchmark's peak of memory holds what an earlier one left.
        process = multiprocessing.get_context("fork").Process(target=print_benchmark, args=(name,))
        process.start()
        process.join()
        if process.exitcode != 0:
            return 1
    return 0


sys.exit(main())
