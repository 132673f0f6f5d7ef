"""Grades samples of functions, in a sandbox.

A question is a line of lengths and then those fields; see `_answer`. The answer is four lines: the
failure, whether EvalPlus's original inputs pass and the share of the tests that do, the CPU time,
and what went wrong.

Usage: patchvet_checker.py [FILTER]
With a seccomp filter, in hex, each sample runs under it, and questions and answers are frames that
follow one another. Without, standard input is the only question.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import io
import os
import reprlib
import signal
import sys
from types import CodeType
from typing import Any, Callable

import patchvet_plus
import patchvet_programs
from patchvet_nursery import Child, Nursery
from patchvet_remote import Ended, Inside, NotData, Sample

_TEST_NAME = "tests"
_TALLY_NAME = "_patchvet_tally"
_FRAME_HEADER = 4
_PRELOADED = ("bisect", "copy", "functools", "heapq", "itertools", "math", "re", "string")


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


class _Tally:
    """Counts checks. Unless it is to `go_on`, the first that fails ends them."""

    def __init__(self, *, go_on: bool) -> None:
        self.go_on = go_on
        self.passed = self.planned = 0
        self.errors: list[BaseException] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if error is None:
            self.passed += 1
        elif isinstance(error, Exception):
            self.errors.append(error)
        return self.go_on and isinstance(error, Exception) and not isinstance(error, TimeoutError)

    def run(self, checks: list[Callable[[], None]]) -> None:
        self.planned = len(checks)
        for check in checks:
            with self:
                check()


def _counted(test: str) -> tuple[ast.Module, int]:
    """With each statement that asserts, at the top or in `check`, under the tally."""
    tree = ast.parse(test, _TEST_NAME)
    inner = [n.body for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "check"]
    count = 0
    for body in (tree.body, *inner):
        for place, node in enumerate(body):
            defines = isinstance(node, (ast.FunctionDef, ast.ClassDef))
            if not defines and any(isinstance(part, ast.Assert) for part in ast.walk(node)):
                item = ast.withitem(ast.Name(_TALLY_NAME, ast.Load()), None)
                body[place] = ast.copy_location(ast.With([item], [node]), node)
                count += 1
    return ast.fix_missing_locations(tree), count


@functools.lru_cache(maxsize=1024)
def _prepare(
    entry_point: str, test: str, trusted: str
) -> tuple[CodeType, int, dict[str, Any], list[str]]:
    """The tests, what they take from the reference solution, and what they may from the sample."""
    tree, count = _counted(test)
    code = compile(tree, _TEST_NAME, "exec", dont_inherit=True)
    originals: dict[str, Any] = {}
    with contextlib.suppress(Exception):  # A prompt need not be a program by itself.
        exec(compile(trusted, "reference", "exec", dont_inherit=True), originals)
    used = _names_in(code) - vars(builtins).keys() - {entry_point, _TALLY_NAME}
    helpers = {
        n: originals[n] for n in used & originals.keys() if not isinstance(originals[n], type)
    }
    return code, count, helpers, [entry_point, *used - helpers.keys()]


def _run_tests(sample: Sample, tally: _Tally, source: str, task: tuple[str, str, str]) -> None:
    """As if the tests followed the sample in one file; but it cannot replace what they rely on."""
    code, tally.planned, helpers, wanted = _prepare(*task)
    defined = sample.ask("load", source, wanted)
    try:
        own = {name: defined[name] for name in wanted if name in defined}
        exec(code, {**helpers, **own, _TALLY_NAME: tally})
    except NotData:
        sample.ask("load", f"{source}\n{task[1]}", [])


def _run_cases(sample: Sample, tally: _Tally, source: str, test: str) -> None:
    import importlib.util

    # Here, where no sample can have a hand in it.
    for node in ast.walk(ast.parse(test, _TEST_NAME)):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module and node.col_offset == 0:
            names = [node.module]
        for name in names if getattr(node, "col_offset", 1) == 0 else ():
            if importlib.util.find_spec(name.partition(".")[0]) is None:
                raise ModuleNotFoundError(f"No module named {name!r}")
    results = sample.ask("cases", source, test)
    tally.planned = len(results)
    tally.passed = sum(failure == "NONE" for failure, _ in results)
    if not results:
        raise patchvet_plus.BadTask("the task has no tests")
    for failure, what in sorted(results, key=lambda result: result[0] != "TAMPERING"):
        if failure != "NONE":
            sample.ended = Ended(failure, what)
            return


def _explain(error: BaseException, sample: Sample, test: str) -> tuple[str, str]:
    line, trace = 0, error.__traceback__
    while trace is not None:
        if trace.tb_frame.f_code.co_filename == _TEST_NAME:
            line = trace.tb_lineno or 0
        trace = trace.tb_next
    where = "".join(test.split("\n")[line - 1 : line]).strip()[:300] if line else ""
    if sample.ended is not None:
        failure, what = sample.ended.args
        return failure, f"{what}, in: {where}" if where else what
    failure = "ASSERTION" if isinstance(error, AssertionError) else "EXCEPTION"
    if hasattr(error, "patchvet_text"):
        if isinstance(error, SyntaxError) and not line:
            failure = "SYNTAX"
        elif isinstance(error, TimeoutError):
            failure = "TIMEOUT"
        elif isinstance(error, MemoryError):
            failure = "RESOURCE_LIMIT"
        return failure, error.patchvet_text
    if isinstance(error, SyntaxError) and error.filename == _TEST_NAME:
        return "ENVIRONMENT", f"the task's tests do not compile: {error}"
    if isinstance(error, ModuleNotFoundError):
        return "ENVIRONMENT", f"the task's tests need a package that is missing: {error}"
    if isinstance(error, patchvet_plus.BadTask):
        return "ENVIRONMENT", str(error)
    what = where if failure == "ASSERTION" and where else f"{type(error).__name__}: {error}"
    try:
        return failure, what + "".join(f"; it gave {reprlib.repr(v)}" for v in sample.last_result)
    except (Exception, Ended):  # noqa: BLE001 - such as an integer too long to print.
        return failure, what


def _answer(question: bytes, child: Child) -> bytes:
    stream = io.BytesIO(question)
    fields = [stream.read(int(length)).decode() for length in stream.readline().split()]
    kind, extent, limit, own_limit, source, entry_point, test, trusted = fields
    # The tests may never finish with what the sample gives them.
    signal.setitimer(signal.ITIMER_PROF, float(own_limit))
    sample = Sample(child)
    sample.limit = float(limit)
    passed_lists: list[str] = []
    tally = _Tally(go_on=extent == "all")
    try:
        if kind == "plus":
            patchvet_plus.run(sample, source, test, passed_lists)
        elif kind == "cases":
            _run_cases(sample, tally, source, test)
        elif kind == "outputs":
            tally.run(patchvet_programs.checks_of(sample, source, test))
        else:
            _run_tests(sample, tally, source, (entry_point, test, trusted))
        if tally.errors:
            raise tally.errors[0]
        if sample.ended is not None:  # The tests may have caught it.
            raise sample.ended
        failure, detail = "NONE", ""
    except BaseException as error:  # noqa: BLE001 - anything but a normal end is a failure.
        failure, detail = _explain(error, sample, test)
    child.close()
    share = tally.passed / tally.planned if tally.passed < tally.planned else 0
    if failure == "NONE":
        share = 1
    text = f"{failure}\n{int(bool(passed_lists))} {share}\n{child.cpu_seconds}\n{detail[:2000]}"
    return text.encode(errors="replace")


def main() -> None:
    """Answers until the host leaves."""
    # Or a sample could leave a module where the tests would import it.
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.isabs(path) and path != here]
    sys.dont_write_bytecode = True
    confinement = bytes.fromhex(sys.argv.pop()) if len(sys.argv) > 1 else b""
    for name in _PRELOADED if confinement else ():
        __import__(name)
    nursery = Nursery(lambda reading, writing: Inside(reading, writing, confinement).serve())
    with open(os.dup(0), "rb") as questions, open(os.dup(1), "wb") as answers:
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        if not confinement:
            answers.write(_answer(questions.read(), nursery.next_child()))
        while True:
            length = int.from_bytes(questions.read(_FRAME_HEADER), "little")
            if length == 0:
                break
            answer = _answer(questions.read(length), nursery.next_child())
            answers.write(len(answer).to_bytes(_FRAME_HEADER, "little") + answer)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
