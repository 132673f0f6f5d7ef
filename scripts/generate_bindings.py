#!/usr/bin/env python3
"""Writes the Python and TypeScript types of the schema. With --check, only says what is stale."""

import argparse
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / "bindings/python/patchvet/_schema"
TYPESCRIPT = ROOT / "bindings/node/src/schema.d.ts"
PARTS = ROOT / "bindings/node/src/schema-parts.json"
NOTICE = "Written by scripts/generate_bindings.py from {}. Do not edit."
WIDTH = 100

# What the C ABI takes and gives. Whatever these hold is written too.
REQUESTS = """
    EngineOptions Request CacheRequest RunFilter ReportRequest ReplayRequest PruneRequest
    DispatchRequest EvalRequest PromoteRequest SplitRequest CompareRequest RewardRequest
""".split()  # noqa: SIM905
RESULTS = """
    Verdict Verdicts RunSummaries RunResult Solution Progress GeneratorRequest Diagnosis Grant
    CacheReport FolderEntry Run Report Replay Pruning Dispatch EvalSummary Promotion DatasetSplit
    Comparison GateRequest Backtest Rewards
""".split()  # noqa: SIM905
# JSON leaves out a message that is not set. For these, the bindings put an empty one in its place.
ALWAYS_SET = re.compile(
    r"""(Verdict|Solution|Attempt|RunResult|Figures|Costs|ReviewEffort|ReportGroup)\.\w+
      | (PassAtK|FunnelStep|FailurePattern|RuleRate|StageLatency|Comparison|SetComparison)\.\w+
      | Report\.overall | Replay\.run | Promotion\.task""",
    re.VERBOSE,
)

# Python has these by hand, in friendlier forms.
BY_HAND = {"CacheRequest", "GeneratorRequest", "ChatMessage", "Verdicts", "RunSummaries"}
# Callers make these too, so their fields have defaults.
MADE_BY_CALLERS = {"Reply", "Finding"}
PYTHON_DEFAULTS = {
    "Reply.text": "",
    "Reply.ending": " = Ending.COMPLETE",
    "Finding.severity": " = Severity.ERROR",
    "Finding.failure": " = Failure.POLICY",
}
PYTHON_TYPES = {  # By a pattern for MESSAGE.FIELD: what stands for the field's scalar.
    r"FolderEntry\.size": "int",
    r"\w+Options\.(timeout|cpu_time|time_budget)": "Duration",
    r"\w+Options\.(memory|disk|output|cache_size)": "Size",
    r"\w+Options\.isolation": 'Literal["process", "namespaces"]',
    r"\w+Options\.intent": 'Literal["bug-fix", "feature", "refactor", "tests", "chore"]',
    r"\w+Options\.review": 'Literal["allow", "review", "reject"]',
    r"\w+Options\.edit_format": 'Literal["search-replace", "whole-file", "diff"]',
    r"\w+Options\.(config|rootfs|read_only|select|test_patch|hidden_tests|templates)": "Path",
    r"EngineOptions\.(home|cgroup|audit_log|store)": "Path",
    r"CompareRequest\.(a|b|regression_suite)": "Path",
    r"(\w+Request|EvalEnvironment|RunFilter)\.(repo|dataset|predictions|out|python)": "Path",
    r"(\w+Request|EvalEnvironment)\.(checkouts?|\w+_file)": "Path",
}

SCALARS = {  # In Python, in TypeScript, and Python's zero.
    "string": ("str", "string", '""'),
    "bytes": ("bytes", "Base64", 'b""'),
    "bool": ("bool", "boolean", "False"),
    "int32": ("int", "number", "0"),
    "uint32": ("int", "number", "0"),
    "double": ("float", "number", "0"),
    "float": ("float", "number", "0"),
}


@dataclass
class Field:
    """One field of a message."""

    name: str
    kind: str
    label: str  # "repeated", "map", "optional" or nothing.
    comment: str
    group: str  # Of a Request's field, from its options.


@dataclass
class Message:
    """A message, or the enum that is all it holds."""

    name: str
    file: str
    comment: str
    fields: list[Field] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    base: str = "TypedDict"  # In Python, if it is a request.


Schema = dict[str, Message]
FIELD = re.compile(
    r"(?:(repeated|optional) )?(?:(map)<string, ([\w.]+)>|([\w.]+)) (\w+) = \d+(?: \[.*\])?;"
)
GROUP = re.compile(r"\(use\) = \{group: (\w+)")


def read_messages(path: Path) -> Iterator[Message]:
    """Reads protos in the style of this project, and stops at any line that it cannot."""
    blocks: list[str] = []
    comment: list[str] = []
    text = re.sub(r"\n +(\[.*)", r" \1\n", path.read_text())  # Options on a line of their own.
    for number, line in enumerate(text.splitlines(), 1):
        code, _, remark = (part.strip() for part in line.partition("//"))
        comment = [*comment, remark] if remark else comment
        if remark and not code:
            continue
        said, comment = " ".join(comment), []
        if opened := re.fullmatch(r"(message|enum|oneof) (\w+) \{(\})?", code):
            if (opened[1] == "message") == bool(blocks):
                sys.exit(f"{path}:{number}: only an enum or a oneof may be nested, and must be")
            if not blocks:
                message = Message(opened[2], path.stem, said)
                yield message
            blocks += [] if opened[3] else [opened[1]]
        elif code == "}":
            blocks.pop()
        elif blocks[-1:] == ["enum"] and (value := re.fullmatch(r"(\w+) = \d+;", code)):
            message.values.append(value[1])
        elif found := FIELD.fullmatch(code):
            label = found[1] or found[2] or ("optional" if blocks[-1] == "oneof" else "")
            kind = (found[3] or found[4]).removesuffix(".Value")
            message.fields.append(Field(found[5], kind, label, said, "".join(GROUP.findall(code))))
        elif code and not code.startswith(("syntax ", "package ", "import ", "reserved ")):
            sys.exit(f"{path}:{number}: cannot read `{code}`")


def reached(schema: Schema, roots: Iterable[str], barred: Iterable[str] = ()) -> set[str]:
    """The names of `roots` and of all that they hold, but for what is `barred`."""
    found, waiting, passed_over = set[str](), list(roots), {*barred, *SCALARS}
    while waiting:
        name = waiting.pop()
        if name not in found | passed_over:
            found.add(name)
            waiting += [member.kind for member in schema[name].fields]
    return found


def may_be_absent(schema: Schema, message: Message, member: Field) -> bool:
    """Whether JSON from the library can lack it."""
    is_message = member.kind in schema and not schema[member.kind].values
    if member.label or not is_message:
        return member.label == "optional"
    return not ALWAYS_SET.fullmatch(f"{message.name}.{member.name}")


def wrapped(text: str, first: str, rest: str) -> list[str]:
    """In lines that fit."""
    return textwrap.wrap(
        text, WIDTH - 3, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def typescript(schema: Schema) -> str:
    """The whole file."""

    def documented(comment: str, indent: str) -> list[str]:
        lines = wrapped(comment.replace("*/", "*\\/"), f"{indent}/** ", f"{indent} * ")
        return [*lines[:-1], lines[-1] + " */"] if lines else []

    wanted = reached(schema, REQUESTS + RESULTS)
    lines = ["// " + NOTICE.format("include/patchvet/v1"), "", "export type Base64 = string;"]
    for message in (message for message in schema.values() if message.name in wanted):
        lines += ["", *documented(message.comment, "")]
        if message.values:
            choices = " | ".join(f'"{value}"' for value in message.values)
            lines += wrapped(f"export type {message.name} = {choices};", "", "  ")
            continue
        lines.append(f"export interface {message.name} {{")
        for member in message.fields:
            kind = SCALARS[member.kind][1] if member.kind in SCALARS else member.kind
            kind = {"repeated": f"{kind}[]", "map": f"Record<string, {kind}>"}.get(
                member.label, kind
            )
            mark = "?" if may_be_absent(schema, message, member) else ""
            lines += [*documented(member.comment, "  "), f"  {member.name}{mark}: {kind};"]
        lines.append("}")
    return "\n".join(lines) + "\n"


def empty(schema: Schema, kind: str) -> object:
    """The JSON of a value in which nothing is set."""
    if kind in SCALARS:
        return {"string": "", "Base64": "", "boolean": False, "number": 0}[SCALARS[kind][1]]
    message = schema[kind]
    if message.values:
        return message.values[0]
    holders = {"repeated": list[object](), "map": dict[str, object]()}
    return {
        member.name: holders[member.label] if member.label else empty(schema, member.kind)
        for member in message.fields
        if not may_be_absent(schema, message, member)
    }


def parts(schema: Schema) -> str:
    """For Node: each result's fields that hold messages, and what stands in for an absent one."""
    rows, results = [], reached(schema, RESULTS, REQUESTS)
    for message in (message for message in schema.values() if message.name in results):
        held = {
            member.name: [member.kind]
            if member.label or may_be_absent(schema, message, member)
            else [member.kind, empty(schema, member.kind)]
            for member in message.fields
            if member.kind in results and schema[member.kind].fields and member.label != "map"
        }
        rows += [f'  "{message.name}": {json.dumps(held)}'] if held else []
    return "{\n" + ",\n".join(rows) + "\n}\n"


def options_of(request: Message) -> list[Message]:
    """The keyword arguments of Python's jobs: three dicts, each with the keys of the one before."""
    sandbox = Message("SandboxOptions", request.file, "For every job that runs something.")
    judge = Message("JudgeOptions", request.file, "For the jobs that judge.", base=sandbox.name)
    solve = Message("SolveOptions", request.file, "For `solve`.", base=judge.name)
    homes = {"SANDBOX": sandbox, "JUDGING": judge, "RECORDING": judge, "SOLVING": solve}
    for member in request.fields:
        if member.group != "OPERAND":
            homes[member.group].fields.append(member)
    return [sandbox, judge, solve]


class Python:
    """Results are frozen dataclasses, and requests are dicts. Each proto becomes one module."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.results = reached(schema, RESULTS, REQUESTS) - BY_HAND
        names = (self.results | reached(schema, REQUESTS, BY_HAND)) - {"Request"}
        self.messages = [message for message in schema.values() if message.name in names]
        self.messages += options_of(schema["Request"])

    def files(self) -> Iterator[tuple[Path, str]]:
        """The package."""
        by_file: dict[str, list[Message]] = {}
        for message in self.messages:
            by_file.setdefault(message.file, []).append(message)
        for name, messages in by_file.items():
            yield PYTHON / f"{name}.py", self.module(name, messages)
        yield PYTHON / "__init__.py", self.index(by_file)

    def annotation(self, message: Message, member: Field) -> str:
        """What follows a field's name."""
        whole_name, is_result = f"{message.name}.{member.name}", message.name in self.results
        kind = SCALARS[member.kind][0] if member.kind in SCALARS else member.kind
        values = self.schema[member.kind].values if member.kind in self.schema else []
        if is_result and member.kind in REQUESTS:
            kind = "dict[str, Any]"
        elif not is_result and values:
            kind = f"Union[{kind}, Literal[{', '.join(map(repr, values[1:]))}]]".replace("'", '"')
        elif not is_result and kind in self.results:
            kind = f"Union[{kind}, Mapping[str, Any]]"
        elif kind == "Request":
            kind = "SolveOptions"
        own = (own for pattern, own in PYTHON_TYPES.items() if re.fullmatch(pattern, whole_name))
        kind = next(own, kind)
        if member.name == "env" and not is_result:
            return "Union[Sequence[str], Mapping[str, str]]"
        if member.label == "repeated":
            return f"list[{kind}]" if is_result else f"Sequence[{kind}]"
        if member.label == "map":
            return f"dict[str, {kind}]" if is_result else f"Mapping[str, {kind}]"
        if is_result and may_be_absent(self.schema, message, member):
            return f"Optional[{kind}] = None"
        if message.name not in MADE_BY_CALLERS:
            return kind
        if whole_name in PYTHON_DEFAULTS:
            return kind + PYTHON_DEFAULTS[whole_name]
        return f"{kind} = {SCALARS[member.kind][2]}"

    def definition(self, message: Message) -> list[str]:
        """One class."""
        said = wrapped(message.comment.replace("\\", "\\\\").rstrip('"'), '    """', "    ")
        said = [*said[:-1], said[-1] + '"""', ""] if said else []
        if message.values:
            values = [f'    {value} = "{value}"' for value in message.values]
            return [f"class {message.name}(Named):", *said, *values]
        fields = [(self.annotation(message, member), member) for member in message.fields]
        fields.sort(key=lambda pair: " = " in pair[0])  # Python wants the defaults last.
        rows = []
        for annotation, member in fields:
            rows += [
                *wrapped(member.comment, "    # ", "    # "),
                f"    {member.name}: {annotation}",
            ]
        if message.name in self.results:
            head = ["@dataclass(frozen=True)", f"class {message.name}:"]
        else:
            head = [f"class {message.name}({message.base}, total=False):"]
        return [*head, *said, *(rows or ["    pass"])]

    def module(self, name: str, messages: list[Message]) -> str:
        """With the imports that its classes need."""
        body = "\n\n\n".join("\n".join(self.definition(message)) for message in messages)
        words = set(
            re.findall(r"\w+", re.sub(r'""".*?"""|#[^\n]*|"\w+"', "", body, flags=re.DOTALL))
        )
        standard = {
            "collections.abc": ["Mapping", "Sequence"],
            "dataclasses": ["dataclass"],
            "typing": ["Any", "Literal", "Optional", "TypedDict", "Union"],
        }
        own = {".._named": ["Named"], ".._options": ["Duration", "Path", "Size"]}
        for other in self.messages:
            if other.file != name:
                own.setdefault(f".{other.file}", []).append(other.name)
        pieces = [f'"""{NOTICE.format(name + ".proto")}"""', "from __future__ import annotations"]
        for group in (standard, own):
            used = {source: sorted(words & {*names}) for source, names in sorted(group.items())}
            imports = [
                f"from {source} import {', '.join(names)}"
                for source, names in used.items()
                if names
            ]
            pieces += ["\n".join(imports)] if imports else []
        return "\n\n".join(pieces) + f"\n\n\n{body}\n"

    def index(self, by_file: dict[str, list[Message]]) -> str:
        """Loads a module when one of its names is first used."""
        lines = [
            f'"""{NOTICE.format("include/patchvet/v1")}"""',
            "",
            "from typing import TYPE_CHECKING",
            "",
            "from .._importing import load",
            "",
        ]
        names = {file: [message.name for message in messages] for file, messages in by_file.items()}
        everything = ", ".join(f'"{name}"' for name in sorted(m.name for m in self.messages))
        lines += ["__all__ = [", *wrapped(everything, "    ", "    "), "]", "", "if TYPE_CHECKING:"]
        for file, own in names.items():
            lines += wrapped(f"from .{file} import ({', '.join(own)})", "    ", "        ")
        lines += ["else:", "    _MODULES = {"]
        for file, own in names.items():
            lines += wrapped(f'"{file}": {own},'.replace("'", '"'), " " * 8, " " * 12)
        lines += [
            "    }",
            "",
            "    # Dataclasses are slow to make, so each module waits until it is needed.",
            "    def __getattr__(name):",
            "        for module, names in _MODULES.items():",
            "            if name in names:",
            '                loaded = load(f"{__name__}.{module}")',
            "                return globals().setdefault(name, getattr(loaded, name))",
            "        raise AttributeError(f\"module 'patchvet' has no attribute {name!r}\")",
        ]
        return "\n".join(lines) + "\n"


def main() -> int:
    """Gives the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    check = parser.parse_args().check
    protos = sorted((ROOT / "include/patchvet/v1").glob("*.proto"))
    protos = [path for path in protos if path.stem != "field_use"]  # It defines options only.
    schema = {message.name: message for path in protos for message in read_messages(path)}
    wanted = {TYPESCRIPT: typescript(schema), PARTS: parts(schema), **dict(Python(schema).files())}
    stale = [
        path
        for path in sorted({*wanted, *PYTHON.glob("*.py")})
        if not path.exists() or path.read_text() != wanted.get(path)
    ]
    for path in stale:
        if check:
            print(f"{path.relative_to(ROOT)} is stale: run scripts/generate_bindings.py")
        elif path in wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(wanted[path])
        else:
            path.unlink()
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
