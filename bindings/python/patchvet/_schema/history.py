"""Written by scripts/generate_bindings.py from history.proto. Do not edit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Optional, TypedDict, Union

from .._named import Named
from .._options import Path
from .solution import Solution
from .verdict import Failure, Outcome, Verdict


class RunKind(Named):
    UNSPECIFIED = "UNSPECIFIED"
    VERIFY = "VERIFY"
    CHECK = "CHECK"
    SOLVE = "SOLVE"


class Decision(Named):
    UNSPECIFIED = "UNSPECIFIED"
    MERGED = "MERGED"
    EDITED = "EDITED"
    REFUSED = "REFUSED"


@dataclass(frozen=True)
class Review:
    """What a person made of a run's patch."""

    decision: Decision
    reviewer: str
    note: str
    # In seconds since 1970. Default: now.
    time: float
    # What is not known is left out, and does not count as 0.
    minutes: Optional[float] = None
    lines_changed: Optional[int] = None


@dataclass(frozen=True)
class RunBase:
    """What a patch was judged against."""

    # The checkout, bare repository or plain folder, absolute; and the project's folder within
    # it. A diff's paths start at `root`.
    root: str
    folder: str
    # With `worktree`, the commit that was checked out. Empty if there was none.
    commit: str
    # The git hash of the files.
    tree: str
    # The base was the working files, which may differ from `commit`.
    worktree: bool


@dataclass(frozen=True)
class Run:
    """A run that is added from elsewhere needs only an `id`, and an `outcome` or `passed`."""

    id: str
    # Default VERIFY, or SOLVE if there is a `solution`.
    kind: RunKind
    # When it ended, in seconds since 1970. Default: now.
    time: float
    seconds: float
    # Default: the verdict's, or else as `passed` says.
    outcome: Outcome
    failure: Failure
    # What reports filter and group by.
    repo: str
    model: str
    intent: str
    labels: list[str]
    task_id: str
    held_out: bool
    # The data set, for a run of `eval`. Empty in production.
    evaluation: str
    # The patch as it was given, if that was text. The verdict's `diff` is how it was read.
    patch: str
    # The gates found a secret, which is masked in the verdict's `diff`. That is then not the
    # patch that was judged, and must not be committed.
    diff_masked: bool
    # The runs of one `verify_many` share it.
    batch: str
    # Of Patchvet.
    version: str
    # The URLs of the pull requests that hold its patch.
    pull_requests: list[str]
    # A data set's own grade. Without one, a run succeeds if it is ACCEPTED.
    passed: Optional[bool] = None
    base: Optional[RunBase] = None
    # Paths are absolute, and test patches are in `test_patch_text` and `hidden_tests_text`. It
    # holds only the names of `env`, and no generator's command, URL or settings.
    request: Optional[dict[str, Any]] = None
    # Of a solve, the solution's verdict.
    verdict: Optional[Verdict] = None
    solution: Optional[Solution] = None
    review: Optional[Review] = None


class Reach(Named):
    """How far a patch got. Each step includes those before it."""

    UNSPECIFIED = "UNSPECIFIED"
    SUBMITTED = "SUBMITTED"
    APPLIED = "APPLIED"
    PASSED_GATES = "PASSED_GATES"
    BUILT = "BUILT"
    PASSED_TESTS = "PASSED_TESTS"
    ACCEPTED = "ACCEPTED"


@dataclass(frozen=True)
class PatchSummary:
    """What the metrics need of one judged patch: a verify's, or an attempt's."""

    outcome: Outcome
    failure: Failure
    reach: Reach
    # Its tests ran; some that pass on the base broke; some were flaky.
    tested: bool
    regressed: bool
    flaky: bool
    tampered: bool
    # The main reason for a failure, with names, paths and numbers taken out.
    pattern: str
    # Each rule once.
    findings: list[str]
    violations: list[str]
    # Two lists of one length.
    stages: list[str]
    stage_seconds: list[float]


@dataclass(frozen=True)
class RunSummary:
    """A run without its texts, for lists and figures."""

    id: str
    kind: RunKind
    time: float
    seconds: float
    outcome: Outcome
    failure: Failure
    # The run's `passed`, or else whether it was ACCEPTED. It means nothing if INCONCLUSIVE.
    passed: bool
    repo: str
    model: str
    intent: str
    labels: list[str]
    task_id: str
    held_out: bool
    evaluation: str
    # Equal for runs at one task: `task_id`, or else a hash of the task's text, tests and base.
    task_key: str
    # It passed, and the chosen patch was a candidate's first reply.
    passed_at_once: bool
    # Replies of the chosen candidate. 1 for a verify.
    attempts: int
    # For pass@k: independent tries at the task, and those that passed.
    samples: int
    samples_passed: int
    input_tokens: int
    output_tokens: int
    cost: float
    # Of the sandboxed commands.
    cpu_seconds: float
    patches: list[PatchSummary]
    review: Optional[Review] = None


class Inclusion(Named):
    UNSPECIFIED = "UNSPECIFIED"
    EXCLUDE = "EXCLUDE"
    INCLUDE = "INCLUDE"
    ONLY = "ONLY"


class RunFilter(TypedDict, total=False):
    """A run must meet every field that is set. An empty filter takes all production runs."""

    # A name, or the path of a project.
    repo: Path
    model: str
    intent: str
    # All of them. JSON may also use the flag's name.
    labels: Sequence[str]
    task_id: str
    kind: Union[RunKind, Literal["VERIFY", "CHECK", "SOLVE"]]
    outcome: Union[Outcome, Literal["ACCEPTED", "REJECTED", "NEEDS_REVIEW", "INCONCLUSIVE"]]
    # A date ("2026-03-01", in UTC), a time (RFC 3339), or an age ("36h", "7d", "2w"). A date in
    # `until` includes that day.
    since: str
    until: str
    held_out: Union[Inclusion, Literal["EXCLUDE", "INCLUDE", "ONLY"]]
    # Runs of `eval`. To name an `evaluation` is to take only its runs.
    evaluations: Union[Inclusion, Literal["EXCLUDE", "INCLUDE", "ONLY"]]
    evaluation: str
    # Only the newest so many. Default: all.
    limit: int
    # Only runs that need review, and have no decision yet.
    waiting: bool


class ReplayRequest(TypedDict, total=False):
    run: str
    # Where the project is now, if it has moved.
    repo: Path
    # "NAME=value" for the run's variables, whose values are not recorded. Default: the host's
    # own.
    env: Union[Sequence[str], Mapping[str, str]]


@dataclass(frozen=True)
class Replay:
    # The outcome and the failure are as they were recorded.
    same: bool
    recorded_outcome: Outcome
    recorded_failure: Failure
    # In words: what differs, in the outcome, the diff, the tests or the attempts.
    differences: list[str]
    # What happened this time, under the id of the original. It is not recorded.
    run: Run


class PruneRequest(TypedDict, total=False):
    """Removes the runs that meet every field that is set, and the inputs that no other run has.
    At least one of the first four is needed."""

    # As RunFilter.since.
    older_than: str
    # Spares the newest so many.
    keep: int
    # Here held-out runs and those of `eval` are included, unless it excludes them.
    filter: RunFilter
    all: bool
    # Only counts.
    dry_run: bool


@dataclass(frozen=True)
class Pruning:
    store: str
    removed_runs: int
    kept_runs: int
    size_mib: float
    freed_mib: float
    dry_run: bool
