"""Notes which of the project's functions each test calls.

PYTEST_DONT_REWRITE: it has no assertions, and pytest need not compile it for each run.
"""

from __future__ import annotations

import dis
import linecache
import re
import sys
import threading
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from types import CodeType, FrameType

    from patchvet_session import Session

# Enough to get from a test into what it tests, and too few to slow a long test down.
_FIRST_EVENTS = 4000
_STARTS_A_PROCESS = {"fork", "fork_exec", "forkpty", "posix_spawn", "posix_spawnp", "system"}


def _keeps_its_result(code: CodeType) -> bool:
    """By a decorator or in a global variable. Later tests may then use it without a call."""
    if dis.opmap["STORE_GLOBAL"] in code.co_code[::2]:
        return True
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :][:20]
    decorators = re.split(r"\b(?:def|class|lambda)\b", "".join(lines), maxsplit=1)[0]
    return re.search(r"@[\w.]*(cache|memo)", decorators) is not None


class Tracer:
    """A plugin. Unless it is to follow all calls, it follows only the start of each test's body."""

    def __init__(self, name_of: Callable[[pytest.Item], str], run: Session) -> None:
        self._name_of = name_of
        self._run = run
        self._all_calls = run.orders["calls"] == "all"
        self._events_left = 0
        # By identity, since hashing code is slow. Holding the objects keeps their ids apart.
        self._shared: dict[int, CodeType] = {}
        self._seen = self._shared
        self._callers: dict[int, tuple[CodeType, list[int]]] = {}
        self._shares: dict[int, bool] = {}
        self._sharing: FrameType | None = None  # The outermost call whose effects outlast a test.
        self._shared_process = False
        self._tests: list[str] = []
        self._opaque: set[int] = set()
        self._hook = self._on_event
        if self._all_calls:
            self._start()

    def _start(self) -> None:
        self._events_left = sys.maxsize if self._all_calls else _FIRST_EVENTS
        self._sharing = None
        threading.setprofile(self._hook)
        sys.setprofile(self._hook)

    def _outlasts_a_test(self, code: CodeType) -> bool:
        known = self._shares.get(id(code))
        if known is None:
            weighed = self._all_calls and bool(self._run.in_tree(code.co_filename))
            known = code.co_name == "<module>" or (weighed and _keeps_its_result(code))
            self._shares[id(code)] = known
        return known

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            code = frame.f_code
            if self._sharing is None and self._outlasts_a_test(code):
                self._sharing = frame
            (self._seen if self._sharing is None else self._shared)[id(code)] = code
        elif event == "return":
            if frame is self._sharing:
                self._sharing = None
        elif event == "c_call" and argument.__name__ in _STARTS_A_PROCESS and self._tests:
            self._opaque.add(len(self._tests) - 1)
            self._shared_process |= self._seen is self._shared
        self._events_left -= 1
        if self._events_left <= 0:
            sys.setprofile(None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        """With its set-up and teardown."""
        number = len(self._tests)
        self._tests.append(self._name_of(item))
        seen: dict[int, CodeType] = {}
        self._seen = seen
        yield
        self._seen = self._shared
        if self._shared_process:
            self._opaque.add(number)
        if self._all_calls and sys.getprofile() is not self._hook:
            self._opaque.add(number)
            self._start()
        for identity, code in list(seen.items()):
            self._callers.setdefault(identity, (code, []))[1].append(number)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        """The body of a test."""
        if not self._all_calls:
            self._start()
        yield
        if not self._all_calls:
            sys.setprofile(None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A fixture of a wider scope runs for one test, and serves many."""
        seen = self._seen
        if fixturedef.scope != "function":
            self._seen = self._shared
        yield
        self._seen = seen

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        """Sends what it has noted."""
        sys.setprofile(None)
        for identity, code in list(self._shared.items()):
            self._callers.setdefault(identity, (code, []))
        functions = [
            [
                self._run.in_tree(code.co_filename),
                code.co_firstlineno,
                max((line or 0 for _, line in dis.findlinestarts(code)), default=0),
                identity in self._shared,
                tests,
            ]
            for identity, (code, tests) in self._callers.items()
            # A lambda or a comprehension shares its lines with the code around it.
            if self._run.in_tree(code.co_filename) and not code.co_name.startswith("<")
        ]
        self._run.send("reach", tests=self._tests, functions=functions, opaque=sorted(self._opaque))
