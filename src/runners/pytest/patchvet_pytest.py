"""The pytest plugin that picks the tests and reports each result, as lines of JSON.

It runs in the project's interpreter, so it keeps to Python 3.7 and pytest 6. report.cc reads the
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
import patchvet_planting
import pytest
from _pytest.assertion import rewrite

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
    _redirect_editable_installs("/".join(orders["checkout"]), workspace)
    early_config.pluginmanager.register(reporter, "patchvet-reporter")
    if reporter.tracer is not None:
        early_config.pluginmanager.register(reporter.tracer, "patchvet-tracer")
    reporter.send("session", root=os.path.relpath(_root_of(early_config), workspace))
    outcome = yield
    if outcome.excinfo is not None:
        error = outcome.excinfo[1]
        reporter.send("problem", id="", **reporter.describe(error.__cause__ or error))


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


def _redirect_editable_installs(checkout: str, workspace: str) -> None:
    """At the process level the tests run in a copy, and the checkout itself is unreadable."""
    if checkout == workspace:
        return

    def moved(path: Any) -> Any:
        inside = isinstance(path, str) and (path + "/").startswith(checkout + "/")
        return workspace + path[len(checkout) :] if inside else path

    for_children = [moved(folder) for folder in sys.path if moved(folder) != folder]
    sys.path[:] = map(moved, sys.path)
    # The import hooks of setuptools, and of the `editables` package that Hatch and PDM use.
    tables = [getattr(finder, "_redirections", None) for finder in sys.meta_path]
    tables += [
        getattr(module, "MAPPING", None)
        for name, module in sys.modules.items()
        if name.startswith("__editable__")
    ]
    for table in tables:
        if isinstance(table, dict):
            table.update({name: moved(path) for name, path in table.items()})
    if for_children:
        given = os.environ.get("PYTHONPATH", "").split(":")
        os.environ["PYTHONPATH"] = ":".join(filter(None, given + for_children))


def _root_of(config: pytest.Config) -> str:
    return str(config.rootpath)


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
        self._error: BaseException | None = None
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
            "frames": [[_printable(path[len(self._workspace) :]), *rest] for path, *rest in frames],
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
        config.option.tbstyle = "native"  # The others parse the source of every frame.
        if hasattr(config.option, "numprocesses"):  # xdist's workers would not have this plugin.
            config.option.numprocesses = 0
            config.option.dist = "no"
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        """Collects just the files that hold the selected tests."""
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
            self._ids[item] = _printable(item.nodeid if count == 1 else f"{item.nodeid} #{count}")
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
            self.send("loading", id=_printable(collector.nodeid))
            self._watch()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that fails to load, or skips itself."""
        if report.failed:
            self.send("problem", id=_printable(report.nodeid), **self._failure(report))
        elif report.skipped:
            self.send(
                "problem", id=_printable(report.nodeid), status="skipped", message=_reason(report)
            )
        self._error = None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        """The only hook that sees the exception of a failed collection."""
        if call.when == "collect" and call.excinfo is not None:
            error = call.excinfo.value
            wrapped = (
                isinstance(error, pytest.Collector.CollectError)
                or type(error).__name__ == "ConftestImportFailure"
            )
            self._error = (error.__cause__ or error) if wrapped else error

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
        # A planted test has no fixtures, so a hang in it is the teardown of the test before.
        self.send("start", id=self._previous[0] if item in self._planted else test)
        self._watch()
        outcome = yield
        if outcome.excinfo is not None:  # The session is being ended from within the test.
            self._result.update(self.describe(outcome.excinfo[1]), status="failed", kind="exit")
        elif not self._result["status"]:
            self._result.update(status="skipped", message="its body was never run")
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

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, Any, None]:
        """Keeps the exception, which unittest's support sets only during this hook."""
        yield
        self._error = call.excinfo.value if call.excinfo is not None else None
        self._result["marked"] = item.get_closest_marker("skip") is not None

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
        is_subtest = hasattr(report, "context")
        if not is_subtest:
            result["seconds"] += report.duration
        if result["status"] == "failed":
            pass
        elif report.failed:
            result.update(self._failure(report), status="failed")
            if is_subtest:
                result["message"] += f"\nin the subtest {report.head_line}"
        elif is_subtest:
            pass
        elif hasattr(report, "wasxfail"):
            marker = "xpass" if report.passed else "xfail"
            result.update(status="skipped", exception=marker, message="marked as expected to fail")
        elif report.skipped:
            marker = "skip" if result.get("marked") else ""
            result.update(status="skipped", exception=marker, message=_reason(report))
        elif report.passed and report.when == "call":
            result["status"] = "passed"
        self._error = None  # Or its frames would keep the test's objects alive.

    def _take_planted(self, report: pytest.TestReport) -> None:
        """Keeps the failure that is meant to be from pytest's exit code and other plugins."""
        if report.when == "teardown":
            if report.failed and self._previous[1]["status"] != "failed":
                self._previous[1].update(self._failure(report), status="failed")
        elif not self._result["status"] and (report.when == "call" or not report.passed):
            self._result["status"] = report.outcome
        if report.when != "teardown":
            report.outcome, report.longrepr = "passed", None
        self._error = None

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
                elsewhere.append(_printable(path))
        changed = {name.partition(".")[0] for name in self._orders["modules"]}
        unreachable = sorted(changed.intersection(self._not_found).difference(sys.modules))
        self.send("finish", elsewhere=elsewhere, unreachable=unreachable)

    def _is_a_copy(self, path: str) -> bool:
        standard_library = os.path.dirname(os.path.realpath(os.__file__)) + "/"
        return re.search("/(site|dist)-packages/", path) is not None or not path.startswith(
            (os.path.realpath(self._workspace) + "/", standard_library)
        )

    def _id(self, item: pytest.Item) -> str:
        return self._ids.get(item) or _printable(item.nodeid)

    def _failure(self, report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
        if self._error is None:
            message = _shorten(str(report.longrepr))
            exception = "xpass" if message.startswith("[XPASS") else ""
            return {"kind": "assertion", "exception": exception, "message": message}
        fields = self.describe(self._error)
        # For these, pytest's text says much more than the exception's.
        if type(self._error).__module__ in ("doctest", "_pytest.doctest", "_pytest.fixtures"):
            fields["message"] = _shorten(str(report.longrepr))
            fields["kind"] = "exception" if "Fixture" in fields["exception"] else "assertion"
        return fields


def _reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    return _shorten(report.longrepr[2] if isinstance(report.longrepr, tuple) else "Skipped")


def _printable(text: str) -> str:
    """Without lone surrogates, which JSON readers refuse."""
    return text.encode(errors="backslashreplace").decode()


def _shorten(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return _printable(
        text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}"
    )
