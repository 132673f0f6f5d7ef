"""The engine."""

from __future__ import annotations

import contextlib
import ctypes
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any, Callable

from ._call import Cancellation, in_callback, perform
from ._errors import InvalidArgumentError
from ._library import library, raise_if_error
from ._options import encode
from ._results import Diagnosis, Grant, Progress, RunResult, Verdict, decode

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from typing_extensions import Self, Unpack

    from ._options import FileEdit, JudgeOptions, Path, SandboxOptions

    OnProgress = Callable[[Progress], object]


def version() -> str:
    """Of the library that is loaded."""
    text: bytes = library().patchvet_version()
    return text.decode()


def _as_bytes(patch: str | bytes) -> bytes:
    if isinstance(patch, str):
        return patch.encode(errors="surrogateescape")
    if isinstance(patch, (bytes, bytearray, memoryview)):
        return bytes(patch)
    raise TypeError(f"a patch is its text, as str or bytes, not a {type(patch).__name__}")


def _free(handle: ctypes.c_void_p, owner: int) -> None:
    # In a forked child the engine's threads are gone, and its sandboxes are the parent's.
    if os.getpid() == owner:
        library().patchvet_engine_free(handle)


class Engine:
    """Keeps sandboxes and interpreters warm between calls. Threads may share one.

    `on_progress` is called from another thread. If it raises, the call is cancelled and the
    exception is raised again. Ctrl-C cancels a call too.
    """

    def __init__(
        self,
        *,
        home: Path | None = None,
        jobs: int | None = None,
        cold: bool = False,
        cgroup: Path | None = None,
        read_only: Sequence[Path] = (),
    ) -> None:
        options = {
            "home": home,
            "jobs": jobs,
            "cold": cold,
            "cgroup": cgroup,
            "read_only": read_only,
        }
        self._handle = ctypes.c_void_p()
        raise_if_error(library().patchvet_engine_new(encode(options), ctypes.byref(self._handle)))
        self._owner = os.getpid()
        self._finalizer = weakref.finalize(self, _free, self._handle, self._owner)
        # At exit a daemon thread may still be in a call. The launcher cleans up by itself.
        self._finalizer.atexit = False
        self._closing = Cancellation()
        self._idle = threading.Condition()
        self._calls = 0
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls that are under way, and waits until nothing of the engine is left."""
        if os.getpid() != self._owner:
            return
        self._closing.cancel()
        with self._idle:
            self._closed = True
            if in_callback():
                return  # The engine is freed when it is collected.
            self._idle.wait_for(lambda: self._calls == 0)
        self._finalizer()

    def verify(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> Verdict:
        """Gates the patch, runs the tests and compares them with the base.

        With no `patch` and no `edits`, judges the uncommitted work.
        """
        return self._on_patch("verify", {"repo": repo, **options}, patch, cancellation, on_progress)

    def verify_many(
        self,
        repo: Path = ".",
        patches: Iterable[str | bytes] = (),
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> list[Verdict]:
        """Judges each patch against the same base, on all cores. The verdicts are in order."""
        if isinstance(patches, (str, bytes)):
            raise TypeError("`patches` is a list of patches; for one, use verify")
        texts = [_as_bytes(patch) for patch in patches]
        count = len(texts)
        lists = (
            (ctypes.c_char_p * count)(*texts),
            (ctypes.c_size_t * count)(*map(len, texts)),
            count,
        )
        answer = self._perform(
            "verify_many", {"repo": repo, **options}, lists, cancellation, on_progress
        )
        return [decode(Verdict, verdict) for verdict in answer["verdicts"]]

    def check(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> Verdict:
        """Reads the edit and runs the static gates only."""
        return self._on_patch("check", {"repo": repo, **options}, patch, cancellation, on_progress)

    def apply(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        edits: Sequence[FileEdit] = (),
        exclude: Sequence[str] = (),
        dry_run: bool = False,
    ) -> Verdict:
        """Writes the edit to the working tree, whole or not at all, without judging it."""
        request = {"repo": repo, "edits": edits, "exclude": exclude, "dry_run": dry_run}
        return self._on_patch("apply", request, patch, None, None)

    def run(
        self,
        command: Sequence[Path],
        repo: Path = ".",
        *,
        stdin: str = "",
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[SandboxOptions],
    ) -> RunResult:
        """Runs one command in the sandbox, on a throw-away copy of the project."""
        if isinstance(command, (str, bytes)) or not isinstance(stdin, str):
            raise TypeError('`command` is a list, such as ["sh", "-c", "..."], and `stdin` is text')
        request = {"repo": repo, "command": command, "stdin": stdin, **options}
        return decode(RunResult, self._perform("run", request, (), cancellation, on_progress))

    def doctor(
        self,
        repo: Path = ".",
        *,
        test_command: str | None = None,
        **options: Unpack[SandboxOptions],
    ) -> Diagnosis:
        """Tries the sandbox and looks at the project, running none of its code."""
        request = {"repo": repo, "test_command": test_command, **options}
        return decode(Diagnosis, self._perform("doctor", request, (), None, None))

    def trust(self, repo: Path = ".", *, base: str | None = None, revoke: bool = False) -> Grant:
        """Grants what the base's patchvet.toml asks of the host, until that file changes."""
        request = {"repo": repo, "base": base, "revoke": revoke}
        return decode(Grant, self._perform("trust", request, (), None, None))

    def _on_patch(
        self,
        job: str,
        request: dict[str, Any],
        patch: str | bytes | None,
        cancellation: Cancellation | None,
        on_progress: OnProgress | None,
    ) -> Verdict:
        text = None if patch is None else _as_bytes(patch)
        return decode(
            Verdict,
            self._perform(job, request, (text, len(text or b"")), cancellation, on_progress),
        )

    def _perform(
        self,
        job: str,
        request: dict[str, Any],
        operands: tuple[object, ...],
        cancellation: Cancellation | None,
        on_progress: OnProgress | None,
    ) -> dict[str, Any]:
        if os.getpid() != self._owner:
            raise InvalidArgumentError("an engine does not survive fork; make one in the child")
        function = getattr(library(), "patchvet_" + job)
        encoded = encode(request)

        def call_library(call: int, out: object) -> int | None:
            with self._in_use():
                error: int | None = function(self._handle, encoded, *operands, call, out)
                return error

        cancellations = [self._closing] if cancellation is None else [self._closing, cancellation]
        return perform(call_library, cancellations, on_progress)

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._idle:
            if self._closed:
                raise InvalidArgumentError("the engine is closed")
            self._calls += 1
        try:
            yield
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()
