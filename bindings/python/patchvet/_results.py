"""The messages of the patchvet.v1 schema that calls return. The schema documents each field."""

from __future__ import annotations

import base64
import dataclasses
import enum
import functools
import typing
from dataclasses import dataclass
from typing import Any, Callable, Optional, TypeVar


class _Named(str, enum.Enum):
    """Compares equal to its name, and prints as that."""

    @staticmethod
    def _generate_next_value_(name: str, *_: object) -> str:
        return name

    def __str__(self) -> str:
        return self.name


class StoppedBy(_Named):
    """What ended a command before its time."""

    UNSPECIFIED = enum.auto()
    NONE = enum.auto()
    TIMEOUT = enum.auto()
    CPU = enum.auto()
    MEMORY = enum.auto()
    VIOLATION = enum.auto()
    CANCELLED = enum.auto()


class Outcome(_Named):
    """The verdict in one word."""

    UNSPECIFIED = enum.auto()
    ACCEPTED = enum.auto()
    REJECTED = enum.auto()
    NEEDS_REVIEW = enum.auto()
    INCONCLUSIVE = enum.auto()


class Failure(_Named):
    """The main reason why a patch is not accepted."""

    UNSPECIFIED = enum.auto()
    NONE = enum.auto()
    EDIT = enum.auto()
    SYNTAX = enum.auto()
    POLICY = enum.auto()
    LINT = enum.auto()
    TYPE_CHECK = enum.auto()
    DEPENDENCY = enum.auto()
    BUILD = enum.auto()
    EXCEPTION = enum.auto()
    ASSERTION = enum.auto()
    CRASH = enum.auto()
    TIMEOUT = enum.auto()
    RESOURCE_LIMIT = enum.auto()
    SANDBOX_VIOLATION = enum.auto()
    TAMPERING = enum.auto()
    UNPROVEN = enum.auto()
    ENVIRONMENT = enum.auto()


class Scope(_Named):
    """What was run."""

    UNSPECIFIED = enum.auto()
    STATIC = enum.auto()
    SUBSET = enum.auto()
    FULL = enum.auto()


class Evidence(_Named):
    """What the tests show for the patch."""

    UNSPECIFIED = enum.auto()
    NONE = enum.auto()
    NO_REGRESSION = enum.auto()
    PROVEN = enum.auto()


class Severity(_Named):
    """ERROR rejects a patch, and REVIEW sends it to a person."""

    UNSPECIFIED = enum.auto()
    NOTE = enum.auto()
    WARNING = enum.auto()
    REVIEW = enum.auto()
    ERROR = enum.auto()


class TestStatus(_Named):
    """How one test ended."""

    UNSPECIFIED = enum.auto()
    PASSED = enum.auto()
    FAILED = enum.auto()
    SKIPPED = enum.auto()
    NOT_RUN = enum.auto()


@dataclass(frozen=True)
class Isolation:
    """What the sandbox really enforced."""

    level: str
    namespaces: list[str]
    seccomp: bool
    memory_limit: str
    cpu_limit: str
    process_limit: str
    disk_limit: str
    warm: bool
    landlock: int
    workspace: str
    network: str
    no_exec: bool
    audited: bool


@dataclass(frozen=True)
class Violation:
    """Something that a command was denied, or a limit that it ran into."""

    rule: str
    message: str
    subject: str
    count: int


@dataclass(frozen=True)
class Connection:
    """The traffic to one allowed host."""

    address: str
    count: int
    sent_mib: float
    received_mib: float


@dataclass(frozen=True)
class RunResult:
    """What happened to one command in the sandbox."""

    exit_code: int
    signal: int
    stopped_by: StoppedBy
    stdout: str
    stderr: str
    output_truncated: bool
    seconds: float
    cpu_seconds: float
    peak_memory_mib: float
    violations: list[Violation]
    isolation: Isolation
    connections: list[Connection]


@dataclass(frozen=True)
class Finding:
    """One thing that a gate or the judge noticed. Lines and columns count from 1."""

    rule: str
    severity: Severity
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    failure: Failure
    source_line: str


@dataclass(frozen=True)
class Frame:
    """One step of a stack trace, within the project."""

    path: str
    line: int
    function: str
    source_line: str


@dataclass(frozen=True)
class TestResult:
    """One test, with the patch and on the base."""

    id: str
    status: TestStatus
    base_status: TestStatus
    seconds: float
    failure: Failure
    exception: str
    message: str
    frames: list[Frame]


@dataclass(frozen=True)
class Tests:
    """Counts, sorted ids, and a row for each test."""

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
    blocking: list[str]


@dataclass(frozen=True)
class Stage:
    """One step of the work, with its command if one ran."""

    name: str
    seconds: float
    run: Optional[RunResult] = None


@dataclass(frozen=True)
class FileContent:
    """A file as an edit leaves it: `text` if it is UTF-8, else `data`."""

    path: str
    deleted: bool
    text: str
    data: bytes


@dataclass(frozen=True)
class Definition:
    """A function, method, class or other type."""

    path: str
    name: str
    kind: str
    line: int
    is_public: bool
    signature: str
    base_signature: str


@dataclass(frozen=True)
class Analysis:
    """What a patch changes."""

    files: list[str]
    lines_added: int
    lines_removed: int
    added: list[Definition]
    changed: list[Definition]
    removed: list[Definition]
    signatures_changed: list[Definition]
    assertions_removed: int
    intent: str
    intent_stated: bool


@dataclass(frozen=True)
class WeakLine:
    """A changed line that the tests do not hold."""

    path: str
    line: int
    source_line: str
    mutated_line: str


@dataclass(frozen=True)
class Strength:
    """How well the tests hold the changed lines, as far as that was asked for."""

    executable_lines: int
    unexecuted: list[WeakLine]
    mutations: int
    unnoticed: list[WeakLine]
    mutations_left_out: int


@dataclass(frozen=True)
class Verdict:
    """The judgement of one patch."""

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
    test_command: str
    environment: list[str]
    files: list[FileContent]
    analysis: Analysis
    strength: Strength


@dataclass(frozen=True)
class Progress:
    """Sent while a call is under way."""

    stage: str
    test: str
    done: int
    total: int
    patch: int
    candidate: int
    attempt: int
    outcome: Outcome
    failure: Failure


class Health(_Named):
    """LIMITED works, in a weaker or slower way."""

    UNSPECIFIED = enum.auto()
    OK = enum.auto()
    LIMITED = enum.auto()
    FAILED = enum.auto()


@dataclass(frozen=True)
class Probe:
    """One thing that `doctor` tried or detected."""

    name: str
    health: Health
    detail: str
    remedy: str


@dataclass(frozen=True)
class Diagnosis:
    """`health` is the worst of the probes."""

    health: Health
    probes: list[Probe]


@dataclass(frozen=True)
class Grant:
    """What a project's settings ask of the host, and whether they now have it."""

    project: str
    asks: list[str]
    granted: bool


@dataclass(frozen=True)
class CacheEntry:
    """One thing that the cache can evict."""

    kind: str
    name: str
    size_mib: float
    idle_seconds: float
    in_use: bool


@dataclass(frozen=True)
class CacheReport:
    """The cache as the call left it. The most recently used entry comes first."""

    folder: str
    size_mib: float
    limit_mib: float
    entries: list[CacheEntry]
    removed_entries: int
    removed_mib: float


class EntryKind(_Named):
    """What stands at a path of a workspace."""

    UNSPECIFIED = enum.auto()
    FILE = enum.auto()
    FOLDER = enum.auto()
    LINK = enum.auto()


@dataclass(frozen=True)
class FolderEntry:
    """`path` starts at the project's folder. `size` is a file's, and `target` a link's."""

    path: str
    kind: EntryKind
    size: int
    executable: bool
    target: str


_Message = TypeVar("_Message")


def decode(kind: type[_Message], fields: dict[str, Any]) -> _Message:
    """Makes a typed object of parsed JSON. Fields that a newer library adds are dropped."""
    message: _Message = _decoder(typing.cast("Any", kind))(fields)
    return message


@functools.cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is list:
        each = _decoder(arguments[0])
        return lambda items: [each(item) for item in items]
    if origin is typing.Union:
        return _decoder(arguments[0])
    if kind is bytes:
        return base64.b64decode
    if not dataclasses.is_dataclass(kind):
        return typing.cast("Callable[[Any], Any]", kind)
    make = typing.cast("Callable[..., Any]", kind)
    parts = {name: _decoder(hint) for name, hint in typing.get_type_hints(kind).items()}
    return lambda fields: make(
        **{name: part(fields[name]) for name, part in parts.items() if name in fields}
    )
