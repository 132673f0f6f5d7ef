"""Judges model-written patches in a Linux sandbox, from within your own process."""

from ._call import Cancellation
from ._engine import Engine, version
from ._errors import CancelledError, InvalidArgumentError, PatchvetError, UnavailableError
from ._options import FileEdit, JudgeOptions, Replacement, SandboxOptions
from ._results import (
    Evidence,
    Failure,
    FileContent,
    Finding,
    Frame,
    Isolation,
    Outcome,
    Progress,
    RunResult,
    Scope,
    Severity,
    Stage,
    StoppedBy,
    TestResult,
    Tests,
    TestStatus,
    Verdict,
    Violation,
)

__all__ = [
    "Cancellation",
    "CancelledError",
    "Engine",
    "Evidence",
    "Failure",
    "FileContent",
    "FileEdit",
    "Finding",
    "Frame",
    "InvalidArgumentError",
    "Isolation",
    "JudgeOptions",
    "Outcome",
    "PatchvetError",
    "Progress",
    "Replacement",
    "RunResult",
    "SandboxOptions",
    "Scope",
    "Severity",
    "Stage",
    "StoppedBy",
    "TestResult",
    "TestStatus",
    "Tests",
    "UnavailableError",
    "Verdict",
    "Violation",
    "version",
]
