"""An environment for mini-swe-agent."""

from __future__ import annotations

import platform
from typing import Any

from minisweagent.environments.local import LocalEnvironment  # type: ignore[import-not-found]

from . import shared_engine


class Environment(LocalEnvironment):  # type: ignore[misc]
    """Runs each command in `workspace`, a copy of `cwd`. `options` are those of a workspace."""

    def __init__(self, *, options: dict[str, Any] | None = None, **config: Any) -> None:
        super().__init__(**config)
        repo = self.config.cwd or "."
        self.workspace = shared_engine().workspace(repo, env=self.config.env, **options or {})

    def execute(
        self, action: dict[str, Any], cwd: str = "", *, timeout: int | None = None
    ) -> dict[str, Any]:
        """With both streams in one, as the agent expects."""
        script = 'exec 2>&1; cd -- "$1" && eval "$2"'
        command = ["bash", "-c", script, "bash", cwd or ".", action.get("command", "")]
        run = self.workspace.run(command, timeout=timeout or self.config.timeout)
        stopped = "" if run.stopped_by == "NONE" else f"It was stopped: {run.stopped_by.name}"
        code = -1 if stopped else run.exit_code
        output = {"output": run.stdout, "returncode": code, "exception_info": stopped}
        self._check_finished(output)
        return output

    def get_template_vars(self, **more: Any) -> dict[str, Any]:
        """Without the host's variables, which the local environment offers to prompts."""
        return {**self.config.model_dump(), **platform.uname()._asdict(), **more}

    def cleanup(self) -> None:
        """Removes the workspace."""
        self.workspace.close()
