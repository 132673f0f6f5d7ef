"""The pytest plugin that picks the tests and reports each result, as lines of JSON.

It runs in the project's interpreter, so it keeps to Python 3.7 and pytest 4.6. report.cc reads the
events. PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import _imp
import binascii
import errno
import faulthandler
import functools
import inspect
import json
import os
import re
import sys
import traceback
from typing import TYPE_CHECKING, Any

import patchvet_collecting
import patchvet_observing as observing
import patchvet_planting
import pytest
from _pytest.assertion import rewrite
from patchvet_observing import printable

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from types import CodeType, TracebackType

_ORDERS = "PATCHVET_ORDERS"
_LONGEST_MESSAGE = 4000
_MOST_FRAMES = 12
_PART = re.compile(r"::|/|\[")

# Bound now, because tests replace such things with mocks.
_write = os.write
_getpid = os.getpid
_encode = json.JSONEncoder().encode

# What the fork server has to undo.
before_the_project: list[Callable[[], object]] = []


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """The first hook that comes before any of the project's own code."""
    while before_the_project:
        before_the_project.pop()()
    if _ORDERS not in os.environ:
        yield
        return
    with open(os.environ[_ORDERS], "rb") as file:
        orders, workspace = json.loads(file.readline()), os.fsdecode(file.read())
    reporter = Reporter(orders, workspace)
    _hide_from_children()
    _correct_paths_in_bytecode()
    if "/".join(orders["checkout"]) != workspace:
        import patchvet_editable

        patchvet_editable.redirect("/".join(orders["checkout"]), workspace)
    if orders["exact"] or orders["only"]:
        # pytest-cov's floor is for the whole suite. It reads its options in this hook.
        early_config.known_args_namespace.cov_fail_under = 0
    early_config.pluginmanager.register(reporter, "patchvet-reporter")
    if reporter.tracer is not None:
        early_config.pluginmanager.register(reporter.tracer, "patchvet-tracer")
    reporter.send("session", root=os.path.relpath(_root_of(early_config), workspace))
    outcome = yield
    if outcome.excinfo is not None:
        error = outcome.excinfo[1]
        reporter.send("problem", id="", **reporter.describe(error.__cause__ or _cause_of(error)))


def _hide_from_children() -> None:
    """A pytest that the tests start is theirs, and must not report here."""
    del os.environ[_ORDERS]
    for name, separator, ours in (
        ("PYTEST_PLUGINS", ",", __name__),
        ("PYTHONPATH", ":", os.path.dirname(__file__)),
    ):
        others = [
            part for part in os.environ.pop(name, "").split(separator) if part not in (ours, "")
        ]
        if others:
            os.environ[name] = separator.join(others)


def _correct_paths_in_bytecode() -> None:
    """Cached bytecode names the workspace that compiled it, and older pytests leave that so."""
    read = rewrite._read_pyc

    def read_and_correct(source: Any, *more: Any, **named: Any) -> CodeType | None:
        code = read(source, *more, **named)
        if code is not None:
            _imp._fix_co_filename(code, str(source))  # type: ignore[attr-defined]
        return code

    rewrite._read_pyc = read_and_correct


def _root_of(config: pytest.Config) -> str:
    return str(config.rootpath if hasattr(config, "rootpath") else config.rootdir)  # type: ignore[attr-defined]


def _cause_of(error: BaseException) -> BaseException:
    """Of an error that pytest raised in place of the project's. Older ones name no cause."""
    wrapped = (
        isinstance(error, pytest.Collector.CollectError)
        or type(error).__name__ == "ConftestImportFailure"
    )
    return (error.__cause__ or error.__context__ or error) if wrapped else error


def _is_covered(test: str, patterns: set[str]) -> bool:
    return test in patterns or any(
        test[: part.start()] in patterns for part in _PART.finditer(test)
    )


def _hash(text: str) -> str:
    return str(binascii.crc32("".join(text.split()).encode(errors="replace")))


@functools.lru_cache(maxsize=1)
def _code_hash(function: Any) -> str:
    """Without its decorators and its name, so that a renamed test is known again."""
    try:
        source = inspect.getsource(function)
    except Exception:  # noqa: BLE001 - what cannot be read is simply not compared.
        return ""
    return _hash(re.split(r"\bdef \w+", source, maxsplit=1)[-1])


def _examples(item: Any) -> str:
    examples = item.dtest.examples if hasattr(item, "dtest") else []
    return " ".join(f"{_hash(example.source)}:{_hash(example.want)}" for example in examples)


class Reporter:
    """Follows one session."""

    def __init__(self, orders: dict[str, Any], workspace: str) -> None:
        for key in ("only", "required"):
            orders[key] = [os.path.join(workspace, test).rstrip("/") for test in orders[key]]
        self._orders = orders
        self._pipe = os.open(orders["pipe"], os.O_WRONLY)
        self._pid = _getpid()
        self._workspace = workspace + "/"
        self._not_found: set[str] = set()
        self._tolerated = None if orders["tolerated"] is None else set(orders["tolerated"])
        self._ids: dict[pytest.Item, str] = {}
        self._result: dict[str, Any] = {}
        self._load_error: dict[str, Any] = {}
        self._subtests = observing.Subtests()
        self._expected: dict[str, Any] = {}  # The failure that an xfail mark hid from the report.
        self._unhandled = observing.UnhandledErrors(self.describe, self.send)
        self._planted: list[pytest.Item] = []
        self._previous: tuple[str, dict[str, Any]] = ("", {})
        # Before pytest captures it.
        self._stderr = os.dup(2) if orders["trace_every"] else None
        self._watch()
        self.tracer = None
        if orders["calls"]:
            import patchvet_reach

            all_calls = orders["calls"] == "all"
            self.tracer = patchvet_reach.Tracer(self._id, workspace, all_calls=all_calls)

    def _watch(self) -> None:
        """Has the stack printed now and then, from here on, so that a hang can be placed."""
        if self._stderr is not None:
            every = self._orders["trace_every"]
            faulthandler.dump_traceback_later(every, repeat=True, file=self._stderr)

    def send(self, event: str, **fields: object) -> None:
        """Writes one event. A process that a test has forked stays silent."""
        if _getpid() != self._pid:
            return
        line = (_encode({"event": event, **fields}) + "\n").encode()
        while line:
            line = line[_write(self._pipe, line) :]

    def describe(self, error: BaseException) -> dict[str, Any]:
        """An exception as the fields of an event."""
        try:
            message = str(error).replace("Use -v to get more diff", "").rstrip()
        except Exception:  # noqa: BLE001 - the project's own __str__ may be broken.
            message = ""
        frames = self._frames(error.__traceback__)
        if isinstance(error, SyntaxError) and self._is_the_projects(error.filename or ""):
            frames.append([error.filename, error.lineno or 0, ""])
        module = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
        self._not_found.add(module)
        kind = "exception"
        if isinstance(error, (AssertionError, pytest.fail.Exception)):
            kind = "assertion"
        elif isinstance(error, MemoryError) or (
            isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)
        ):
            kind = "limit"
        return {
            "kind": kind,
            "exception": type(error).__name__,
            "message": _shorten(message),
            "frames": [[printable(path[len(self._workspace) :]), *rest] for path, *rest in frames],
            "module": module,
        }

    def _frames(self, trace: TracebackType | None) -> list[list[Any]]:
        frames: list[list[Any]] = []
        for frame, line in traceback.walk_tb(trace):
            place = [frame.f_code.co_filename, line or 0, frame.f_code.co_name]
            if self._is_the_projects(frame.f_code.co_filename) and place not in frames[-3:]:
                frames.append(place)
        return frames if len(frames) <= _MOST_FRAMES else frames[:2] + frames[2 - _MOST_FRAMES :]

    def _is_the_projects(self, path: str) -> bool:
        return path.startswith(self._workspace) and "/site-packages/" not in path

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        """Overrides the project's settings that would hide some tests' results."""
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.color = "no"  # Or its explanations of assertions have escape codes.
        config.option.doctest_continue_on_failure = True
        config.option.tbstyle = "native"  # The others parse the source of every frame.
        if hasattr(config.option, "numprocesses"):  # xdist's workers would not have this plugin.
            config.option.numprocesses = 0
            config.option.dist = "no"
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Collects just the files that hold the selected tests."""
        self._unhandled.watch()
        config = session.config
        exact = [os.path.join(_root_of(config), test) for test in self._orders["exact"]]
        wanted = exact or self._orders["only"] + self._orders["required"]
        only = bool(exact or self._orders["only"])
        patchvet_collecting.narrow_arguments(config, wanted, only=only)
        if only and self._orders["shortcuts"]:
            config.pluginmanager.register(patchvet_collecting.OnlyNames(wanted), "patchvet-names")
        barren = [self._workspace + folder for folder in self._orders["barren"]]
        if barren:
            skipped = patchvet_collecting.SkippedFolders(config, barren)
            config.pluginmanager.register(skipped, "patchvet-folders")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        """Gives each test a unique id, and keeps the selected ones."""
        yield
        seen: dict[str, int] = {}
        for item in items:
            seen[item.nodeid] = count = seen.get(item.nodeid, 0) + 1
            self._ids[item] = printable(item.nodeid if count == 1 else f"{item.nodeid} #{count}")
        if self._orders["exact"]:
            exact = set(self._orders["exact"])
            items[:] = [item for item in items if self._ids[item] in exact]
        elif self._orders["only"]:
            root = _root_of(config)
            patterns = {*self._orders["only"], *self._orders["required"]}
            items[:] = [
                item for item in items if _is_covered(os.path.join(root, self._ids[item]), patterns)
            ]
        if self._orders["plant"]:
            self._planted = patchvet_planting.make_tests(items, self._orders["required"])
            items.extend(self._planted)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """So that a hang or crash on import can be placed."""
        if isinstance(collector, pytest.File):
            self.send("loading", id=printable(collector.nodeid))
            self._watch()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that fails to load, or skips itself."""
        if report.failed:
            self.send(
                "problem", id=printable(report.nodeid), **self._load_error or _failure(report)
            )
        elif report.skipped:
            self.send(
                "problem", id=printable(report.nodeid), status="skipped", message=_reason(report)
            )
        self._load_error = {}

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        """The only hook that sees the exception of a failed collection."""
        if call.when == "collect" and call.excinfo is not None:
            self._load_error = self.describe(_cause_of(call.excinfo.value))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Lists the tests, so that any that never report are known."""
        # Doctests, and the checks that plugins such as pytest-mypy make of every file.
        in_source = [
            item
            for item in session.items
            if not isinstance(item, pytest.Function)
            and item.nodeid.partition("::")[0].endswith(".py")
        ]
        examples = {self._id(item): _examples(item) for item in in_source}
        self.send(
            "listed",
            ids=[self._id(item) for item in session.items if item not in self._planted],
            planted=[self._id(item) for item in self._planted],
            examples=examples,
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        """One result for a test's set-up, call, subtests and teardown together."""
        test = self._id(item)
        self._result = {"status": "", "seconds": 0.0}
        self._subtests, self._expected = observing.Subtests(), {}
        # A planted test has no fixtures, so a hang in it is the teardown of the test before.
        self.send("start", id=self._previous[0] if item in self._planted else test)
        self._watch()
        self._unhandled.test = "" if item in self._planted else test
        started = observing.cpu_seconds()
        outcome = yield
        self._result["cpu_seconds"] = observing.cpu_seconds() - started
        self._unhandled.test = ""
        self._unhandled.flush()
        if outcome.excinfo is not None:  # The session is being ended from within the test.
            self._result.update(self.describe(outcome.excinfo[1]), status="failed", kind="exit")
        elif not self._result["status"]:
            self._result.update(status="skipped", message="its body was never run")
        self._subtests.sum_up(self._result)
        if item in self._planted:
            self.send("result", id=test, **self._result)
            self.send("result", id=self._previous[0], **self._previous[1])
            return
        self._previous = (test, self._result)
        if self._result["status"] != "passed":
            self._result["code"] = _code_hash(getattr(item, "function", None))
        tolerated = self._tolerated is None or test in self._tolerated
        if self._result["status"] == "failed" and not tolerated:
            item.session.shouldfail = "stopping at the first new failure"
        self.send("result", id=test, **self._result)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """Before 8.4, pytest sets its hooks for unhandled errors anew for each phase."""
        self._unhandled.watch()

    pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """A plugin may have a test run several times, and the last one counts."""
        self._unhandled.watch()
        self._subtests, self._expected = observing.Subtests(), {}
        if hasattr(item, "addExpectedFailure"):
            self._follow_test_case(item)

    def _follow_test_case(self, item: Any) -> None:
        """The item is unittest's result. Versions and plugins differ in what it does with subtests.

        Without addSubTest, the first subtest that fails or skips would end the test.
        """
        usual = type(item)

        def add_subtest(test: Any, subtest: Any, error: Any) -> None:
            skips = error and isinstance(error[1], (pytest.skip.Exception, pytest.xfail.Exception))
            status = "skipped" if skips else "failed" if error else "passed"
            self._subtests.add(status, observing.description_of(subtest))
            if status == "failed" and len(self._subtests.labels["failed"]) == 1:
                item.addError(test, error)

        def add_skip(test: Any, reason: str) -> None:
            if observing.is_subtest(test):
                self._subtests.add("skipped", observing.description_of(test))
            else:
                usual.addSkip(item, test, reason)

        def add_expected_failure(test: Any, error: Any, *more: Any) -> None:
            if isinstance(error, tuple):  # Twisted has a class of its own.
                self._expected = self.describe(error[1])
            usual.addExpectedFailure(item, test, error, *more)

        item.addSubTest, item.addSkip, item.failfast = add_subtest, add_skip, False
        item.addExpectedFailure = add_expected_failure

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, Any, None]:
        """Puts the exception into the report. unittest's support sets it only during this hook."""
        outcome = yield
        self._result["marked"] = item.get_closest_marker("skip") is not None
        if call.excinfo is None or outcome.excinfo is not None:
            return
        report, error = outcome.get_result(), call.excinfo.value
        if report.skipped and not hasattr(report, "wasxfail"):
            return
        report.patchvet_error = fields = self.describe(error)
        # For these, pytest's text says much more than the exception's.
        if type(error).__module__ in ("doctest", "_pytest.doctest", "_pytest.fixtures"):
            fields["message"] = _shorten(str(report.longrepr))
            fields["kind"] = "exception" if "Fixture" in fields["exception"] else "assertion"
        if type(error).__name__ == "MultipleDoctestFailures":
            fields["exception"] = type(error.failures[0]).__name__  # type: ignore[attr-defined]
            for failure in error.failures:  # type: ignore[attr-defined]
                self._subtests.add("failed", failure.example.source.partition("\n")[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, Any, None]:
        """Sees each report before any other plugin."""
        if self._is_planted(report):
            self._take_planted(report)
        elif self._result:
            self._take(report)
        yield

    def _is_planted(self, report: pytest.TestReport) -> bool:
        return any(report.nodeid == item.nodeid for item in self._planted)

    def _take(self, report: pytest.TestReport) -> None:
        """The first failure decides; else a skip; else a call that passed."""
        result = self._result
        if hasattr(report, "context"):
            self._take_subtest(report)
            return
        result["seconds"] += report.duration
        if result["status"] == "failed":
            pass
        elif report.failed:
            # A strict mark calls it a pass even where a subtest has failed.
            result.update(self._expected or _failure(report), status="failed")
        elif hasattr(report, "wasxfail") and (report.skipped or self._expected):
            fields = self._expected or _failure(report)
            failure = f"{fields['exception']}: {fields['message']}".rstrip(": ")
            result.update(fields, status="skipped", exception="xfail")
            result["message"] = f"marked as expected to fail\n{failure}"
        elif report.skipped:
            marker = "skip" if result.get("marked") else ""
            result.update(status="skipped", exception=marker, message=_reason(report))
        elif report.passed and report.when == "call":
            result["status"] = "passed"

    def _take_subtest(self, report: pytest.TestReport) -> None:
        """Of the fixture `subtests`. The test's own report comes later, and may say it passed."""
        expected = hasattr(report, "wasxfail") and report.skipped
        expected = expected and _failure(report)["exception"] != "XFailed"
        status = (
            "failed" if report.failed or expected else "skipped" if report.skipped else "passed"
        )
        self._subtests.add(status, (report.head_line or "")[len(report.location[2]) :].strip())
        if expected:
            self._expected = self._expected or _failure(report)
        elif report.failed and self._result["status"] != "failed":
            self._result.update(_failure(report), status="failed")

    def _take_planted(self, report: pytest.TestReport) -> None:
        """Keeps the failure that is meant to be from pytest's exit code and other plugins."""
        if report.when == "teardown":
            if report.failed and self._previous[1]["status"] != "failed":
                self._previous[1].update(_failure(report), status="failed")
        elif not self._result["status"] and (report.when == "call" or not report.passed):
            self._result["status"] = report.outcome
        if report.when != "teardown":
            report.outcome, report.longrepr = "passed", None

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Nor is a planted test counted in what pytest prints."""
        return ("", "", "") if self._is_planted(report) and not report.failed else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Or in its percentages."""
        session.testscollected -= len(self._planted)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """Also says which of the patched modules came from an installed copy."""
        if self._stderr is not None:
            faulthandler.cancel_dump_traceback_later()
        if self.tracer is not None:
            self.send("reach", **self.tracer.finish())
        elsewhere = []
        for name in self._orders["modules"]:
            path = getattr(sys.modules.get(name), "__file__", None)
            if isinstance(path, str) and self._is_a_copy(os.path.realpath(path)):
                elsewhere.append(printable(path))
        changed = {name.partition(".")[0] for name in self._orders["modules"]}
        unreachable = sorted(changed.intersection(self._not_found).difference(sys.modules))
        self.send("finish", elsewhere=elsewhere, unreachable=unreachable)

    def _is_a_copy(self, path: str) -> bool:
        standard_library = os.path.dirname(os.path.realpath(os.__file__)) + "/"
        return re.search("/(site|dist)-packages/", path) is not None or not path.startswith(
            (os.path.realpath(self._workspace) + "/", standard_library)
        )

    def _id(self, item: pytest.Item) -> str:
        return self._ids.get(item) or printable(item.nodeid)


def _failure(report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
    fields = getattr(report, "patchvet_error", None) or {
        "kind": "assertion",
        "exception": "",
        "message": _shorten(str(report.longrepr)),
    }
    passed = fields["message"].startswith(("[XPASS", "Unexpected success"))
    is_pytests = fields["exception"] in ("", "Failed") and not fields.get("frames")
    return {**fields, "exception": "xpass"} if passed and is_pytests else fields


def _reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    return _shorten(report.longrepr[2] if isinstance(report.longrepr, tuple) else "Skipped")


def _shorten(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return printable(text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}")
