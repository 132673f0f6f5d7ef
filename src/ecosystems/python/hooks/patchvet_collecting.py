"""Keeps pytest from collecting what the run would not use.

PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator


def narrow_arguments(config: pytest.Config, wanted: list[str], *, only: bool) -> None:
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
        """Planted tests are made after this."""
        self._collecting = False
        yield
