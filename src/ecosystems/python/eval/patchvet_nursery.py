"""Makes the samples' processes, from a process that has seen no test and no other sample.

This runs in the user's interpreter, so it keeps to Python 3.7 and the standard library.
"""

from __future__ import annotations

import _socket
import array
import contextlib
import ctypes
import gc
import os
import signal
from typing import Callable, NoReturn

_PR_SET_DUMPABLE = 4
_PR_SET_SECCOMP = 22
_SECCOMP_MODE_FILTER = 2
_prctl = ctypes.CDLL(None).prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def load_filter(instructions: bytes) -> None:
    """Puts this process under one more seccomp filter."""
    program = _Filter(len(instructions) // 8, instructions)
    if _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program), 0, 0) != 0:
        raise OSError("cannot load the seccomp filter")


class Child:
    """A process of the nursery's, and the pipes to it."""

    def __init__(self, channel: _socket.socket) -> None:
        pid, rights, _, _ = channel.recvmsg(64, _socket.CMSG_SPACE(8))
        self.pid = int(pid)
        self.reading, self.writing = array.array("i", rights[0][2])
        self.status: int | None = None
        self.cpu_seconds = 0.0
        self._channel = channel

    def ending(self) -> int:
        """A descriptor that can be read once the process has ended."""
        return self._channel.fileno()

    def wait(self) -> int:
        """Its status."""
        if self.status is None:
            status, seconds = self._channel.recv(64).split()
            self.status, self.cpu_seconds = int(status), float(seconds)
        return self.status

    def close(self) -> None:
        """Ends it."""
        if self.status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        self.wait()
        os.close(self.reading)
        os.close(self.writing)


class Nursery:
    """Has one child at a time, which runs `life` on its ends of the two pipes."""

    def __init__(self, life: Callable[[int, int], object]) -> None:
        # A child has this process's user, and could otherwise open its memory and descriptors.
        if _prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
            raise SystemExit("cannot hide the tests from the sample")
        # The collector would otherwise visit, and so copy, every page in every fork.
        gc.freeze()
        self._channel, theirs = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        if os.fork() == 0:
            try:
                self._channel.close()
                _serve(theirs, life)
            finally:
                os._exit(1)
        theirs.close()

    def next_child(self) -> Child:
        """The one before it must have been closed."""
        return Child(self._channel)


def _serve(channel: _socket.socket, life: Callable[[int, int], object]) -> NoReturn:
    # As in human-eval, output is dropped and reading input is an error.
    nothing = os.open(os.devnull, os.O_WRONLY)
    for stream in range(3):
        os.dup2(nothing, stream)
    os.close(nothing)
    while True:
        questions, answers = os.pipe(), os.pipe()
        pid = os.fork()
        if pid == 0:
            channel.close()
            os.close(questions[1])
            os.close(answers[0])
            life(questions[0], answers[1])
            os._exit(1)
        ends = array.array("i", (answers[0], questions[1]))
        channel.sendmsg([b"%d" % pid], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, ends)])
        for descriptor in (*questions, *answers):
            os.close(descriptor)
        _, status, usage = os.wait4(pid, 0)
        channel.send(b"%d %f" % (status, usage.ru_utime + usage.ru_stime))
