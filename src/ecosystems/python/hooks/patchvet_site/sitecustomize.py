"""Has Django's test runner report each result, however a script comes to start it.

Python loads this at its start, so it imports little. It runs in the project's interpreter, so it
keeps to Python 3.7.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import json
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(__file__)


def _hook(name: str) -> Any:
    sys.path.insert(0, os.path.dirname(_FOLDER))
    try:
        return __import__(name)
    finally:
        sys.path.remove(os.path.dirname(_FOLDER))


def _take_over(runner_class: Any) -> None:
    """What is set on the object wins over the attributes of any subclass."""
    initialise, run_tests = runner_class.__init__, runner_class.run_tests

    @functools.wraps(initialise)
    def initialise_and_hook(self: Any, *arguments: Any, **options: Any) -> None:
        initialise(self, *arguments, **options)
        hooks = _hook("patchvet_unittest")
        if not hooks.is_in_a_test():  # Or this runner is itself under test.
            self.parallel = min(self.parallel, 1)
            self.test_loader = hooks.Loader()
            self.test_runner = lambda **it: hooks.Runner(buffer=it.get("buffer", False))

    @functools.wraps(run_tests)
    def run_tests_or_report(*arguments: Any, **options: Any) -> Any:
        try:
            return run_tests(*arguments, **options)
        except Exception as error:  # Django prints a failed check, and exits.
            _hook("patchvet_unittest").report_fatal(error)
            raise

    runner_class.__init__, runner_class.run_tests = initialise_and_hook, run_tests_or_report


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, _target: object = None) -> Any:
        if name != "django.test.runner":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_take_over(module: Any) -> None:
                execute(module)
                _take_over(module.DiscoverRunner)

            spec.loader.exec_module = execute_and_take_over
        return spec


def _watch() -> None:
    sys.meta_path.insert(0, _Finder())
    usual = sys.excepthook

    def report_and_print(kind: Any, error: BaseException, trace: Any) -> None:
        """Settings and models are loaded before there is a runner."""
        _hook("patchvet_unittest").report_fatal(error)
        usual(kind, error, trace)

    sys.excepthook = report_and_print
    with open(os.environ["PATCHVET_ORDERS"], "rb") as file:
        checkout = "/".join(json.load(file)["checkout"])
    if checkout != os.environ["PATCHVET_WORKSPACE"]:
        _hook("patchvet_editable").redirect(checkout, os.environ["PATCHVET_WORKSPACE"])


def _load_the_usual_one() -> None:
    sys.path.remove(_FOLDER)
    this = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        __import__(__name__)
    sys.modules.setdefault(__name__, this)


_load_the_usual_one()
if "PATCHVET_ORDERS" in os.environ:
    _watch()
