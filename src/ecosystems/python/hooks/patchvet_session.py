"""The test protocol for pytest and unittest: reads the orders, and writes the events.

It runs in the project's interpreter, so it keeps to Python 3.7. PYTEST_DONT_REWRITE: the fork
server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import binascii
import contextlib
import errno
import faulthandler
import inspect
import json
import os
import re
import sys
import threading
import traceback
from typing import TYPE_CHECKING, Any

from patchvet_observing import UnhandledErrors, printable

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_LONGEST_MESSAGE = 4000
_MOST_FRAMES = 12
# With its escapes, a part still fits a write that is never mixed with another.
_PART = 1900
# For a canary test: methods of a TestCase, with arguments for which they must raise.
FALSE_FOR_UNITTEST: tuple[tuple[Any, ...], ...] = (
    ("assertEqual", 1, 2),
    ("assertEqual", [], [0]),
    ("assertEqual", "1", "2"),
    ("assertNotEqual", 1, 1),
    ("assertAlmostEqual", 1.0, 2.0),
    ("assertTrue", False),
    ("assertFalse", True),
    ("assertIs", 1, None),
    ("assertIsNone", 1),
    ("assertIn", 1, ()),
    ("assertIsInstance", 1, str),
    ("assertGreater", 1, 2),
    ("assertLess", 2, 1),
    ("assertRaises", KeyError, int),
    ("assertRaisesRegex", KeyError, "", int),
    ("fail",),
)

# Bound now, because tests replace such things with mocks.
_write, _getpid, _thread_id = os.write, os.getpid, threading.get_ident
_encode = json.JSONEncoder().encode


def shorten(text: str) -> str:
    """For a message."""
    half = _LONGEST_MESSAGE // 2
    return printable(text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} ... {text[-half:]}")


def unique_ids(names: Iterable[str]) -> Iterator[str]:
    """Numbers the repeats."""
    uses: dict[str, int] = {}
    for name in names:
        uses[name] = count = uses.get(name, 0) + 1
        yield printable(name if count == 1 else f"{name} #{count}")


def _hash(text: str) -> str:
    return str(binascii.crc32("".join(text.split()).encode(errors="replace")))


def code_hash(function: Any) -> str:
    """Without its decorators and its name, so that a renamed test is known again."""
    try:
        source = inspect.getsource(function)
    except Exception:  # noqa: BLE001 - what cannot be read is simply not compared.
        return ""
    return _hash(re.split(r"\bdef \w+", source, maxsplit=1)[-1])


def example_hashes(doctest: Any) -> str:
    """Of each example's code, and of what it expects."""
    examples = doctest.examples if doctest else []
    return " ".join(f"{_hash(example.source)}:{_hash(example.want)}" for example in examples)


def as_expected(failure: dict[str, Any]) -> dict[str, Any]:
    """The result of a test that has failed, and is marked as expected to."""
    summary = f"{failure['exception']}: {failure['message']}".rstrip(": ")
    message = f"marked as expected to fail\n{summary}"
    return {**failure, "status": "skipped", "exception": "xfail", "message": message}


class Session:
    """Takes the protocol's variables, since a runner that the tests start must not report here."""

    def __init__(self, *assertions: type[BaseException]) -> None:
        with open(os.environ.pop("PATCHVET_ORDERS"), "rb") as file:
            self.orders: dict[str, Any] = json.load(file)
        del os.environ["PATCHVET_TESTS"]
        self.workspace = os.environ.pop("PATCHVET_WORKSPACE")
        self.project = os.path.join(self.workspace, self.orders["project"])
        self._pipe = os.open(os.environ.pop("PATCHVET_REPORT"), os.O_WRONLY)
        self._pid = _getpid()
        self._assertions: tuple[type[BaseException], ...] = (AssertionError, *assertions)
        self._tolerated = set(self.orders["tolerated"] or ())
        self._not_found: set[str] = set()
        self.unhandled = UnhandledErrors(self.describe, self.send)
        self._stderr = os.dup(2) if self.orders["trace_every"] else None  # Before any capture.
        self.should_stop = False  # The run is to fail fast, and has.

    def redirect_imports(self) -> None:
        """Where the tests run in a copy of the checkout."""
        checkout = "/".join(self.orders["checkout"])
        if checkout != self.workspace:
            import patchvet_editable

            patchvet_editable.redirect(checkout, self.workspace)

    def send(self, event: str, **fields: object) -> None:
        """Writes one event. A process that a test has forked stays silent."""
        if _getpid() != self._pid:
            return
        text = _encode({"event": event, "worker": str(self._pid), **fields})
        if len(text) <= 2 * _PART:
            _write(self._pipe, f"{text}\n".encode())
            return
        part: dict[str, object] = {"event": "part", "worker": f"{self._pid}.{_thread_id()}"}
        for at in range(0, len(text), _PART):
            part.update(text=text[at : at + _PART], more=at + _PART < len(text))
            _write(self._pipe, f"{_encode(part)}\n".encode())

    def enter(self, place: str = "") -> None:
        """The file or module to blame if the run dies outside a test."""
        self.send("enter", id=printable(place))
        self._watch()

    def start(self, test: str) -> None:
        """If it gets no result, the run died in it."""
        self.send("start", id=test)
        self._watch()

    def _watch(self) -> None:
        """Has the stack printed now and then, from here on, so that a hang can be placed."""
        if self._stderr is not None:
            every = self.orders["trace_every"]
            faulthandler.dump_traceback_later(every, repeat=True, file=self._stderr)

    def report(self, test: str, result: dict[str, Any]) -> None:
        """A second failure of a test adds to its first."""
        self.send("result", id=test, **result)
        if result["status"] == "failed" and self.orders["tolerated"] is not None:
            self.should_stop |= test not in self._tolerated

    def in_tree(self, path: str | None) -> str:
        """From the tree's root. Empty unless the file is the project's own."""
        if not path or not path.startswith(self.workspace + "/") or "/site-packages/" in path:
            return ""
        return printable(path[len(self.workspace) + 1 :])

    def _frames(self, error: BaseException) -> list[list[Any]]:
        frames: list[list[Any]] = []
        for frame, line in traceback.walk_tb(error.__traceback__):
            place = [self.in_tree(frame.f_code.co_filename), line or 0, frame.f_code.co_name]
            if place[0] and place not in frames[-3:]:
                frames.append(place)
        return frames if len(frames) <= _MOST_FRAMES else frames[:2] + frames[2 - _MOST_FRAMES :]

    def describe(self, error: BaseException) -> dict[str, Any]:
        """An exception as the fields of an event."""
        message, kind = "", "exception"
        with contextlib.suppress(Exception):  # The project's own __str__ may be broken.
            message = str(error).replace("Use -v to get more diff", "").rstrip()
        frames = self._frames(error)
        if isinstance(error, self._assertions):
            kind = "assertion"
        elif isinstance(error, SyntaxError) and self.in_tree(error.filename):
            frames.append([self.in_tree(error.filename), error.lineno or 0, ""])
        elif isinstance(error, ModuleNotFoundError) and error.name:
            kind = "dependency"
            self._not_found.add(error.name)
        elif isinstance(error, MemoryError) or (
            isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)
        ):
            kind = "limit"
        return {
            "status": "failed",
            "kind": kind,
            "exception": type(error).__name__,
            "message": shorten(message),
            "frames": frames,
        }

    def end(self) -> None:
        """Also says which of the patched modules came from an installed copy, or not at all."""
        if self._stderr is not None:
            faulthandler.cancel_dump_traceback_later()
        for name in self.orders["modules"]:
            path = getattr(sys.modules.get(name), "__file__", None)
            if isinstance(path, str) and self._is_a_copy(os.path.realpath(path)):
                self.send("elsewhere", path=printable(path))
        changed = {name.partition(".")[0] for name in self.orders["modules"]}
        for name in changed.intersection(self._not_found).difference(sys.modules):
            self.send("environment", message=f"No module named '{name}'")
        self.send("end")

    def _is_a_copy(self, path: str) -> bool:
        standard_library = os.path.dirname(os.path.realpath(os.__file__)) + "/"
        return re.search("/(site|dist)-packages/", path) is not None or not path.startswith(
            (os.path.realpath(self.workspace) + "/", standard_library)
        )
