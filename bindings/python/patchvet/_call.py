"""One call into the library: its cancellation, its callbacks and Ctrl-C."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import threading
from collections.abc import Iterator
from typing import Callable, Literal, NamedTuple

from . import _schema as v1
from ._decode import decode
from ._gates import Gates, answer_gate
from ._library import (
    GateCallback,
    GeneratorCallback,
    OutputCallback,
    ProgressCallback,
    library,
    raise_if_error,
)
from ._options import as_c_string
from ._solving import Generator, answer
from ._stand_in import hand_over

OnProgress = Callable[["v1.Progress"], object]
OnOutput = Callable[[Literal["stdout", "stderr"], bytes], object]
# Takes the call and a place for a buffer, and returns an error or None.
Job = Callable[[int, object], "int | None"]

_thread = threading.local()


def in_callback() -> bool:
    """Whether this thread is inside a callback, and so must not wait for its own call."""
    return getattr(_thread, "calling_back", None) is not None


def own_call_is_cancelled() -> bool:
    """From within a callback."""
    call: _Call = _thread.calling_back
    return any(cancellation._cancelled for cancellation in call.cancellations)


@contextlib.contextmanager
def cancelled_by(cancellation: Cancellation) -> Iterator[None]:
    """It then stops every call that this thread makes."""
    _thread.cancellation = cancellation
    try:
        yield
    finally:
        del _thread.cancellation


class Cancellation:
    """Stops the calls that it is given to, from any thread. Once cancelled, it stays so."""

    def __init__(self) -> None:
        self._cancelled = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._calls: set[int] = set()
        self._process = os.getpid()

    def _own_lock(self) -> threading.RLock:
        # A forked child has copies of the parent's calls, and to cancel one would reach the parent.
        if self._process != os.getpid():
            self._start_afresh()
        return self._lock

    def cancel(self) -> None:
        """Returns at once. The calls end as soon as their processes are gone."""
        with self._own_lock():
            self._cancelled = True
            for call in self._calls:
                library().patchvet_call_cancel(call)

    def _attach(self, call: int) -> None:
        with self._own_lock():
            self._calls.add(call)
            if self._cancelled:
                library().patchvet_call_cancel(call)

    def _detach(self, call: int) -> None:
        with self._own_lock():
            self._calls.discard(call)


class Hooks(NamedTuple):
    """What the caller attaches to one call."""

    cancellation: Cancellation | None = None
    on_progress: OnProgress | None = None
    on_output: OnOutput | None = None
    input_descriptor: int = -1
    generator: Generator | None = None
    gates: Gates | None = None


def perform(job: Job, hooks: Hooks, closings: list[Cancellation]) -> bytes:
    """Runs `job` and returns what it put in the buffer, if anything."""
    call = _Call(job, hooks, closings)
    if threading.current_thread() is threading.main_thread():
        # Python runs signal handlers only there, and not while that thread is in C.
        ended = threading.Lock()
        ended.acquire()
        try:
            hand_over(call.work, ended.release)
            ended.acquire()
        except BaseException:
            call.own.cancel()
            if call.under_way:
                ended.acquire()
            raise
    else:
        call.work()
    if call.raised:
        raise call.raised[0]
    return call.answer


class _Call:
    def __init__(self, job: Job, hooks: Hooks, closings: list[Cancellation]) -> None:
        self._job = job
        self._hooks = hooks
        self.own = Cancellation()
        others = [hooks.cancellation, getattr(_thread, "cancellation", None)]
        self.cancellations = [self.own, *closings, *filter(None, others)]
        self.raised: list[BaseException] = []
        self.answer = b""
        self.under_way = False

    def work(self) -> None:
        self.under_way = True
        try:
            self.answer = self._call()
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread.
            self.raised.append(error)
        finally:
            self.under_way = False

    def _call(self) -> bytes:
        call: int | None = library().patchvet_call_new()
        if not call:
            raise MemoryError
        buffer = ctypes.c_void_p()
        try:
            for cancellation in self.cancellations:
                cancellation._attach(call)
            if self._hooks.on_progress is not None:
                on_progress = ProgressCallback(self._report_progress)
                library().patchvet_call_set_progress(call, on_progress, None)
            if self._hooks.on_output is not None:
                on_output = OutputCallback(self._report_output)
                library().patchvet_call_set_output(call, on_output, None)
            if self._hooks.generator is not None:
                generate = GeneratorCallback(self._generate)
                library().patchvet_call_set_generator(call, generate, None)
            gate = GateCallback(self._ask_gate) if self._hooks.gates else None
            for name in map(as_c_string, self._hooks.gates or ()):
                raise_if_error(library().patchvet_call_add_gate(call, name, gate, None))
            library().patchvet_call_set_input(call, self._hooks.input_descriptor)
            raise_if_error(self._job(call, ctypes.byref(buffer)))
            size = library().patchvet_buffer_size(buffer)
            return ctypes.string_at(library().patchvet_buffer_data(buffer), size)
        finally:
            for cancellation in self.cancellations:
                cancellation._detach(call)
            library().patchvet_call_free(call)
            library().patchvet_buffer_free(buffer)

    def _report_progress(self, _user: int | None, event: bytes) -> None:
        self._report(self._hooks.on_progress, decode(v1.Progress, json.loads(event)))

    def _report_output(self, _user: int | None, stream: int, start: int, size: int) -> None:
        name = "stdout" if stream == 1 else "stderr"
        self._report(self._hooks.on_output, name, ctypes.string_at(start, size))

    def _generate(self, _user: int | None, request: bytes, reply: int) -> None:
        self._report(answer, self._hooks.generator, request, reply)

    def _ask_gate(self, _user: int | None, request: bytes, reply: int) -> None:
        self._report(answer_gate, self._hooks.gates, request, reply)

    def _report(self, callback: Callable[..., object] | None, *arguments: object) -> None:
        outer = getattr(_thread, "calling_back", None)
        _thread.calling_back = self
        try:
            if callback is not None and not self.raised:
                callback(*arguments)
        except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread.
            self.raised.append(error)
            self.own.cancel()
        finally:
            _thread.calling_back = outer
