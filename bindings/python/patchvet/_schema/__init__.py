"""Written by scripts/generate_bindings.py from include/patchvet/v1. Do not edit."""

from typing import TYPE_CHECKING

from .._importing import load

__all__ = [
    "AddedLine", "Analysis", "Attempt", "Backtest", "BacktestCause", "BadRow", "CacheEntry",
    "CacheReport", "ChangedCall", "CompareRequest", "Comparison", "Connection", "Costs",
    "DatasetSplit", "Decision", "Definition", "Diagnosis", "Dispatch", "DispatchRequest",
    "DroppedTest", "Ending", "EngineOptions", "EntryKind", "Estimate", "EvalEnvironment",
    "EvalRequest", "EvalSummary", "Evidence", "Failure", "FailurePattern", "Figures",
    "FileContent", "FileEdit", "Finding", "FolderEntry", "Frame", "FunnelStep", "GateFile",
    "GateRequest", "GeneratedTests", "Grant", "Group", "Grouping", "Health", "Inclusion",
    "Isolation", "JudgeOptions", "JudgedCommit", "ModelScore", "ModelSettings", "Outcome",
    "PassAtK", "PatchSummary", "Permission", "Probe", "Progress", "PromoteRequest", "Promotion",
    "PruneRequest", "Pruning", "PullRequest", "Purpose", "Reach", "RegressionCheck",
    "Replacement", "Replay", "ReplayRequest", "Reply", "Report", "ReportGroup", "ReportRequest",
    "Review", "ReviewEffort", "Reward", "RewardRequest", "Rewards", "RuleRate", "Run", "RunBase",
    "RunFilter", "RunKind", "RunResult", "RunSummary", "Sample", "SandboxOptions", "Scope",
    "SetComparison", "Severity", "Solution", "SolveOptions", "SplitRequest", "Stage",
    "StageLatency", "StoppedBy", "Strength", "Task", "TestResult", "TestStatus", "Tests",
    "Verdict", "Violation", "WeakLine"
]

if TYPE_CHECKING:
    from .analysis import (Definition, Analysis, WeakLine, ChangedCall, Strength)
    from .backtest import (JudgedCommit, BacktestCause, Backtest)
    from .cache import (CacheEntry, CacheReport)
    from .compare import (PromoteRequest, Promotion, SplitRequest, DatasetSplit, CompareRequest,
        SetComparison, RegressionCheck, Comparison)
    from .dispatch import (DispatchRequest, PullRequest, Dispatch)
    from .edit import (Replacement, Permission, FileEdit)
    from .eval import (Task, EvalEnvironment, EvalRequest, Sample, RewardRequest, Reward,
        Rewards, BadRow, ModelScore, EvalSummary)
    from .gate import (AddedLine, GateFile, GateRequest)
    from .generator import (Purpose, Ending, Reply, ModelSettings)
    from .history import (RunKind, Decision, Review, RunBase, Run, Reach, PatchSummary,
        RunSummary, Inclusion, RunFilter, ReplayRequest, Replay, PruneRequest, Pruning)
    from .host import (Health, Probe, Diagnosis, Grant)
    from .metrics import (Estimate, PassAtK, FunnelStep, FailurePattern, RuleRate, StageLatency,
        Costs, ReviewEffort, Figures, ReportGroup, Grouping, ReportRequest, Report)
    from .request import (EngineOptions, SandboxOptions, JudgeOptions, SolveOptions)
    from .run import (StoppedBy, Isolation, Violation, Connection, RunResult)
    from .solution import (Attempt, DroppedTest, GeneratedTests, Group, Solution)
    from .verdict import (Outcome, Failure, Scope, Evidence, Severity, Finding, TestStatus,
        Frame, TestResult, Tests, Stage, FileContent, Verdict, Progress)
    from .workspace import (EntryKind, FolderEntry)
else:
    _MODULES = {
        "analysis": ["Definition", "Analysis", "WeakLine", "ChangedCall", "Strength"],
        "backtest": ["JudgedCommit", "BacktestCause", "Backtest"],
        "cache": ["CacheEntry", "CacheReport"],
        "compare": ["PromoteRequest", "Promotion", "SplitRequest", "DatasetSplit",
            "CompareRequest", "SetComparison", "RegressionCheck", "Comparison"],
        "dispatch": ["DispatchRequest", "PullRequest", "Dispatch"],
        "edit": ["Replacement", "Permission", "FileEdit"],
        "eval": ["Task", "EvalEnvironment", "EvalRequest", "Sample", "RewardRequest", "Reward",
            "Rewards", "BadRow", "ModelScore", "EvalSummary"],
        "gate": ["AddedLine", "GateFile", "GateRequest"],
        "generator": ["Purpose", "Ending", "Reply", "ModelSettings"],
        "history": ["RunKind", "Decision", "Review", "RunBase", "Run", "Reach", "PatchSummary",
            "RunSummary", "Inclusion", "RunFilter", "ReplayRequest", "Replay", "PruneRequest",
            "Pruning"],
        "host": ["Health", "Probe", "Diagnosis", "Grant"],
        "metrics": ["Estimate", "PassAtK", "FunnelStep", "FailurePattern", "RuleRate",
            "StageLatency", "Costs", "ReviewEffort", "Figures", "ReportGroup", "Grouping",
            "ReportRequest", "Report"],
        "request": ["EngineOptions", "SandboxOptions", "JudgeOptions", "SolveOptions"],
        "run": ["StoppedBy", "Isolation", "Violation", "Connection", "RunResult"],
        "solution": ["Attempt", "DroppedTest", "GeneratedTests", "Group", "Solution"],
        "verdict": ["Outcome", "Failure", "Scope", "Evidence", "Severity", "Finding",
            "TestStatus", "Frame", "TestResult", "Tests", "Stage", "FileContent", "Verdict",
            "Progress"],
        "workspace": ["EntryKind", "FolderEntry"],
    }

    # Dataclasses are slow to make, so each module waits until it is needed.
    def __getattr__(name):
        for module, names in _MODULES.items():
            if name in names:
                loaded = load(f"{__name__}.{module}")
                return globals().setdefault(name, getattr(loaded, name))
        raise AttributeError(f"module 'patchvet' has no attribute {name!r}")
