"""Written by scripts/generate_bindings.py from backtest.proto. Do not edit."""

from __future__ import annotations

from dataclasses import dataclass

from .verdict import Evidence, Failure, Outcome


@dataclass(frozen=True)
class JudgedCommit:
    """One commit, judged as a patch to its first parent."""

    commit: str
    subject: str
    outcome: Outcome
    failure: Failure
    evidence: Evidence
    # Unless it is accepted: the rule and the message of the finding that decided.
    rule: str
    message: str
    seconds: float
    run_id: str


@dataclass(frozen=True)
class BacktestCause:
    """The commits that one rule gave one outcome."""

    outcome: Outcome
    rule: str
    commits: int
    # That of the newest of them.
    message: str


@dataclass(frozen=True)
class Backtest:
    """From `backtest`."""

    # Newest first.
    commits: list[JudgedCommit]
    accepted: int
    # Those of the accepted whose evidence is PROVEN.
    proven: int
    needs_review: int
    rejected: int
    inconclusive: int
    # The most frequent first.
    causes: list[BacktestCause]
    # Of one verdict.
    median_seconds: float
    longest_seconds: float
    # The call was cancelled, and `commits` has those that were judged by then.
    cancelled: bool
