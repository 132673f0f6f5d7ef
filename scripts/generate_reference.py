#!/usr/bin/env python3
"""Writes the generated pages of docs/reference, after a build. With --check, says what is stale."""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from generate_bindings import ROOT, read_messages

SHARED = "Flags of several commands"


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def table(*rows: tuple[str, ...]) -> Iterator[str]:
    head, *body = rows
    for row in (head, ("---",) * len(head), *body):
        yield "| " + " | ".join(map(cell, row)) + " |"
    yield ""


def help_of(*command: str) -> str:
    program = ROOT / "build/bin/patchvet"
    return subprocess.check_output([program, *command, "--help"], text=True)


def entries(text: str) -> list[tuple[str, str]]:
    """The flags and positional arguments in a help text, each with its meaning."""
    listed = text.partition("Subcommands:")[0]
    found = []
    for entry in re.findall(r"^  \S.*(?:\n {4,}\S.*)*", listed, re.MULTILINE):
        name, *rest = re.split(
            r"\s{2,}|(?<= \.\.\.) ", re.sub(r" *(Excludes|Needs):.*", "", entry).strip()
        )
        if "--help" not in name:
            found.append((f"`{name.replace(' REQUIRED', '')}`", " ".join(rest)))
    return found


def helps(*command: str) -> Iterator[tuple[str, str]]:
    text = help_of(*command)
    if command:
        yield " ".join(command), text
    for name in re.findall(r"^  (\w+)  ", text.partition("Subcommands:")[2], re.MULTILINE):
        yield from helps(*command, name)


def commands() -> Iterator[str]:
    texts = dict(helps())
    users = defaultdict(list)
    for name, text in texts.items():
        for entry in entries(text):
            users[entry].append(name)
    shared = {entry: names for entry, names in users.items() if len(names) > 3}
    yield from ("# Commands", "", "`...` marks a flag that may be repeated.", "")
    for name, text in texts.items():
        about, usage = text.splitlines()[:2]
        yield from (f"## {name}", "", f"{about}.", "", f"`{usage.removeprefix('Usage: ')}`", "")
        if own := [entry for entry in entries(text) if entry not in shared]:
            yield from table(("Argument", "Meaning"), *own)
        if any(name in names for names in shared.values()):
            yield from (f"See also [{SHARED.lower()}](#{SHARED.lower().replace(' ', '-')}).", "")
        if notes := re.findall(r"^[A-Z].*\.$", text.partition("Options:")[2], re.MULTILINE):
            yield from (" ".join(notes), "")
    yield from (f"## {SHARED}", "")
    rows = [(*entry, ", ".join(names)) for entry, names in shared.items()]
    yield from table(("Flag", "Meaning", "Commands"), *rows)


def schema() -> Iterator[str]:
    protos = sorted((ROOT / "include/patchvet/v1").glob("*.proto"))
    protos = [path for path in protos if path.stem != "field_use"]  # It defines options only.
    messages = {message.name: message for path in protos for message in read_messages(path)}
    yield from ("# Schema", "")
    yield "In JSON, enums are their names, and scalars and lists are always present."
    yield from ("A request with an unknown field is refused.", "")
    for name, message in sorted(messages.items()):
        yield from (f"## {name}", "", *([message.comment, ""] if message.comment else []))
        if message.values:
            yield from ("One of " + ", ".join(f"`{value}`" for value in message.values) + ".", "")
        rows = []
        for field in message.fields:
            kind = (
                f"[{field.kind}](#{field.kind.lower()})" if field.kind in messages else field.kind
            )
            label = {"repeated": "list of ", "map": "map to "}.get(field.label, "")
            rows.append((f"`{field.name}`", label + kind, field.comment))
        if rows:
            yield from table(("Field", "Type", "Meaning"), *rows)


def rules() -> Iterator[str]:
    queries = sorted((ROOT / "src/ecosystems").glob("*/rules/*/*.scm"), key=lambda path: path.stem)
    rows = []
    for query in queries:
        comment = query.read_text().partition("\n\n")[0].splitlines()
        message = " ".join(line.lstrip("; ") for line in comment)
        rows.append((f"`{query.stem}`", query.parent.name, message))
    yield from ("# Built-in rules", "", "These belong to [the gate `rules`](gates.md#rules).", "")
    yield from table(("Rule", "Language", "Message"), *sorted(rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    check = parser.parse_args().check
    stale: list[Path] = []
    for page in (commands, schema, rules):
        path = ROOT / f"docs/reference/{page.__name__}.md"
        text = "\n".join(["<!-- Written by scripts/generate_reference.py. -->", "", *page()])
        if not check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            stale.append(path)
    for path in stale:
        print(f"{path.relative_to(ROOT)} is stale: run scripts/generate_reference.py")
    return int(bool(stale))


if __name__ == "__main__":
    sys.exit(main())
