"""Stands in for `python -m unittest`: picks the tests and reports each result.

Django's runner is given the same loader and runner. It runs in the project's interpreter, so it
keeps to Python 3.7.
"""

from __future__ import annotations

import contextlib
import importlib.machinery
import os
import re
import sys
import sysconfig
import time
import types
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

sys.path.insert(0, os.path.dirname(__file__))  # `python -I` leaves it out.
import patchvet_observing as observing
import patchvet_session as session
from patchvet_observing import printable

_run = session.Session()
_run.redirect_imports()
del sys.path[0]

_ORDERS = _run.orders
# Bound now, because tests replace such things with mocks.
_clock = time.monotonic


def _describe(error: BaseException) -> dict[str, Any]:
    fields = _run.describe(error)
    if isinstance(error, SystemExit):
        code = error.code or 0
        fields.update(
            kind="exit", exit_code=repr(code), message=session.shorten(f"sys.exit({code!r})")
        )
    return fields


def is_in_a_test() -> bool:
    """Whatever a test starts is its own affair."""
    return bool(_run.unhandled.test)


def report_fatal(error: BaseException) -> None:
    """An error outside any test that ends the run."""
    if not is_in_a_test():
        _run.send("problem", id="", **_describe(error))
        _run.end()


class Loader(unittest.TestLoader):
    """A module that fails to import is a problem of its own, and hides no other's tests."""

    def _load(self, name: str, load: Callable[[], Any], otherwise: object) -> Any:
        if name in _ORDERS["avoid"]:
            return otherwise
        _run.enter(name)
        try:
            return load()
        except unittest.SkipTest as skip:
            _run.send(
                "problem", id=printable(name), status="skipped", message=session.shorten(str(skip))
            )
        except BaseException as error:  # noqa: BLE001 - an exit on import is reported too.
            _run.send("problem", id=printable(name), **_describe(error))
        finally:
            _run.enter()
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


class _Canary(unittest.TestCase):
    """Fails, as long as unittest and its assertions still work."""

    def runTest(self) -> None:
        for name, *arguments in session.FALSE_FOR_UNITTEST:
            with contextlib.suppress(AssertionError):
                getattr(self, name)(*arguments)
                return
        self.assertEqual(1, 2)


class _Result(unittest.TextTestResult):
    """One result for a test's set-up, body, subtests and teardown together."""

    ids: dict[int, str] = {}  # noqa: RUF012 - by id() of the test.

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._fields: dict[str, Any] = {}
        self._further: list[dict[str, Any]] = []  # Failures after the first, as in a teardown.
        self._subtests = observing.Subtests()
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()
        self._left = dict.fromkeys(self.ids.values())

    def startTest(self, test: unittest.TestCase) -> None:
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()
        _run.unhandled.test = self.ids.get(id(test), "")
        if id(test) in self.ids:
            _run.start(self.ids[id(test)])
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        cpu_seconds = observing.cpu_seconds() - self._cpu_at_start
        _run.unhandled.test = ""
        _run.unhandled.flush()
        # Python 3.12.1 does not start a test that it skips.
        fields, further, subtests = self._fields, self._further, self._subtests
        self._fields, self._further, self._subtests = {}, [], observing.Subtests()
        if not fields and subtests.labels["skipped"]:  # unittest then reports no success.
            fields["status"] = "passed"
        if isinstance(test, _Canary):
            _run.send("canary", status="failed" if fields.get("status") == "failed" else "passed")
        elif fields and id(test) in self.ids:
            subtests.sum_up(fields)
            fields.update(seconds=_clock() - self._started, cpu_seconds=cpu_seconds)
            if fields["status"] != "passed":
                method = getattr(test, "_testMethodName", "")
                fields["code"] = session.code_hash(getattr(test, method, None))
            for result in (fields, *further):
                self._report(self.ids[id(test)], result)
        self._started, self._cpu_at_start = _clock(), observing.cpu_seconds()

    def _report(self, name: str, fields: dict[str, Any]) -> None:
        self._left.pop(name, None)
        _run.report(name, fields)
        if _run.should_stop:
            self.stop()

    def _note(self, test: object, **fields: Any) -> bool:
        """The first failure decides. Returns whether unittest is to hear of it too."""
        fixture = re.fullmatch(r"\w+ \((.*)\)", getattr(test, "description", ""))
        if fixture and not isinstance(test, unittest.TestCase):  # Of a class or a module.
            place = printable(fixture[1])
            left = [name for name in self._left if name.startswith(place + ".")]
            for name in left:
                self._report(name, fields)
            if not left:
                _run.send("problem", id=place, **fields)
        elif self._fields.get("status") != "failed":
            self._fields = fields
        elif fields["status"] == "failed":
            self._further.append(fields)
        return not isinstance(test, _Canary)

    def addSuccess(self, test: unittest.TestCase) -> None:
        if self._note(test, status="passed"):
            super().addSuccess(test)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        if self._note(test, **_describe(err[1])):
            super().addError(test, err)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        if hasattr(test, "_dt_test"):
            for example in re.findall(r"(?m)^Failed example:\n +(.*)", str(err[1])):
                self._subtests.add("failed", example)
        if self._note(test, **_describe(err[1])):
            super().addFailure(test, err)

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        self._subtests.add("failed" if err else "passed", observing.description_of(subtest))
        if err and self._fields.get("status") != "failed":
            self._note(test, **_describe(err[1]))
        super().addSubTest(test, subtest, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if observing.is_subtest(test):
            self._subtests.add("skipped", observing.description_of(test))
        else:
            self._note(test, status="skipped", message=session.shorten(reason))
        super().addSkip(test, reason)

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self._note(test, **session.as_expected(_describe(err[1])))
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
    files, examples, kept = {}, {}, []
    _Result.ids.clear()  # A script may run several suites.
    cases = list(_cases(suite))
    for (holder, test), name in zip(cases, session.unique_ids(test.id() for _, test in cases)):
        doctest = getattr(test, "_dt_test", None)
        module = sys.modules.get(type(test).__module__)
        path = (doctest.filename if doctest else getattr(module, "__file__", "")) or ""
        names = (name, os.path.relpath(path or ".", _run.project))
        chosen = not patterns or any(it in own for it in patterns for own in names)
        if name not in exact if exact else not chosen:
            holder._tests = [other for other in holder._tests if other is not test]
            continue
        _Result.ids[id(test)] = name
        kept.append(test)
        if doctest:
            examples[name] = session.example_hashes(doctest)
        # The judge takes these files from the base, which must not happen to source.
        if _run.in_tree(path) and (doctest or "test" in names[1].lower()):
            files[name] = _run.in_tree(path)
    _run.send("listed", ids=list(_Result.ids.values()), files=files, examples=examples)
    return kept


class Runner(unittest.TextTestRunner):
    def run(self, test: Any) -> Any:
        self._kept = _select(test)  # Or a new object might get the id() of a finished test.
        self.failfast = False
        self.resultclass = _Result
        if _ORDERS["canary"] and self._kept:
            test.addTest(_Canary())
        result = super().run(unittest.TestSuite() if _ORDERS["list_only"] else test)
        _run.end()
        return result


def _set_import_path() -> None:
    """As `-m` does; and a src layout goes ahead of any installed copy, unless it is a package."""
    sys.path[0] = os.getcwd()
    source = os.path.join(_run.project, "src")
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


def _main() -> None:
    _set_import_path()
    _forget_shadowed_modules()
    _run.enter()
    arguments = ["python -m unittest", *sys.argv[1:]]
    program = unittest.main(
        None, argv=arguments, testRunner=Runner, testLoader=Loader(), exit=False
    )
    sys.exit(not program.result.wasSuccessful())


if __name__ == "__main__":
    _main()
