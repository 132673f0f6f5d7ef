"""What the pytest and unittest runners note of a test beside its status.

It runs in the project's interpreter, so it keeps to Python 3.7. PYTEST_DONT_REWRITE: the fork
server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import atexit
import gc
import logging
import os
import re
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

_LONGEST_LABEL = 200
_MOST_LABELS = 10000
# Addresses, the ids of mocks, UUIDs, temporary names and readings of a clock.
_VARYING = re.compile(
    r"(?<=at 0x)[0-9a-f]+|(?<=id=')\d+|[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
    r"|(?<=/tmp)\w{8}|\d\d:\d\d:\d\d\.\d+|\b\d{10}\.\d+|(?<=datetime\()[\d, ]+"
)

# Bound now, because tests replace such things with mocks.
_process_time, _times, _collect = time.process_time, os.times, gc.collect


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    times = _times()
    return _process_time() + times.children_user + times.children_system


def printable(text: str) -> str:
    """Without lone surrogates, which JSON readers refuse."""
    return text.encode(errors="backslashreplace").decode()


def is_subtest(test: object) -> bool:
    """unittest reports a subtest's skip as it does a test's."""
    return hasattr(test, "_subDescription")


def description_of(subtest: Any) -> str:
    """The message and the parameters of one of unittest's subtests."""
    try:
        return str(subtest._subDescription())
    except Exception:  # noqa: BLE001 - the project's own __repr__ may be broken.
        return "(<subtest>)"


class Subtests:
    """Those of one test, by labels that are the same in each run."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}
        self.labels: dict[str, list[str]] = {"passed": [], "failed": [], "skipped": []}

    def add(self, status: str, description: str) -> None:
        """Those that look alike are numbered, whatever their status."""
        label = printable(_VARYING.sub("...", description[: 2 * _LONGEST_LABEL])[:_LONGEST_LABEL])
        self._uses[label] = count = self._uses.get(label, 0) + 1
        if len(self.labels[status]) < _MOST_LABELS:
            self.labels[status].append(label if count == 1 else f"{label} #{count}")

    def sum_up(self, result: dict[str, Any]) -> None:
        """Completes the test's own result. Its subtests skip it only if they all skip."""
        failed, skipped = self.labels["failed"], self.labels["skipped"]
        if failed and (result["status"] == "failed" or result.get("exception") == "xfail"):
            result["failed_subtests"] = failed
            more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
            result["message"] = f"{result.get('message', '')}\nin the subtest {failed[0]}{more}"
        elif skipped and result["status"] == "passed":
            result["message"] = f"{len(skipped)} of its subtests skipped: {', '.join(skipped[:10])}"
            if not self.labels["passed"]:
                result["status"] = "skipped"


class UnhandledErrors:
    """Errors in threads, in destructors and in asyncio's tasks, which fail no test."""

    def __init__(
        self, describe: Callable[[BaseException], dict[str, Any]], send: Callable[..., None]
    ) -> None:
        self.test = ""  # The one that is running.
        self._describe, self._send = describe, send
        self._seen: set[str] = set()
        self._unsent: list[dict[str, Any]] = []
        self._default_hooks = [getattr(threading, "excepthook", None)]
        self._default_hooks.append(getattr(sys, "unraisablehook", None))
        self.watch()
        self._watch_asyncio()
        atexit.register(self._finish)

    def watch(self) -> None:
        """Goes ahead of Python's or pytest's hooks. With a hook of its own, a test handles them."""
        for module, name in ((threading, "excepthook"), (sys, "unraisablehook")):
            hook = getattr(module, name, None)  # Python 3.7 has neither.
            origin = getattr(getattr(hook, "func", hook), "__module__", None) or ""
            if hook is not None and (hook in self._default_hooks or origin.startswith("_pytest.")):
                setattr(module, name, self._ahead_of(hook))

    def _ahead_of(self, hook: Callable[[Any], object]) -> Callable[[Any], None]:
        def note_and_pass_on(arguments: Any) -> None:
            self._note(arguments.exc_value)
            hook(arguments)

        return note_and_pass_on

    def _watch_asyncio(self) -> None:
        """A loop without a handler logs them. Levels and filters come into play after this call."""
        logger = logging.getLogger("asyncio")
        log = logger.error

        def note_and_log(*arguments: Any, **options: Any) -> None:
            if isinstance(options.get("exc_info"), tuple):
                self._note(options["exc_info"][1])
            log(*arguments, **options)

        logger.error = note_and_log  # type: ignore[method-assign]

    def _note(self, error: BaseException | None) -> None:
        """Only queues it: this may be any thread, or the collector in the middle of an event."""
        if error is None or isinstance(error, SystemExit):  # That is how a thread quits.
            return
        fields = {**self._describe(error), "id": self.test}
        key = repr((self.test, fields["exception"], fields["frames"]))
        if key not in self._seen:
            self._seen.add(key)
            self._unsent.append(fields)

    def flush(self) -> None:
        """From the main thread."""
        while self._unsent:
            self._send("unhandled", **self._unsent.pop(0))

    def _finish(self) -> None:
        """Without a collection, it would be chance whether an error in a cycle ever shows."""
        _collect()
        self.flush()
