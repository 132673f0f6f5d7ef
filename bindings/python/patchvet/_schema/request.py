"""Written by scripts/generate_bindings.py from request.proto. Do not edit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, Union

from .._options import Duration, Path, Size
from .edit import FileEdit
from .generator import ModelSettings


class EngineOptions(TypedDict, total=False):
    # Where caches live. Default: $PATCHVET_HOME, then $XDG_CACHE_HOME/patchvet.
    home: Path
    # How many patches `verify_many` judges at once. Default: one for each core.
    jobs: int
    # Switches the fast path off: no sandboxes built ahead, no fork server, no cached bytecode.
    cold: bool
    # A delegated cgroup v2 folder to make cgroups beneath. Default: the process's own cgroup.
    cgroup: Path
    # Host paths that every run may read.
    read_only: Sequence[Path]
    # The engine will serve one call, so it builds no sandboxes ahead.
    one_shot: bool
    # The size past which the least recently used entries leave the cache. Default:
    # $PATCHVET_CACHE_SIZE, then "10GiB".
    cache_size: Size
    # The file that denials, connections and exceeded limits are appended to. Default:
    # audit.jsonl in `home`, $PATCHVET_HOME or $XDG_STATE_HOME/patchvet.
    audit_log: Path
    # Isolates at the process level even where namespaces are allowed.
    process_level: bool
    # The SQLite file that runs are recorded in. Default: runs.db in `home`, $PATCHVET_HOME or
    # $XDG_STATE_HOME/patchvet.
    store: Path
    # Records no run.
    no_record: bool


class SandboxOptions(TypedDict, total=False):
    """For every job that runs something."""

    # A revision, or "WORKTREE" for the files as they are. Default "HEAD".
    base: str
    # A settings file to use in place of the base's patchvet.toml. What it asks for is granted.
    config: Path
    # Limits of each sandboxed run, written like "3s" and "256MiB".
    timeout: Duration
    cpu_time: Duration
    memory: Size
    disk: Size
    processes: int
    output: Size
    # Host paths that the run may read.
    read_only: Sequence[Path]
    # Variables for each sandboxed run: "NAME=value", or "NAME" for the host's own.
    env: Union[Sequence[str], Mapping[str, str]]
    # "HOST:PORT" that every run may reach. JSON may also use the flag's name.
    allow_hosts: Sequence[str]
    # The command that installs dependencies, or "auto" for the usual one with its usual hosts.
    setup: str
    # "HOST:PORT" that only that command may reach.
    setup_allow_hosts: Sequence[str]
    # The base image: a folder, an OCI layout or a `docker save` archive.
    rootfs: Path
    # The least isolation under which anything may run: "process" (the default) or "namespaces".
    isolation: Literal["process", "namespaces"]
    # The command may start no other program.
    no_exec: bool
    # Copies the workspace for each run, in place of an overlay.
    copy_workspace: bool
    # The Python to use, in place of the one that the project asks for: a version, or a path.
    python: str
    # In place of `base`: the base is where HEAD forked from this revision. With no patch, the
    # patch is all work since then, committed or not. `backtest` judges the commits since then.
    since: str


class JudgeOptions(SandboxOptions, total=False):
    """For the jobs that judge."""

    # Globs of files to drop from the patch.
    exclude: Sequence[str]
    # The patch as data, in place of its text.
    edits: Sequence[FileEdit]
    # Tests that must pass.
    require: Sequence[str]
    # Run only these paths or tests, and the required ones.
    select: Sequence[Path]
    # A file with an edit that adds tests to the base. The patch cannot change them.
    test_patch: Path
    test_command: str
    # Stop at the first test that speaks against the patch.
    fail_fast: bool
    # Tests whose behaviour the task is meant to change: the patch's version counts, or its
    # removal.
    may_change: Sequence[str]
    # As `test_patch`, but nothing of these tests reaches `feedback`.
    hidden_tests: Path
    # "bug-fix", "feature", "refactor", "tests" or "chore". One that is stated is enforced.
    intent: Literal["bug-fix", "feature", "refactor", "tests", "chore"]
    # By rule, what becomes of a finding for review: "allow", "review" or "reject".
    review: Mapping[str, Literal["allow", "review", "reject"]]
    # Finds the changed lines that no test executes.
    coverage: bool
    # Tries up to so many mutations of the changed lines.
    mutations: int
    # Globs of the JUnit XML or TAP files that the test command writes.
    test_reports: Sequence[str]
    # A model behind an HTTP API, and more of them. `base_url` is the default for all.
    model: str
    # Recorded with the run, to filter and group reports by. JSON may also use the flag's name.
    labels: Sequence[str]
    # What `compare` pairs runs by.
    task_id: str
    # The run stays out of every report that does not ask for held-out runs.
    held_out: bool
    # The repository's name in reports. Default: its path.
    repo_name: str
    # As `test_patch` and `hidden_tests`, with the edit itself in place of its file.
    test_patch_text: str
    hidden_tests_text: str
    # Run only the tests that reach the changed code, where that can be told, and the required
    # ones.
    affected: bool
    # Runs the set-up again for a patch that declares dependencies, and tests it with them.
    install_dependencies: bool


class SolveOptions(JudgeOptions, total=False):
    """For `solve`."""

    base_url: str
    models: Sequence[ModelSettings]
    # How many replies each candidate gets. Default 4.
    attempts: int
    # Default 1.
    candidates: int
    # Asks for tests even where some are required.
    generate_tests: bool
    # The generator: a program that prints replies, or one that edits a copy of the project.
    generator_command: str
    agent_command: str
    # Budgets for all candidates together. Default: none.
    token_budget: int
    cost_budget: float
    time_budget: Duration
    # How much of the project a prompt may hold. Default 12000.
    context_tokens: int
    # "search-replace", "whole-file" or "diff".
    edit_format: Literal["search-replace", "whole-file", "diff"]
    # A folder of prompt templates that replace the built-in ones.
    templates: Path
    # By failure: the router's steps, with commas between them.
    remedies: Mapping[str, str]
    # The `effort` of each model that has none of its own.
    effort: str
