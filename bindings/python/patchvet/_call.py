"""One call into the library: its cancellation, its callbacks and Ctrl-C."""

from __future__ import annotations

import ctypes
import json
import threading
from typing import Any, Callable

from ._library import ProgressCallback, library, raise_if_error
from ._results import Progress, decode

_thread = threading.local()


def in_callback() -> bool:
    """Whether this thread is inside `on_progress`, and so must not wait for its own call."""
    return getattr(_thread, "in_callback", False)


class Cancellation:
    """Stops the calls that it is given to, from any thread. Once cancelled, it stays so."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._cancelled = False
        self._calls: set[int] = set()

    def cancel(self) -> None:
        """Returns at once. The calls end as soon as their processes are gone."""
        with self._lock:
            self._cancelled = True
            for call in self._calls:
                library().patchvet_call_cancel(call)

    def _attach(self, call: int) -> None:
        with self._lock:
            self._calls.add(call)
            if self._cancelled:
                library().patchvet_call_cancel(call)

    def _detach(self, call: int) -> None:
        with self._lock:
            self._calls.discard(call)


def perform(
    job: Callable[[int, object], int | None],
    cancellations: list[Cancellation],
    on_progress: Callable[[Progress], object] | None,
) -> dict[str, Any]:
    """Runs `job(call, out)`, which returns an error or fills in a buffer, and parses the buffer."""
    own = Cancellation()
    raised: list[BaseException] = []
    answers: list[bytes] = []
    done = threading.Event()

    def report(_user: int | None, event: bytes) -> None:
        _thread.in_callback = True
        try:
            if on_progress is not None and not raised:
                on_progress(decode(Progress, json.loads(event)))
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread.
            raised.append(error)
            own.cancel()
        finally:
            _thread.in_callback = False

    def work() -> None:
        try:
            answers.append(_call(job, [own, *cancellations], report if on_progress else None))
        except BaseException as error:  # noqa: BLE001 - likewise.
            raised.append(error)
        finally:
            done.set()

    if threading.current_thread() is threading.main_thread():
        # Python runs signal handlers only there, and not while that thread is in C.
        worker = threading.Thread(target=work, name="patchvet", daemon=True)
        try:
            worker.start()
            done.wait()
        except BaseException:
            own.cancel()
            if worker.ident is not None:
                done.wait()
            raise
    else:
        work()
    if raised:
        raise raised[0]
    answer: dict[str, Any] = json.loads(answers[0])
    return answer


def _call(
    job: Callable[[int, object], int | None],
    cancellations: list[Cancellation],
    report: Callable[[int | None, bytes], None] | None,
) -> bytes:
    call: int | None = library().patchvet_call_new()
    if not call:
        raise MemoryError
    buffer = ctypes.c_void_p()
    try:
        for cancellation in cancellations:
            cancellation._attach(call)
        if report is not None:
            callback = ProgressCallback(report)
            library().patchvet_call_set_progress(call, callback, None)
        raise_if_error(job(call, ctypes.byref(buffer)))
        answer: bytes = library().patchvet_buffer_data(buffer)
        return answer
    finally:
        for cancellation in cancellations:
            cancellation._detach(call)
        library().patchvet_call_free(call)
        library().patchvet_buffer_free(buffer)
