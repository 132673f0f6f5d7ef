"""The pytest plugin. It sets a run up, and leaves the session to patchvet_results.py.

It runs in the project's interpreter, so it keeps to Python 3.7 and pytest 4.6. PYTEST_DONT_REWRITE:
the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import _imp
import os
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite
from patchvet_collecting import cause_of, root_of
from patchvet_results import Reporter
from patchvet_session import Session

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from types import CodeType

# What the fork server has to undo.
before_the_project: list[Callable[[], object]] = []


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    """The first hook that comes before any of the project's own code."""
    while before_the_project:
        before_the_project.pop()()
    if "PATCHVET_ORDERS" not in os.environ:
        yield
        return
    run = Session(pytest.fail.Exception)
    _hide_from_children()
    _correct_paths_in_bytecode()
    run.redirect_imports()
    if run.orders["exact"] or run.orders["only"]:
        # pytest-cov's floor is for the whole suite. It reads its options in this hook.
        early_config.known_args_namespace.cov_fail_under = 0
    reporter = Reporter(run)
    early_config.pluginmanager.register(reporter, "patchvet-reporter")
    if run.orders["calls"]:
        import patchvet_reach

        tracer = patchvet_reach.Tracer(reporter.id_of, run)
        early_config.pluginmanager.register(tracer, "patchvet-tracer")
    run.enter()
    run.send("root", path=os.path.relpath(root_of(early_config), run.workspace))
    outcome = yield
    if outcome.excinfo is not None:
        error = outcome.excinfo[1]
        run.send("problem", id="", **run.describe(error.__cause__ or cause_of(error)))


def _hide_from_children() -> None:
    """A pytest that the tests start is theirs, and must not report here."""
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
