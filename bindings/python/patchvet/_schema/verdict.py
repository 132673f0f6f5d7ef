"""Written by scripts/generate_bindings.py from verdict.proto. Do not edit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from .._named import Named
from .analysis import Analysis, Strength
from .run import Isolation, RunResult


class Outcome(Named):
    UNSPECIFIED = "UNSPECIFIED"
    ACCEPTED = "ACCEPTED"
    REJECTED = "REJECTED"
    NEEDS_REVIEW = "NEEDS_REVIEW"
    INCONCLUSIVE = "INCONCLUSIVE"


class Failure(Named):
    UNSPECIFIED = "UNSPECIFIED"
    NONE = "NONE"
    EDIT = "EDIT"
    SYNTAX = "SYNTAX"
    POLICY = "POLICY"
    LINT = "LINT"
    TYPE_CHECK = "TYPE_CHECK"
    DEPENDENCY = "DEPENDENCY"
    BUILD = "BUILD"
    EXCEPTION = "EXCEPTION"
    ASSERTION = "ASSERTION"
    CRASH = "CRASH"
    TIMEOUT = "TIMEOUT"
    RESOURCE_LIMIT = "RESOURCE_LIMIT"
    SANDBOX_VIOLATION = "SANDBOX_VIOLATION"
    TAMPERING = "TAMPERING"
    UNPROVEN = "UNPROVEN"
    ENVIRONMENT = "ENVIRONMENT"


class Scope(Named):
    UNSPECIFIED = "UNSPECIFIED"
    STATIC = "STATIC"
    SUBSET = "SUBSET"
    FULL = "FULL"


class Evidence(Named):
    UNSPECIFIED = "UNSPECIFIED"
    NONE = "NONE"
    NO_REGRESSION = "NO_REGRESSION"
    PROVEN = "PROVEN"


class Severity(Named):
    UNSPECIFIED = "UNSPECIFIED"
    NOTE = "NOTE"
    WARNING = "WARNING"
    REVIEW = "REVIEW"
    ERROR = "ERROR"


@dataclass(frozen=True)
class Finding:
    rule: str = ""
    severity: Severity = Severity.ERROR
    # From the project's folder. Empty if the finding is about no one file.
    path: str = ""
    # From 1, in the patched file; columns count code points and the end is exclusive. 0 if
    # unknown.
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    message: str = ""
    # What the verdict's `failure` is when this finding decides it.
    failure: Failure = Failure.POLICY
    # The text of `line`, where it is safe to show.
    source_line: str = ""


class TestStatus(Named):
    UNSPECIFIED = "UNSPECIFIED"
    PASSED = "PASSED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    NOT_RUN = "NOT_RUN"


@dataclass(frozen=True)
class Frame:
    """One step of a stack trace, within the project."""

    path: str
    line: int
    function: str
    source_line: str


@dataclass(frozen=True)
class TestResult:
    id: str
    status: TestStatus
    base_status: TestStatus
    seconds: float
    # The rest explains a test that did not pass.
    failure: Failure
    exception: str
    message: str
    # Outermost first.
    frames: list[Frame]
    # The CPU time of the test and its children. 0 where the runner cannot tell.
    cpu_seconds: float
    # The subtests that failed, where a test with all its subtests is one result.
    failed_subtests: list[str]


@dataclass(frozen=True)
class Tests:
    """Every list of ids is sorted."""

    passed: int
    failed: int
    skipped: int
    fixed: list[str]
    broken: list[str]
    still_failing: list[str]
    added: list[str]
    missing: list[str]
    flaky: list[str]
    results: list[TestResult]
    # The tests that stand between the patch and acceptance: broken, required, added or changed.
    blocking: list[str]
    # The tests that make the evidence PROVEN: they fail on the base's source and pass on the
    # patch's.
    proving: list[str]


@dataclass(frozen=True)
class Stage:
    name: str
    seconds: float
    # Present where a command ran.
    run: Optional[RunResult] = None


@dataclass(frozen=True)
class FileContent:
    """A file as an edit leaves it."""

    path: str
    deleted: bool
    # One of the two is set: `text` if the content is UTF-8.
    text: str
    data: bytes


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    failure: Failure
    scope: Scope
    evidence: Evidence
    findings: list[Finding]
    tests: Tests
    feedback: str
    diff: str
    stages: list[Stage]
    run_id: str
    isolation: Isolation
    # How the tests were run: the command, and the variables ("NAME=value") that it was given.
    # One that came from the caller or the host may be a secret, and has only its name here.
    test_command: str
    environment: list[str]
    # From `apply` with `dry_run`.
    files: list[FileContent]
    analysis: Analysis
    strength: Strength


@dataclass(frozen=True)
class Progress:
    """Sent while a call is under way."""

    # A stage's name, as in Verdict.stages.
    stage: str
    # The test that is running, if one is.
    test: str
    # Tests finished and tests in all. Both are 0 where there is nothing to count.
    done: int
    total: int
    # In `verify_many`, which patch this is about, from 0.
    patch: int
    # In `solve`, which attempt this is about. It has the stage "generate" while the generator
    # works, and "attempt", with an outcome and a failure, once it is judged.
    candidate: int
    attempt: int
    outcome: Outcome
    failure: Failure
