"""A scratch copy of a project, for agents that work by tools."""

from __future__ import annotations

import ctypes
import json
from typing import TYPE_CHECKING, NoReturn

from . import _schema as v1
from ._call import Hooks
from ._decode import decode
from ._handle import Handle
from ._library import library, raise_if_error
from ._options import as_bytes, as_c_string

if TYPE_CHECKING:
    import builtins
    from collections.abc import Sequence

    from typing_extensions import Self, Unpack

    from ._call import Cancellation, OnOutput, OnProgress
    from ._gates import Gates
    from ._options import Path
    from ._schema import FileEdit, JudgeOptions, SandboxOptions


def _branch(source: Handle, kind: str, parent: Handle) -> Handle:
    branch = Handle(kind, parent)
    with source.in_use() as pointer, branch.in_use() as out:
        raise_if_error(library().patchvet_workspace_branch(pointer, ctypes.byref(out)))
    return branch


class _Files:
    def __init__(self, handle: Handle, engine: Handle) -> None:
        self._handle = handle
        self._engine = engine

    def __reduce__(self) -> NoReturn:
        raise TypeError("a workspace stays in its process; send its `diff()` instead")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the calls that are under way, and removes the files that no branch shares."""
        self._handle.close()

    def branch(self) -> Workspace:
        """Another workspace with these files. Nothing is copied. It is closed by itself."""
        return Workspace(_branch(self._handle, "workspace", self._engine), self._engine)


class Snapshot(_Files):
    """A workspace's files at one moment. It is closed with that workspace, if not before."""


class Workspace(_Files):
    """From `Engine.workspace`. Its files last from one command to the next.

    Threads may share one: calls that change files take turns, and the others do not wait. Paths
    start at the project's folder. Options add to those that the workspace was opened with.
    """

    def run(
        self,
        command: Sequence[Path],
        *,
        stdin: str | bytes = "",
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        on_output: OnOutput | None = None,
        **options: Unpack[SandboxOptions],
    ) -> v1.RunResult:
        """Runs one command in the sandbox, and keeps what it wrote, however it ended."""
        return self._handle.run(command, stdin, options, (cancellation, on_progress, on_output))

    def apply(
        self,
        patch: str | bytes | None = None,
        *,
        edits: Sequence[FileEdit] = (),
        exclude: Sequence[str] = (),
        dry_run: bool = False,
    ) -> v1.Verdict:
        """Makes the edit to the present files. One that does not fit is REJECTED, and not made."""
        request = {"edits": edits, "exclude": exclude, "dry_run": dry_run}
        return self._handle.ask_about_patch("apply", request, patch)

    def read(self, path: Path) -> str:
        """A UTF-8 file, with the line ends that it has."""
        return self.read_bytes(path).decode()

    def read_bytes(self, path: Path) -> bytes:
        """Any file."""
        arguments = (self._handle.pointer, as_c_string(path))
        return self._handle.call(lambda _, out: library().patchvet_workspace_read(*arguments, out))

    def write(self, path: Path, content: str | bytes, *, executable: bool | None = None) -> None:
        """Makes folders as needed. Without `executable`, a file stays as it was."""
        data = as_bytes(content, "a file's content")
        mode = -1 if executable is None else int(executable)
        arguments = (self._handle.pointer, as_c_string(path), data, len(data), mode)
        self._handle.call(lambda call, _: library().patchvet_workspace_write(*arguments, call))

    def remove(self, path: Path) -> None:
        """A file, a link, or a folder with all that it holds."""
        arguments = (self._handle.pointer, as_c_string(path))
        self._handle.call(lambda call, _: library().patchvet_workspace_remove(*arguments, call))

    def list(self, path: Path = ".", *, recursive: bool = False) -> builtins.list[v1.FolderEntry]:
        """What a folder holds, sorted by name."""
        arguments = (self._handle.pointer, as_c_string(path), int(recursive))
        text = self._handle.call(lambda _, out: library().patchvet_workspace_list(*arguments, out))
        return [decode(v1.FolderEntry, entry) for entry in json.loads(text)["entries"]]

    def diff(self) -> str:
        """Against the base, for `git apply`, without ignored files. Empty if nothing differs."""
        pointer = self._handle.pointer
        text = self._handle.call(lambda _, out: library().patchvet_workspace_diff(pointer, out))
        return text.decode()

    def verify(
        self,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[JudgeOptions],
    ) -> v1.Verdict:
        """Judges the diff in a fresh sandbox, which has nothing else of the workspace."""
        hooks = Hooks(cancellation, on_progress, gates=gates)
        return decode(v1.Verdict, self._handle.ask("verify", options, (), hooks))

    def check(
        self,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[JudgeOptions],
    ) -> v1.Verdict:
        """Runs only the static gates on the diff."""
        hooks = Hooks(cancellation, on_progress, gates=gates)
        return decode(v1.Verdict, self._handle.ask("check", options, (), hooks))

    def snapshot(self) -> Snapshot:
        """The present files, to `restore` or to `branch` from. Nothing is copied."""
        return Snapshot(_branch(self._handle, "snapshot", self._handle), self._engine)

    def restore(self, snapshot: Snapshot | Workspace) -> None:
        """Goes back to a snapshot, or takes over the files of a branch."""

        def take_over(call: int, _: object) -> int | None:
            with snapshot._handle.in_use() as source:
                restore = library().patchvet_workspace_restore
                error: int | None = restore(self._handle.pointer, source, call)
                return error

        self._handle.call(take_over)
