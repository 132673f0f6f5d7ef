"""A reward function for TRL's trainers."""

from __future__ import annotations

import ast
from typing import Any

from . import shared_engine


def _as_code(prompt: object) -> dict[str, object]:
    """TRL takes this column out of the row. It belongs to the task only if it is code."""
    try:
        ast.parse(f"{prompt}\n    pass\n")
    except (SyntaxError, ValueError):
        return {}
    return {"prompt": prompt}


class RewardFunction:
    """`field` is "value" or "share". `settings` are those of `Engine.rewards`."""

    __name__ = "patchvet"

    def __init__(self, field: str = "value", **settings: Any) -> None:
        self._field, self._settings = field, settings

    def __call__(
        self, *, prompts: list[Any], completions: list[Any], **others: Any
    ) -> list[float | None]:
        """The data set's columns come as lists, beside the trainer's own objects."""
        columns = {
            name: column
            for name, column in others.items()
            if isinstance(column, list) and name not in ("completion_ids", "environments")
        }
        tasks = [
            _as_code(prompt) | {name: c[i] for name, c in columns.items() if c[i] is not None}
            for i, prompt in enumerate(prompts)
        ]
        texts = [one if isinstance(one, str) else one[-1]["content"] or "" for one in completions]
        rewards = shared_engine().rewards(tasks, texts, **self._settings)
        return [getattr(reward, self._field) for reward in rewards]
