"""Makes tests that fail, unless the runner or an assertion has been disarmed.

They are collected, compiled and run as their neighbours are, and named after one of them.
PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import ast
import os
import sys
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion import rewrite
from patchvet_session import FALSE_FOR_UNITTEST

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_ENDINGS = ("again", "twice", "default", "empty", "basic", "nested", "unicode", "reversed")


def _raises_nothing() -> None:
    with pytest.raises(KeyError):
        pass


def _false_assertions() -> Iterator[tuple[Callable[..., object], tuple[Any, ...]]]:
    """Of each library that the tests have loaded."""
    yield _raises_nothing, ()
    yield pytest.fail, ()
    if "unittest" in sys.modules:
        case = sys.modules["unittest"].TestCase()
        for name, *arguments in FALSE_FOR_UNITTEST:
            yield getattr(case, name), tuple(arguments)
    if "unittest.mock" in sys.modules:
        never_called = sys.modules["unittest.mock"].NonCallableMock()
        for name in ("assert_called", "assert_called_once", "assert_called_with"):
            yield getattr(never_called, name), ()
    if "numpy.testing" in sys.modules:
        for name in ("assert_equal", "assert_array_equal", "assert_allclose"):
            yield getattr(sys.modules["numpy.testing"], name), (1, 2)


def _something_false_holds() -> bool:
    for assertion, arguments in _false_assertions():
        try:
            assertion(*arguments)
        except (Exception, pytest.fail.Exception):  # noqa: BLE001 - as it should.
            continue
        return True
    doctest = sys.modules.get("doctest")
    if doctest is not None and doctest.OutputChecker().check_output("1\n", "2\n", 0):
        return True
    return bool(pytest.approx(2.0) == 1.0)


def _compile(name: str, parameters: str, module: Any) -> Any:
    source = f"def {name}({parameters}):\n    assert check()\n"
    tree = ast.parse(source)
    path = module.obj.__file__
    if module.config.getoption("assertmode") == "rewrite":
        is_old = pytest.__version__.startswith("4.")
        place: tuple[Any, ...] = (module.fspath,) if is_old else (source.encode(), path)
        rewrite.rewrite_asserts(tree, *place, config=module.config)  # type: ignore[misc]
    names = {"__name__": module.obj.__name__, "check": _something_false_holds}
    exec(compile(tree, path, "exec", dont_inherit=True), names)
    return names[name]


def _collect(module: Any, name: str, test: object) -> list[pytest.Item]:
    setattr(module.obj, name, test)
    try:
        made = module.ihook.pytest_pycollect_makeitem(collector=module, name=name, obj=test)
        node = made[0] if isinstance(made, list) else made
        item = node if isinstance(node, pytest.Item) else next(iter(node.collect()))
    finally:
        delattr(module.obj, name)
    # The project's automatic fixtures would cost time, and may count on their own tests.
    item.fixturenames = []  # type: ignore[union-attr]
    return [item]


def make_tests(items: list[pytest.Item], required: list[str]) -> list[pytest.Item]:
    """A plain function, and a method of a TestCase if the project has those."""
    functions = [item for item in items if isinstance(item, pytest.Function)]
    if not functions:
        return []
    # A runner that is disarmed only for the required test may well go by its name.
    named = [test.rpartition("::")[2].partition("[")[0] for test in required if "::" in test]
    last = functions[-1].originalname or functions[-1].name  # None before pytest 6.
    stem = next((name for name in named if name.startswith("test")), last)
    module: Any = functions[-1].getparent(pytest.Module)
    case = getattr(sys.modules.get("unittest"), "TestCase", None)
    canary: list[pytest.Item] = []
    try:
        name = f"{stem}_{_ENDINGS[os.urandom(1)[0] % len(_ENDINGS)]}"
        class_name = "Test" + name[4:].title().replace("_", "")
        while hasattr(module.obj, name) or hasattr(module.obj, class_name):
            name, class_name = name + "_2", class_name + "2"
        if case and any(type(item).__name__ == "TestCaseFunction" for item in functions):
            members = {name: _compile(name, "self", module), "__module__": module.obj.__name__}
            canary += _collect(module, class_name, type(class_name, (case,), members))
        canary += _collect(module, name, _compile(name, "", module))
    except Exception:  # noqa: BLE001 - a project's own way of collecting may have no room for it.
        return canary
    return canary
