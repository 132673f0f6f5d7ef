"""The engine."""

from __future__ import annotations

import ctypes
import functools
import json
import os
from typing import TYPE_CHECKING

from . import _schema as v1
from ._call import Hooks
from ._decode import decode
from ._errors import InvalidArgumentError
from ._handle import Handle
from ._library import library, raise_if_error
from ._options import as_bytes, encode
from ._records import Records
from ._workspace import Workspace

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from typing_extensions import Self, Unpack

    from ._call import Cancellation, OnOutput, OnProgress
    from ._gates import Gates
    from ._options import Path, Size
    from ._schema import EngineOptions, FileEdit, JudgeOptions, SandboxOptions, SolveOptions
    from ._solving import Generator


def version() -> str:
    """Of the library that is loaded."""
    text: bytes = library().patchvet_version()
    return text.decode()


@functools.lru_cache(maxsize=4)
def _unpickled(_identity: bytes, options: bytes) -> Engine:
    """A pool's worker gets the same engine with each of its tasks, and so keeps it warm."""
    return Engine(**json.loads(options))


def _unpickle(identity: bytes, options: bytes) -> Engine:
    if _unpickled(identity, options)._closed:
        _unpickled.cache_clear()
    return _unpickled(identity, options)


class Engine(Records):
    """Keeps sandboxes and interpreters warm between calls. Threads may share one.

    `on_progress` and `on_output` are called from another thread. If one raises, the call is
    cancelled and the exception is raised again. Ctrl-C cancels a call too.

    `gates` are static checks of your own, by name. Each takes a GateRequest, and returns or yields
    Findings. They may be called from several threads at once, and may raise as those two may.

    In another process, whether inherited by fork or pickled, it is an engine of that process's
    own, with the same options, cache and store.
    """

    def __init__(self, **options: Unpack[EngineOptions]) -> None:
        self._options = encode(options)
        self._identity = os.urandom(16)
        self._closed = False
        self._by_process = {os.getpid(): self._open()}

    def _open(self) -> Handle:
        handle = Handle("engine")
        raise_if_error(library().patchvet_engine_new(self._options, ctypes.byref(handle.pointer)))
        return handle

    @property
    def _handle(self) -> Handle:
        # In a forked child the engine's threads are gone, and its sandboxes are the parent's.
        process = os.getpid()
        if process in self._by_process:
            return self._by_process[process]
        if self._closed:
            raise InvalidArgumentError("the engine is closed")
        return self._by_process.setdefault(process, self._open())

    def __reduce__(self) -> tuple[object, tuple[bytes, bytes]]:
        if self._closed:
            raise InvalidArgumentError("the engine is closed")
        return _unpickle, (self._identity, self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls under way, closes the workspaces, and waits until nothing is left."""
        self._closed = True
        if handle := self._by_process.get(os.getpid()):
            handle.close()

    def verify(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        task: str = "",
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[JudgeOptions],
    ) -> v1.Verdict:
        """Gates the patch, runs the tests and compares them with the base.

        With no `patch` and no `edits`, judges the uncommitted work. With a `task`, also runs the
        examples in its text on both sides.
        """
        hooks = Hooks(cancellation, on_progress, gates=gates)
        request = {"repo": repo, "task": task, **options}
        return self._handle.ask_about_patch("verify", request, patch, hooks)

    def verify_many(
        self,
        repo: Path = ".",
        patches: Iterable[str | bytes] = (),
        *,
        task: str = "",
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[JudgeOptions],
    ) -> list[v1.Verdict]:
        """Judges each patch against the same base, on all cores. The verdicts are in order."""
        if isinstance(patches, (str, bytes)):
            raise TypeError("`patches` is a list of patches; for one, use verify")
        texts = [as_bytes(patch, "a patch") for patch in patches]
        count = len(texts)
        lists = (
            (ctypes.c_char_p * count)(*texts),
            (ctypes.c_size_t * count)(*map(len, texts)),
            count,
        )
        hooks = Hooks(cancellation, on_progress, gates=gates)
        request = {"repo": repo, "task": task, **options}
        answer = self._handle.ask("verify_many", request, lists, hooks)
        return [decode(v1.Verdict, verdict) for verdict in answer["verdicts"]]

    def check(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[JudgeOptions],
    ) -> v1.Verdict:
        """Reads the edit and runs the static gates only."""
        hooks = Hooks(cancellation, on_progress, gates=gates)
        return self._handle.ask_about_patch("check", {"repo": repo, **options}, patch, hooks)

    def apply(
        self,
        repo: Path = ".",
        patch: str | bytes | None = None,
        *,
        edits: Sequence[FileEdit] = (),
        exclude: Sequence[str] = (),
        dry_run: bool = False,
    ) -> v1.Verdict:
        """Writes the edit to the working tree, whole or not at all, without judging it."""
        request = {"repo": repo, "edits": edits, "exclude": exclude, "dry_run": dry_run}
        return self._handle.ask_about_patch("apply", request, patch)

    def run(
        self,
        command: Sequence[Path],
        repo: Path = ".",
        *,
        stdin: str | bytes = "",
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        on_output: OnOutput | None = None,
        **options: Unpack[SandboxOptions],
    ) -> v1.RunResult:
        """Runs one command in the sandbox, on a throw-away copy of the project.

        `on_output` gets "stdout" or "stderr", and the bytes as they come.
        """
        hooks = (cancellation, on_progress, on_output)
        return self._handle.run(command, stdin, {"repo": repo, **options}, hooks)

    def solve(
        self,
        repo: Path = ".",
        task: str = "",
        generator: Generator | None = None,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[SolveOptions],
    ) -> v1.Solution:
        """Generates, judges and repairs until a patch is accepted. It writes nothing.

        With several candidates, `generator` is called from several threads at once. If it raises,
        the call is cancelled and the exception is raised again.
        """
        hooks = Hooks(cancellation, on_progress, generator=generator, gates=gates)
        request = {"repo": repo, "task": task, **options}
        return decode(v1.Solution, self._handle.ask("solve", request, (), hooks))

    def workspace(
        self,
        repo: Path = ".",
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> Workspace:
        """A scratch copy whose files last between commands. `options` hold for all its calls."""
        request = encode({"repo": repo, **options})
        made = Handle("workspace", self._handle)

        def open_it(call: int, _: object) -> int | None:
            with made.in_use() as out:
                new = library().patchvet_workspace_new
                error: int | None = new(self._handle.pointer, request, call, ctypes.byref(out))
                return error

        try:
            self._handle.call(open_it, Hooks(cancellation, on_progress))
        except BaseException:
            made.close()
            raise
        return Workspace(made, self._handle)

    def backtest(
        self,
        repo: Path = ".",
        *,
        commits: int | None = None,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> v1.Backtest:
        """Judges each of the last commits, 10 by default, against its parent."""
        request = {"repo": repo, "commits": commits, **options}
        hooks = Hooks(cancellation, on_progress)
        return decode(v1.Backtest, self._handle.ask("backtest", request, hooks=hooks))

    def doctor(
        self,
        repo: Path = ".",
        *,
        test_command: str | None = None,
        **options: Unpack[SandboxOptions],
    ) -> v1.Diagnosis:
        """Tries the sandbox and looks at the project, running none of its code."""
        request = {"repo": repo, "test_command": test_command, **options}
        return decode(v1.Diagnosis, self._handle.ask("doctor", request))

    def trust(self, repo: Path = ".", *, base: str | None = None, revoke: bool = False) -> v1.Grant:
        """Grants what the base's patchvet.toml asks of the host, until that file changes."""
        request = {"repo": repo, "base": base, "revoke": revoke}
        return decode(v1.Grant, self._handle.ask("trust", request))

    def cache(
        self, *, prune: bool = False, prune_to: Size | None = None, clear: bool = False
    ) -> v1.CacheReport:
        """What the cache holds, after pruning it to its cap or to a size, or clearing it."""
        request = {"prune": prune, "prune_to": prune_to, "clear": clear}
        return decode(v1.CacheReport, self._handle.ask("cache", request))
