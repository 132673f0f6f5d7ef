"""Does once, in the fork server, the parts of pytest's start-up that no project can affect.

If a step fails, as it might with a new version of pytest, the server starts again without them.
PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import sys
import tempfile
from typing import TYPE_CHECKING, Any

import _pytest.config
import patchvet_pytest
import patchvet_results
import pluggy
import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_SAMPLE = """\
import pytest

class TestSome:
    def test_passes(self):
        assert [1] == [1]

@pytest.mark.parametrize("number", range(8))
def test_many(number):
    assert number < 7
"""


class _StoppedError(Exception):
    pass


@contextlib.contextmanager
def _in_a_sample_project(**variables: str) -> Iterator[None]:
    """Quietly, and leaving the process as it was found."""
    environment, folder, path = dict(os.environ), os.getcwd(), list(sys.path)
    try:
        with tempfile.TemporaryDirectory() as sample, contextlib.redirect_stdout(io.StringIO()):
            os.chdir(sample)
            for name, text in (("pytest.ini", "[pytest]\n"), ("test_patchvet_sample.py", _SAMPLE)):
                with open(name, "w") as file:
                    file.write(text)
            os.environ.update(PYTEST_ADDOPTS="", PYTEST_PLUGINS="", **variables)
            yield
    finally:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        sys.path[:] = path
        sys.modules.pop("test_patchvet_sample", None)
        tempfile.tempdir = None
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)


def rehearse() -> None:
    """A whole session, without other plugins, fills pytest's caches and makes its late imports."""
    classes: set[type] = set()

    class Census:
        def pytest_plugin_registered(self, plugin: object) -> None:
            classes.add(type(plugin))

    with _in_a_sample_project(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"):
        pytest.main(["--tb=native"], plugins=[Census()])
    for kind in (*classes, patchvet_results.Reporter):
        if kind.__module__.startswith(("_pytest.", "patchvet_")):
            _list_only_hooks(kind)
    pluggy.__version__ = pluggy.__version__  # Newer ones read it from disk each time.
    if sys.version_info >= (3, 11) and "tomllib" not in sys.modules:
        # Most of its import is the compiling of patterns, which `re` keeps.
        importlib.import_module("tomllib")
        for name in [name for name in sys.modules if name.partition(".")[0] == "tomllib"]:
            del sys.modules[name]


def _list_only_hooks(kind: Any) -> None:
    """Each name of a plugin is tried as a hook and as a fixture. This class has no fixtures."""

    def listing(plugin: object) -> list[str]:
        names = list(object.__dir__(plugin))
        caller = sys._getframe(1).f_globals.get("__name__")
        if type(plugin) is not kind or caller not in ("_pytest.fixtures", "pluggy._manager"):
            return names
        return [
            name for name in names if name.startswith("pytest_") and caller == "pluggy._manager"
        ]

    kind.__dir__ = listing


def import_plugins() -> None:
    """Through pytest, so that their assertions are rewritten as ever."""

    def stop(*_: object, **__: object) -> None:
        raise _StoppedError

    # The first thing that pytest does once it has loaded the installed plugins.
    manager = _pytest.config.PytestPluginManager
    usual = manager.consider_env
    manager.consider_env = stop  # type: ignore[method-assign]
    finders = list(sys.meta_path)
    try:
        with _in_a_sample_project(), contextlib.suppress(_StoppedError):
            pytest.main([])
    finally:
        manager.consider_env = usual  # type: ignore[method-assign]
        sys.meta_path[:] = [
            finder
            for finder in sys.meta_path
            if finder in finders or type(finder).__name__ != "AssertionRewritingHook"
        ]


class _Installed:
    """A distribution whose files are read only once."""

    def __init__(self, distribution: Any) -> None:
        self._distribution = distribution
        self.entry_points = distribution.entry_points
        self.files = [str(file) for file in distribution.files or []]
        self.metadata = distribution.metadata

    def __getattr__(self, name: str) -> Any:
        return getattr(self._distribution, name)


def remember_plugins(is_the_projects: Callable[[str], bool]) -> None:
    """pytest reads every installed package's entry points, twice. Others get the usual answer."""
    metadata: Any = sys.modules.get("importlib.metadata")
    if metadata is None:
        return
    find = metadata.distributions
    known = {
        folder: [
            _Installed(distribution)
            for distribution in find(path=[folder])
            if any(point.group == "pytest11" for point in distribution.entry_points)
        ]
        for folder in sys.path
        if not is_the_projects(folder)
    }

    def distributions(**options: object) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__")
        if options or caller not in ("_pytest.config", "pluggy._manager"):
            return find(**options)
        return [
            distribution
            for folder in sys.path
            for distribution in (known[folder] if folder in known else find(path=[folder]))
        ]

    metadata.distributions = distributions
    patchvet_pytest.before_the_project.append(lambda: setattr(metadata, "distributions", find))


def configure_ahead() -> None:
    """Registers pytest's own plugins, for the next session that does not switch one off."""
    usual = _pytest.config.get_config
    ready = usual()
    if not hasattr(ready, "invocation_params"):  # As in pytest 5.0.
        return
    for plugin in ready.pluginmanager.get_plugins():
        if getattr(plugin, "__name__", "").startswith("_pytest."):
            _list_only_fixtures(plugin)

    def get_config(args: Any = None, plugins: Any = None, **more: Any) -> Any:
        _pytest.config.get_config = usual
        if any(word.startswith("-p") for word in args or ()):
            return usual(args, plugins, **more)
        place = type(ready.invocation_params.dir).cwd()
        ready.invocation_params = ready.InvocationParams(
            args=args or (), plugins=plugins, dir=place
        )
        return ready

    _pytest.config.get_config = get_config


def _list_only_fixtures(module: Any) -> None:
    """pytest looks at every name of each of its plugins. The next `dir` gives those that count."""
    fixtures = [
        name
        for name, value in vars(module).items()
        if type(value).__name__ == "FixtureFunctionDefinition"
        or (callable(value) and hasattr(value, "_pytestfixturefunction"))
    ]

    def listing() -> list[str]:
        if sys._getframe(1).f_globals.get("__name__") != "_pytest.fixtures":
            return [name for name in vars(module) if name != "__dir__"]
        del module.__dir__
        return fixtures

    module.__dir__ = listing
