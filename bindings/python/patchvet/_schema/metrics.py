"""Written by scripts/generate_bindings.py from metrics.proto. Do not edit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Optional, TypedDict

from .history import Run, RunFilter, RunSummary
from .verdict import Failure


@dataclass(frozen=True)
class Estimate:
    """A figure with its confidence interval. Rates go from 0 to 1."""

    value: float
    low: float
    high: float
    # How many observations it rests on. With none there is no figure, and all is 0.
    count: int
    # Of a rate: how many of them counted.
    hits: int
    # Too few for an interval at that confidence: `low` and `high` only span what was seen.
    too_few: bool


@dataclass(frozen=True)
class PassAtK:
    k: int
    # Over the tasks that have k samples or more.
    rate: Estimate


@dataclass(frozen=True)
class FunnelStep:
    # "submitted", "applied", "passed gates", "built", "passed tests" or "accepted".
    name: str
    # Of the submitted patches, and of those in the step before.
    rate: Estimate
    of_previous: Estimate


@dataclass(frozen=True)
class FailurePattern:
    failure: Failure
    message: str
    # Of the patches that failed.
    share: Estimate
    # The newest that shows it.
    example_run: str
    # The newest 50 that do. Only the overall figures have them.
    runs: list[str]


@dataclass(frozen=True)
class RuleRate:
    rule: str
    # Of all patches.
    rate: Estimate


@dataclass(frozen=True)
class StageLatency:
    """In seconds."""

    # "total" is a whole verify or solve, and comes first; then "total of a check".
    stage: str
    p50: Estimate
    p95: Estimate
    p99: Estimate


@dataclass(frozen=True)
class Costs:
    # Totals.
    input_tokens: float
    output_tokens: float
    cost: float
    cpu_seconds: float
    # What all judged runs took, failed ones too, for each that passed. Tokens and cost are over
    # the runs that asked a generator.
    tokens_per_accepted: Estimate
    cost_per_accepted: Estimate
    cpu_seconds_per_accepted: Estimate
    seconds_per_accepted: Estimate


@dataclass(frozen=True)
class ReviewEffort:
    reviews: int
    # Of the reviews with a decision.
    merged: Estimate
    edited: Estimate
    refused: Estimate
    # Means, over the reviews that say.
    minutes: Estimate
    lines_changed: Estimate


@dataclass(frozen=True)
class Figures:
    # runs = checks + inconclusive + judged, and judged = passed + needs_review + failed.
    runs: int
    checks: int
    inconclusive: int
    judged: int
    passed: int
    needs_review: int
    failed: int
    # Over the judged runs.
    first_attempt_success: Estimate
    final_success: Estimate
    mean_attempts: Estimate
    needs_review_rate: Estimate
    pass_at_k: list[PassAtK]
    # Over the runs that are no checks.
    inconclusive_rate: Estimate
    # Over patches: a solve has one for each attempt. The first two, over those whose tests ran.
    regression_rate: Estimate
    flake_rate: Estimate
    tampering_rate: Estimate
    funnel: list[FunnelStep]
    # The most common first.
    failure_patterns: list[FailurePattern]
    findings: list[RuleRate]
    violations: list[RuleRate]
    latency: list[StageLatency]
    costs: Costs
    review: ReviewEffort


@dataclass(frozen=True)
class ReportGroup:
    # Empty for the runs that have no model, intent, repository or label. A day is "2026-03-01".
    name: str
    figures: Figures


@dataclass(frozen=True)
class Grouping:
    # "model", "intent", "repo", "label" or "day".
    by: str
    # The largest first; days in order, in UTC.
    groups: list[ReportGroup]
    # The smallest groups, or the oldest days, past `most_groups`.
    left_out: int


class ReportRequest(TypedDict, total=False):
    filter: RunFilter
    # Of the names in Grouping.by, or "none". Default: all five.
    by: Sequence[str]
    # Default: 1, 5, 10 and 100, as far as some task has so many samples.
    k: Sequence[int]
    # Default 0.95.
    confidence: float
    # How many of the newest runs to give in `recent`, as summaries. Default 20.
    recent: int
    # Gives those runs whole too, in `runs`, and then as many older ones that wait for a
    # decision, and some of each overall failure pattern.
    whole_runs: bool
    # In each list of failure patterns. Default 10.
    most_patterns: int
    # In each grouping. Default 100.
    most_groups: int


@dataclass(frozen=True)
class Report:
    overall: Figures
    groupings: list[Grouping]
    # The newest first.
    recent: list[RunSummary]
    runs: list[Run]
    confidence: float
    # In seconds since 1970: when it was made, and its oldest and newest run.
    time: float
    first_time: float
    last_time: float
    # Runs that the filter would take, were they not held out, or of `eval`.
    held_out_left_out: int
    evaluation_left_out: int
    filter: Optional[dict[str, Any]] = None
