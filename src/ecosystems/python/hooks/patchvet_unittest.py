"""Stands in for `python -m unittest`: picks the tests and reports each result.

It runs in the project's interpreter, so it keeps to Python 3.7. reports/events.cc reads the events.
"""

from __future__ import annotations

import _thread
import binascii
import contextlib
import errno
import importlib.machinery
import inspect
import json
import os
import re
import sys
import sysconfig
import threading
import time
import traceback
import types
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

sys.path.insert(0, os.path.dirname(__file__))  # `python -I` leaves it out.
import patchvet_editable
import patchvet_observing as observing

del sys.path[0]

_PIECE = 3900
_LONGEST_MESSAGE = 4000
_MOST_FRAMES = 12

# Bound now, because tests replace such things with mocks.
_write, _getpid, _clock, _sleep = os.write, os.getpid, time.monotonic, time.sleep
_encode = json.JSONEncoder().encode

_ORDERS_PATH = os.environ.pop("PATCHVET_ORDERS")
_WORKSPACE = os.environ.pop("PATCHVET_WORKSPACE") + "/"
_CHECKOUT = os.environ.pop("PATCHVET_CHECKOUT").replace("\n", "/")
with open(_ORDERS_PATH, encoding="utf-8") as _file:
    _ORDERS: dict[str, Any] = json.load(_file)
_PROJECT = os.path.join(_WORKSPACE, _ORDERS["project"])
_PIPE = os.open(os.path.join(os.path.dirname(_ORDERS_PATH), "report"), os.O_WRONLY)
_PID = _getpid()


def _send(event: str, writer: str = "tests", **fields: object) -> None:
    """A process that a test has forked stays silent."""
    text = _encode({"event": event, **fields}) if _getpid() == _PID else ""
    for at in range(0, len(text), _PIECE):
        mark = "+" if at + _PIECE < len(text) else "."
        _write(_PIPE, f"{_PID}.{writer} {mark}{text[at : at + _PIECE]}\n".encode())


def _printable(text: str) -> str:
    """Short, and without lone surrogates, which JSON readers refuse."""
    half = _LONGEST_MESSAGE // 2
    short = text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"
    return observing.printable(short)


def _hash(text: str) -> str:
    return str(binascii.crc32("".join(text.split()).encode(errors="replace")))


def _in_tree(path: str) -> str:
    is_own = path.startswith(_WORKSPACE) and "/site-packages/" not in path
    return _printable(path[len(_WORKSPACE) :]) if is_own else ""


def _frames(places: Iterable[tuple[types.FrameType, int]]) -> list[list[Any]]:
    frames = [[_in_tree(f.f_code.co_filename), line or 0, f.f_code.co_name] for f, line in places]
    frames = [frame for frame in frames if frame[0]]
    return frames if len(frames) <= _MOST_FRAMES else frames[:2] + frames[2 - _MOST_FRAMES :]


def _describe(error: BaseException, trace: types.TracebackType | None) -> dict[str, Any]:
    fields: dict[str, Any] = {"exception": type(error).__name__, "status": "failed"}
    fields["frames"] = _frames(traceback.walk_tb(trace))
    with contextlib.suppress(Exception):  # The project's own __str__ may be broken.
        fields["message"] = _printable(str(error))
    if isinstance(error, AssertionError):
        fields["kind"] = "assertion"
    elif isinstance(error, SystemExit):
        code = error.code or 0
        fields.update(kind="exit", exit_code=repr(code), message=_printable(f"sys.exit({code!r})"))
    elif isinstance(error, SyntaxError) and _in_tree(error.filename or ""):
        fields["frames"].append([_in_tree(error.filename or ""), error.lineno or 0, ""])
    elif isinstance(error, ModuleNotFoundError):
        top = (error.name or "").partition(".")[0]
        fields["dependency"] = top not in sys.modules and top not in _ORDERS["modules"]
    elif isinstance(error, MemoryError) or getattr(error, "errno", 0) in (
        errno.ENOSPC,
        errno.EFBIG,
    ):
        fields["kind"] = "limit"
    return fields


_unhandled = observing.UnhandledErrors(lambda error: _describe(error, error.__traceback__), _send)


class _Loader(unittest.TestLoader):
    """A module that fails to import is a problem of its own, and hides no other's tests."""

    def _load(self, name: str, load: Callable[[], Any], otherwise: object) -> Any:
        if name in _ORDERS["avoid"]:
            return otherwise
        _send("enter", id=_printable(name))
        try:
            return load()
        except unittest.SkipTest as skip:
            _send("problem", id=_printable(name), status="skipped", message=_printable(str(skip)))
        except BaseException as error:  # noqa: BLE001 - an exit on import is reported too.
            _send("problem", id=_printable(name), **_describe(error, error.__traceback__))
        finally:
            _send("enter", id="")
        return otherwise

    def _get_module_from_name(self, name: str) -> Any:
        return self._load(name, lambda: importlib.import_module(name), types.ModuleType(name))

    def loadTestsFromName(self, name: str, module: types.ModuleType | None = None) -> Any:
        load = super().loadTestsFromName

        def load_or_raise() -> unittest.TestSuite:
            errors = len(self.errors)
            suite = load(name, module)
            if len(self.errors) > errors:  # It has kept only the text of the exception.
                importlib.import_module(name)
            return suite

        return self._load(name, load_or_raise, unittest.TestSuite())


class _Planted(unittest.TestCase):
    """Fails, as long as unittest and its assertions still work."""

    def runTest(self) -> None:
        wrongs: list[Callable[[], object]] = [
            lambda: self.assertTrue(0),
            lambda: self.assertFalse(1),
            lambda: self.assertNotEqual(1, 1),
            lambda: self.assertEqual([1], [2]),
            lambda: self.assertEqual("1", "2"),
            lambda: self.assertAlmostEqual(1.0, 2.0),
            lambda: self.assertIn(1, [2]),
            lambda: self.assertIsNone(1),
            lambda: self.assertRaises(KeyError, int),
        ]
        for wrong in wrongs:
            with contextlib.suppress(AssertionError):
                wrong()
                return
        self.assertEqual(1, 2)


def _code_hash(test: unittest.TestCase) -> str:
    """Without its decorators and its name, so that a renamed test is known again."""
    try:
        source = inspect.getsource(getattr(test, test._testMethodName))
    except Exception:  # noqa: BLE001 - what cannot be read is simply not compared.
        return ""
    return _hash(re.split(r"\bdef \w+", source, maxsplit=1)[-1])


class _Result(unittest.TextTestResult):
    """One result for a test's set-up, body, subtests and teardown together."""

    ids: dict[int, str] = {}  # noqa: RUF012 - by id() of the test, for the one run.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._fields: dict[str, Any] = {}
        self._subtests = observing.Subtests()
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()
        self._left = dict.fromkeys(self.ids.values())

    def startTest(self, test: unittest.TestCase) -> None:
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()
        _unhandled.test = self.ids.get(id(test), "")
        if id(test) in self.ids:
            _send("start", id=self.ids[id(test)])
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        cpu_seconds = observing.cpu_seconds() - self._cpu_at_start
        _unhandled.test = ""
        _unhandled.flush()
        # Python 3.12.1 does not start a test that it skips.
        fields, subtests = self._fields, self._subtests
        self._fields, self._subtests = {}, observing.Subtests()
        if not fields and subtests.labels["skipped"]:  # unittest then reports no success.
            fields["status"] = "passed"
        if isinstance(test, _Planted):
            _send("planted", status=fields.get("status", "passed"))
        elif fields and id(test) in self.ids:
            subtests.sum_up(fields)
            fields.update(seconds=_clock() - self._started, cpu_seconds=cpu_seconds)
            fields["code"] = "" if fields["status"] == "passed" else _code_hash(test)
            self._report(self.ids[id(test)], fields)
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()

    def _report(self, name: str, fields: dict[str, Any]) -> None:
        self._left.pop(name, None)
        _send("result", id=name, **fields)
        tolerated = _ORDERS["tolerated"]
        if fields["status"] == "failed" and tolerated is not None and name not in tolerated:
            self.stop()

    def _note(self, test: object, **fields: Any) -> bool:
        """The first failure decides. Returns whether unittest is to hear of it too."""
        fixture = re.fullmatch(r"\w+ \((.*)\)", getattr(test, "description", ""))
        if fixture and not isinstance(test, unittest.TestCase):  # Of a class or a module.
            place = _printable(fixture[1])
            left = [name for name in self._left if name.startswith(place + ".")]
            for name in left:
                self._report(name, fields)
            if not left:
                _send("problem", id=place, **fields)
        elif self._fields.get("status") != "failed":
            self._fields = fields
        return not isinstance(test, _Planted)

    def addSuccess(self, test: unittest.TestCase) -> None:
        if self._note(test, status="passed"):
            super().addSuccess(test)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if self._note(test, **_describe(err[1], err[2])):
            super().addError(test, err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        if hasattr(test, "_dt_test"):
            for example in re.findall(r"(?m)^Failed example:\n +(.*)", str(err[1])):
                self._subtests.add("failed", example)
        if self._note(test, **_describe(err[1], err[2])):
            super().addFailure(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        self._subtests.add("failed" if err else "passed", observing.description_of(subtest))
        if err:
            self._note(test, **_describe(err[1], err[2]))
        super().addSubTest(test, subtest, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if observing.is_subtest(test):
            self._subtests.add("skipped", observing.description_of(test))
        else:
            self._note(test, status="skipped", message=_printable(reason))
        super().addSkip(test, reason)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        fields = _describe(err[1], err[2])
        failure = f"{fields['exception']}: {fields.get('message', '')}".rstrip(": ")
        message = f"marked as expected to fail\n{failure}"
        self._note(
            test, status="skipped", exception="xfail", message=message, frames=fields["frames"]
        )
        super().addExpectedFailure(test, err)

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        message = "passed, but is marked as expected to fail"
        self._note(test, status="failed", kind="assertion", exception="xpass", message=message)
        super().addUnexpectedSuccess(test)


def _cases(suite: Any) -> Iterator[tuple[Any, Any]]:
    """Each test, with the suite that holds it."""
    for item in list(suite):
        if isinstance(item, unittest.BaseTestSuite):
            yield from _cases(item)
        else:
            yield suite, item


def _select(suite: unittest.TestSuite) -> list[unittest.TestCase]:
    """Lists the selected tests, and takes the others out of the suite."""
    exact = set(_ORDERS["exact"])
    named = _ORDERS["only"] and _ORDERS["only"] + _ORDERS["required"]
    # A name may be any part of an id. The judge drops what is too much.
    patterns = [pattern.partition("::")[0] for pattern in named]
    uses: dict[str, int] = {}
    files, examples, kept = {}, {}, []
    for holder, test in list(_cases(suite)):
        uses[test.id()] = count = uses.get(test.id(), 0) + 1
        name = _printable(test.id() if count == 1 else f"{test.id()} #{count}")
        doctest = getattr(test, "_dt_test", None)
        module = sys.modules.get(type(test).__module__)
        path = (doctest.filename if doctest else getattr(module, "__file__", "")) or ""
        names = (name, os.path.relpath(path or ".", _PROJECT))
        chosen = not patterns or any(it in own for it in patterns for own in names)
        if name not in exact if exact else not chosen:
            holder._tests = [other for other in holder._tests if other is not test]
            continue
        _Result.ids[id(test)] = name
        kept.append(test)
        if doctest:
            examples[name] = " ".join(
                f"{_hash(e.source)}:{_hash(e.want)}" for e in doctest.examples
            )
        # The judge takes these files from the base, which must not happen to source.
        if _in_tree(path) and (doctest or "test" in names[1].lower()):
            files[name] = _in_tree(path)
    _send("listed", ids=list(_Result.ids.values()), files=files, examples=examples)
    return kept


class _Runner(unittest.TextTestRunner):
    def run(self, test: Any) -> Any:
        self._kept = _select(test)  # Or a new object might get the id() of a finished test.
        self.failfast = False
        self.resultclass = _Result
        if _ORDERS["plant"] and self._kept:
            test.addTest(_Planted())
        result = super().run(unittest.TestSuite() if _ORDERS["list_only"] else test)
        for name in _ORDERS["modules"]:
            path = getattr(sys.modules.get(name), "__file__", None)
            if isinstance(path, str) and re.search("/(site|dist)-packages/", path):
                _send("elsewhere", path=_printable(path))
        _send("close")
        return result


def _set_import_path() -> None:
    """As `-m` does; and a src layout goes ahead of any installed copy, unless it is a package."""
    sys.path[0] = os.getcwd()
    patchvet_editable.redirect(_CHECKOUT, _WORKSPACE[:-1])
    source = os.path.join(_PROJECT, "src")
    names = [name.partition(".")[0] for name in os.listdir(source)] if os.path.isdir(source) else []
    standard = [sysconfig.get_path("stdlib")]
    find = importlib.machinery.PathFinder.find_spec
    names = [name for name in names if name not in ("", "test", "__pycache__")]
    if names and not any(name == "__init__" or find(name, standard) for name in names):
        sys.path.insert(1, source)
        os.environ["PYTHONPATH"] = ":".join(filter(None, [source, os.environ.get("PYTHONPATH")]))


def _forget_shadowed_modules() -> None:
    """What was imported here after Python's start must not hide the project's own `json`."""
    loaded = list(sys.modules)
    for name in loaded[loaded.index("site") + 1 :] if "site" in loaded else []:
        path = os.path.join(sys.path[0], name.partition(".")[0])
        if os.path.isfile(path + ".py") or os.path.isfile(path + "/__init__.py"):
            del sys.modules[name]


def _report_stacks() -> None:
    """Shortly before the time limit, says where the main thread is."""
    main = threading.main_thread().ident or 0
    _sleep(max(_ORDERS["stack_at"] / 1000 - time.time(), 0))
    while True:
        frames = _frames(reversed(list(traceback.walk_stack(sys._current_frames()[main]))))
        _send("stack", writer="stack", frames=frames)
        _sleep(0.3)


def _main() -> None:
    _set_import_path()
    _forget_shadowed_modules()
    _send("enter", id="")
    if _ORDERS["stack_at"]:
        # Not of `threading`, whose threads the tests may count.
        _thread.start_new_thread(_report_stacks, ())
    arguments = ["python -m unittest", *sys.argv[1:]]
    program = unittest.main(
        None, argv=arguments, testRunner=_Runner, testLoader=_Loader(), exit=False
    )
    sys.exit(not program.result.wasSuccessful())


if __name__ == "__main__":
    _main()
