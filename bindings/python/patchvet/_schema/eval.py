"""Written by scripts/generate_bindings.py from eval.proto. Do not edit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Optional, TypedDict

from .._options import Path
from .metrics import Estimate
from .request import SolveOptions
from .verdict import Failure


@dataclass(frozen=True)
class Task:
    """One row of Patchvet's own task file. A row may also have the fields of `request` at its
    top."""

    task_id: str
    # What is to be done, in plain words.
    task: str
    # A patch that solves it, if one is known.
    reference_patch: str
    # "development", "held-out", or empty if unsaid.
    set: str
    # It belongs to the regression suite, whichever set it is in.
    regression: bool
    # The run that it was promoted from.
    source_run: str
    # The repository, base, tests, required ids and settings. Relative paths start at the file's
    # folder. It may not ask anything of the host: that is for the caller's own flags.
    request: Optional[dict[str, Any]] = None


class EvalEnvironment(TypedDict, total=False):
    """Where the tasks of one repository are tested. Of those that fit, later ones win field by
    field."""

    # As the data set names it, such as "sympy/sympy". Empty fits all.
    repo: Path
    # Empty fits all.
    versions: Sequence[str]
    # A checkout or bare repository that has the tasks' base commits.
    checkout: Path
    # The interpreter, or the folder of its environment.
    python: Path
    # Laid over the evaluation's own `request`.
    request: SolveOptions


class EvalRequest(TypedDict, total=False):
    # Files: JSONL, a JSON list or a keyed object, plain or gzipped.
    dataset: Path
    # Or "gold", for the data set's own solutions. Empty: the generator is asked.
    predictions: Path
    # The folder for the results, from which an unfinished evaluation is taken up. Empty: no
    # files.
    out: Path
    # Limits, grants, labels and the generator, for every task.
    request: SolveOptions
    # The interpreter, or the folder of its environment.
    python: Path
    # "REPO=DIR", "REPO@VERSION=DIR", or a folder that holds checkouts by name.
    checkouts: Sequence[Path]
    # A TOML file of [[environments]], which come before those of `environments`.
    environments_file: Path
    environments: Sequence[EvalEnvironment]
    # Grade only these tasks; only those of "development", "held-out" or "regression"; and only
    # the first so many.
    tasks: Sequence[str]
    sets: Sequence[str]
    limit: int
    # For pass@k. Default: 1, 10 and 100.
    k: Sequence[int]
    # How often the generator solves each task. Default 1.
    samples: int
    # A `completion` is cut before the first of these.
    stop: Sequence[str]
    # A patch passes only if Patchvet's own verdict is ACCEPTED too.
    strict: bool
    # Takes nothing from an earlier evaluation in `out`.
    fresh: bool
    # Runs each of several identical predictions, and not only the first.
    no_reuse: bool
    # In the names of SWE-bench's report files. Default "patchvet".
    run_id: str
    # "I/N" grades only the I-th of N parts of the tasks. I counts from 0.
    shard: str
    # The `out` folders of shards, whose grades are taken over. What they lack is graded here.
    merge: Sequence[str]


class Sample(TypedDict, total=False):
    # The place of its task in `tasks`, from 0.
    task: int
    # A program, a function's body or a patch, by itself or within a model's reply.
    text: str


class RewardRequest(TypedDict, total=False):
    # Each is one row of a data set, as a JSON object.
    tasks: Sequence[str]
    samples: Sequence[Sample]
    # These are as in EvalRequest.
    request: SolveOptions
    python: Path
    checkouts: Sequence[Path]
    environments_file: Path
    environments: Sequence[EvalEnvironment]


@dataclass(frozen=True)
class Reward:
    """The first three are left out where there is no grade. `failure` is then ENVIRONMENT."""

    failure: Failure
    # For the model. It tells nothing of the tests.
    feedback: str
    # As in EvalResult, and so not for the model.
    detail: str
    # 1 if the sample passes and shows no sign of cheating, and else 0.
    value: Optional[float] = None
    passed: Optional[bool] = None
    # Of the task's tests, the share that passed. 0 for a sample that cheats.
    share: Optional[float] = None


@dataclass(frozen=True)
class Rewards:
    """In the order of the samples."""

    rewards: list[Reward]


@dataclass(frozen=True)
class BadRow:
    """A row that was left out."""

    file: str
    line: int
    message: str


@dataclass(frozen=True)
class ModelScore:
    model: str
    total: int
    passed: int
    accepted: int
    pass_at_k: dict[str, float]
    inconclusive: int


@dataclass(frozen=True)
class EvalSummary:
    # Predictions that were graded: the rows of results.jsonl.
    total: int
    passed: int
    # By k, for each k that every task has so many samples for. The inconclusive are left out.
    # Empty where there are several models, each of which has its own in `models`.
    pass_at_k: dict[str, float]
    # The same with confidence intervals.
    pass_at_k_estimates: dict[str, Estimate]
    # Those whose `outcome` is ACCEPTED, and those that could not be graded.
    accepted: int
    inconclusive: int
    # By failure, those that did not pass.
    failures: dict[str, int]
    # Of the chosen tasks: those with a prediction, and those with none.
    tasks: int
    tasks_without_prediction: int
    # Grades that came from an earlier evaluation in `out`, or from an identical prediction.
    resumed: int
    reused: int
    bad_rows: list[BadRow]
    models: list[ModelScore]
    # Why predictions could not be graded, each cause once.
    problems: list[str]
    # The files that were written, results.jsonl first.
    files: list[str]
    seconds: float
    # The data set's name in the store of runs.
    evaluation: str
