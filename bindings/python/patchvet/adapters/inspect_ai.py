"""A sandbox for Inspect. Its configuration is the project's path."""

from __future__ import annotations

import errno
import os
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync  # type: ignore[import-not-found, unused-ignore]
from inspect_ai import util  # type: ignore[import-not-found]

from patchvet import Cancellation, NotFoundError

from . import shared_engine

if TYPE_CHECKING:
    from patchvet import Workspace


@util.sandboxenv(name="patchvet")
class Sandbox(util.SandboxEnvironment):  # type: ignore[misc]
    """One workspace for each sample. Commands run as its only user."""

    def __init__(self, workspace: Workspace, project: str) -> None:
        super().__init__()
        self.workspace, self._project = workspace, project

    @classmethod
    async def sample_init(cls, task_name: str, config: Any, metadata: object) -> dict[str, Sandbox]:
        """Opens the workspace."""
        project = os.fspath(config or ".")
        return {"default": cls(await run_sync(shared_engine().workspace, project), project)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: object,
        environments: dict[str, Any],
        interrupted: bool,
    ) -> None:
        """Removes it."""
        for environment in environments.values():
            await run_sync(environment.as_type(cls).workspace.close)

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        *_: object,
        **_others: object,
    ) -> Any:
        """Raises TimeoutError, as Inspect expects."""
        command = ["sh", "-c", 'cd -- "$0" && exec "$@"', cwd, *cmd] if cwd else cmd
        options: dict[str, Any] = {"stdin": input or "", "env": env, "timeout": timeout}
        cancellation = Cancellation()
        try:
            run = await run_sync(
                lambda: self.workspace.run(command, cancellation=cancellation, **options),
                abandon_on_cancel=True,
            )
        finally:
            cancellation.cancel()
        if run.stopped_by == "TIMEOUT":
            raise TimeoutError("the command ran out of time")
        return util.ExecResult(run.exit_code == 0, run.exit_code, run.stdout, run.stderr)

    def _inside(self, file: str) -> str:
        return os.path.relpath(file, os.path.realpath(self._project)) if file[:1] == "/" else file

    async def write_file(self, file: str, contents: str | bytes) -> None:
        """Only within the project."""
        await run_sync(self.workspace.write, self._inside(file), contents)

    async def read_file(self, file: str, text: bool = True) -> str | bytes:
        """Only within the project."""
        try:
            content: bytes = await run_sync(self.workspace.read_bytes, self._inside(file))
        except NotFoundError as error:
            raise FileNotFoundError(errno.ENOENT, str(error), file) from error
        return content.decode() if text else content
