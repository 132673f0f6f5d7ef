"""Follows pytest's collection: picks and lists the tests, and collects little else.

PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

import patchvet_canary
import pytest
from patchvet_observing import printable
from patchvet_session import Session, example_hashes, shorten, unique_ids

if TYPE_CHECKING:
    from collections.abc import Generator

_PART = re.compile(r"::|/|\[")


def root_of(config: pytest.Config) -> str:
    """Where ids start."""
    return str(config.rootpath if hasattr(config, "rootpath") else config.rootdir)  # type: ignore[attr-defined]


def cause_of(error: BaseException) -> BaseException:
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


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Without the place of the skip."""
    return shorten(report.longrepr[2] if isinstance(report.longrepr, tuple) else "Skipped")


def failure_of(report: pytest.TestReport | pytest.CollectReport) -> dict[str, Any]:
    """The fields of an event."""
    fields = getattr(report, "patchvet_error", None) or {
        "status": "failed",
        "kind": "assertion",
        "exception": "",
        "message": shorten(str(report.longrepr)),
    }
    passed = fields["message"].startswith(("[XPASS", "Unexpected success"))
    is_pytests = fields["exception"] in ("", "Failed") and not fields.get("frames")
    return {**fields, "exception": "xpass"} if passed and is_pytests else fields


def _narrow_arguments(config: pytest.Config, wanted: list[str], *, only: bool) -> None:
    """Collects the files that hold the wanted tests: `only` those, or beside the usual ones."""
    files = dict.fromkeys(test.split("::")[0] for test in wanted)
    paths = [path for path in files if os.path.exists(path)]
    arguments = [] if only else list(config.args)
    usual = {os.path.abspath(path) for path in arguments}
    covering = usual.union(paths)
    for path in paths:
        above = (path[:end] for end, letter in enumerate(path) if letter == "/")
        if path not in usual and covering.isdisjoint(above):
            arguments.append(path)
    if arguments:
        config.args = arguments


class SkippedFolders:
    """A plugin. No file in these folders has "test" in its name."""

    def __init__(self, config: pytest.Config, folders: list[str]) -> None:
        self._options = config.option
        self._usual = config.option.ignore
        globs = [*config.getini("python_files"), *config.getoption("doctestglob", [])]
        by_name = all("test" in os.path.basename(glob) for glob in globs)
        if by_name and not config.getoption("doctestmodules", False):
            self._options.ignore = [*(self._usual or []), *folders]

    def pytest_plugin_registered(self, plugin: object) -> None:
        """Also called for the earlier ones. A conftest.py comes before the folders below it."""
        for name in ("pytest_collect_file", "pytest_collect_directory"):
            hook = getattr(plugin, name, None)
            if hook and not getattr(hook, "__module__", "").startswith("_pytest."):
                self._options.ignore = self._usual


class OnlyNames:
    """A plugin that leaves out the functions and classes of a module that hold no wanted test."""

    def __init__(self, wanted: list[str]) -> None:
        self._whole = tuple(test + "/" for test in wanted if "::" not in test)
        self._names: dict[str, set[str]] = {}
        for test in wanted:
            path, *parts = test.split("::")
            if parts:
                self._names.setdefault(path, set()).add(parts[0].partition("[")[0].split(" #")[0])
        self._kept: dict[object, set[str] | None] = {}
        self._collecting = True

    def _names_in(self, module: Any) -> set[str] | None:
        path = str(module.path if hasattr(module, "path") else module.fspath)
        names = None if (path + "/").startswith(self._whole) else self._names.get(path)
        # A plugin may give its tests other names than those of the module's attributes.
        return names if names and names.issubset(vars(module.obj)) else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: object, name: str) -> list[object] | None:
        """An answer keeps the other plugins from being asked."""
        if not self._collecting or not isinstance(collector, pytest.Module):
            return None
        if collector not in self._kept:
            self._kept[collector] = self._names_in(collector)
        kept = self._kept[collector]
        return None if kept is None or name in kept else []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        """Canary tests are made after this."""
        self._collecting = False
        yield


class Selector:
    """The half of the plugin that comes before the tests run."""

    def __init__(self, run: Session) -> None:
        self._run = run
        self._only, self._required = self._patterns("only"), self._patterns("required")
        self._ids: dict[pytest.Item, str] = {}
        self._canary: list[pytest.Item] = []
        self._listed = False
        self._load_error: dict[str, Any] = {}

    def _patterns(self, key: str) -> list[str]:
        parts = (pattern.partition("::") for pattern in self._run.orders[key])
        project = self._run.project
        return [
            os.path.normpath(os.path.join(project, path)) + to + name for path, to, name in parts
        ]

    def id_of(self, item: pytest.Item) -> str:
        """Unique, where pytest's own is not."""
        return self._ids.get(item) or printable(item.nodeid)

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
        self._run.unhandled.watch()
        config, orders = session.config, self._run.orders
        exact = [os.path.join(root_of(config), test) for test in orders["exact"]]
        wanted = exact or self._only + self._required
        only = bool(exact or self._only)
        _narrow_arguments(config, wanted, only=only)
        if only and orders["shortcuts"]:
            config.pluginmanager.register(OnlyNames(wanted), "patchvet-names")
        barren = [f"{self._run.workspace}/{folder}" for folder in orders["barren"]]
        if barren:
            config.pluginmanager.register(SkippedFolders(config, barren), "patchvet-folders")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        """Gives each test a unique id, and keeps the selected ones."""
        yield
        self._ids.update(zip(items, unique_ids(item.nodeid for item in items)))
        exact = set(self._run.orders["exact"])
        if exact:
            items[:] = [item for item in items if self._ids[item] in exact]
        elif self._only:
            root, patterns = root_of(config), {*self._only, *self._required}
            items[:] = [
                item for item in items if _is_covered(os.path.join(root, self._ids[item]), patterns)
            ]
        if self._run.orders["canary"]:
            self._canary = patchvet_canary.make_tests(items, self._required)
            items.extend(self._canary)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """So that a hang or crash on import can be placed."""
        if isinstance(collector, pytest.File):
            self._run.enter(collector.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that fails to load, or skips itself."""
        place = "" if report.nodeid == "." else printable(report.nodeid)
        if report.failed:
            self._run.send("problem", id=place, **self._load_error or failure_of(report))
        elif report.skipped:
            self._run.send("problem", id=place, status="skipped", message=skip_reason(report))
        self._load_error = {}

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        """The only hook that sees the exception of a failed collection."""
        if call.when == "collect" and call.excinfo is not None:
            self._load_error = self._run.describe(cause_of(call.excinfo.value))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Lists the tests, so that any that never report are known."""
        self._listed = True
        # Doctests, and the checks that plugins such as pytest-mypy make of every file.
        examples = {
            self.id_of(item): example_hashes(getattr(item, "dtest", None))
            for item in session.items
            if not isinstance(item, pytest.Function)
            and item.nodeid.partition("::")[0].endswith(".py")
        }
        ids = [self.id_of(item) for item in session.items if item not in self._canary]
        self._run.send("listed", ids=ids, canary=bool(self._canary), examples=examples)
        self._run.enter()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """A session that never listed its tests has not come to its end."""
        if self._listed:
            self._run.end()
