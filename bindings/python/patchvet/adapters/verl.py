"""A reward function for verl: give this file as `custom_reward_function.path`."""

from __future__ import annotations

import json
from typing import Any

from patchvet import UnavailableError
from patchvet.adapters import shared_engine


def compute_score(
    solution_str: str, ground_truth: Any, settings: dict[str, Any] | None = None, **_others: object
) -> dict[str, object]:
    """`ground_truth` is the task's row, or its JSON. `settings` are those of `Engine.rewards`."""
    task = json.loads(ground_truth) if isinstance(ground_truth, str) else ground_truth
    [reward] = shared_engine().rewards([task], [solution_str], **settings or {})
    if reward.value is None:
        raise UnavailableError(reward.detail)
    return {"score": reward.value, "share": reward.share}
