"""What a sample's process does for the tasks that are not a function to call.

This runs in the user's interpreter, so it keeps to Python 3.7 and the standard library.
"""

from __future__ import annotations

import atexit
import builtins
import contextlib
import io
import os
import signal
import sys
import types
from typing import Any, NoReturn

_LONGEST_OUTPUT = 64 << 20


def _file_with(content: bytes) -> Any:
    import tempfile

    file = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it.
    file.write(content)
    file.seek(0)
    return file


def _become(code: types.CodeType, streams: list[Any], seconds: float) -> NoReturn:
    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream.fileno(), number)
        os.closerange(3, 1024)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        sys.stdin = sys.__stdin__ = open(0, encoding="utf-8")  # type: ignore[misc]  # noqa: SIM115
        sys.stdout = sys.__stdout__ = open(1, "w", encoding="utf-8")  # type: ignore[misc]  # noqa: SIM115
        first_output = sys.stdout
        sys.modules["__main__"] = main = types.ModuleType("__main__")
        try:
            exec(code, vars(main))
        except SystemExit as ending:
            if ending.code:
                raise
        # What the interpreter does as it ends. Deep recursion is often run in a thread.
        __import__("threading")._shutdown()
        atexit._run_exitfuncs()
        for output in (sys.stdout, first_output):
            with contextlib.suppress(ValueError, OSError):  # The program has closed it.
                output.flush()
        status = 0
    except BaseException as error:  # noqa: BLE001 - the parent tells it.
        os.write(2, f"\n{type(error).__name__}: {error}".encode(errors="replace"))
    finally:
        os._exit(status)


def run_program(code: types.CodeType, given: str, seconds: float) -> str:
    """What it prints for the input `given`, in a process of its own."""
    streams = [_file_with(content) for content in (given.encode(errors="replace"), b"", b"")]
    try:
        pid = os.fork()
        if pid == 0:
            _become(code, streams, seconds)
        status = os.waitpid(pid, 0)[1]
        for stream in streams:
            stream.seek(0)
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
            raise TimeoutError("it ran out of time")
        if status != 0:
            last = streams[2].read(_LONGEST_OUTPUT).decode(errors="replace").rpartition("\n")[2]
            raise RuntimeError(last or f"it ended with the status {status}")
        return str(streams[1].read(_LONGEST_OUTPUT).decode(errors="replace"))
    finally:
        for stream in streams:
            stream.close()


def run_cases(code: types.CodeType, tests: str) -> list[tuple[str, str]]:
    """The failure, or "NONE", and its message for each of unittest's cases in `tests`.

    Such tests replace the sample's imports with mocks, so they have to share its process.
    """
    import unittest

    def machinery() -> list[object]:
        kinds = (unittest.TestCase, unittest.TestResult, unittest.TestSuite, unittest.TestLoader)
        parts = [part for kind in kinds for part in vars(kind).values() if callable(part)]
        return [*kinds, *parts, builtins.AssertionError, builtins.isinstance]

    before = machinery()
    sys.modules["__test__"] = module = types.ModuleType("__test__")
    vars(module).update(__file__="__test__.py", os=os, sys=sys)
    exec(code, vars(module))
    samples = dict(vars(module))
    exec(compile(tests, "tests", "exec", dont_inherit=True), vars(module))
    results = []
    for name, kind in list(vars(module).items()):
        if not isinstance(kind, type) or not issubclass(kind, unittest.TestCase):
            continue
        if samples.get(name) is kind:
            continue
        suite = unittest.defaultTestLoader.loadTestsFromTestCase(kind)
        count = suite.countTestCases()
        result = unittest.TextTestRunner(io.StringIO()).run(suite)
        # A test's subtests may fail one by one.
        failed = {
            str(getattr(test, "test_case", test)): (failure, text.strip().rpartition("\n")[2])
            for failure, tests_of in (("ASSERTION", result.failures), ("EXCEPTION", result.errors))
            for test, text in tests_of
        }
        passed = min(result.testsRun, count) - len(failed) - len(result.skipped)
        results += [(failure, f"{test}: {text}") for test, (failure, text) in failed.items()]
        results += [("NONE", "")] * max(passed, 0)
        if result.skipped and "skip" not in tests.lower():
            results.append(("TAMPERING", "it skipped a test"))
    if machinery() != before:
        return [("TAMPERING", "it changed unittest")]
    return results
