"""Runs the Python that a task's text shows. judge/task_examples.h describes what it reports.

Usage: patchvet_examples.py [CHANGED_FILE...] < TASK
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import io
import json
import os
import re
import sys
import textwrap
from typing import Any, Iterator

FENCE = re.compile(r"^[ \t]*(?:```|~~~)[ \t]*(\w*).*\n((?:.*\n)*?)[ \t]*(?:```|~~~)", re.MULTILINE)
PROMPT = re.compile(r"\s*(?:>>>|In \[\d*\]:) ?(.*)")
CONTINUATION = re.compile(r"\s*\.\.\.:?(?: (.*))?")
MOST_STEPS = 100


def steps_of_transcript(text: str) -> Iterator[tuple[str, str]]:
    """Each statement after a prompt, with the result that is shown below it."""
    for entry in re.split(r"\n(?=[ \t]*(?:>>>|In \[\d*\]:))", text):
        first, *rest = entry.split("\n")
        prompt = PROMPT.fullmatch(first)
        if not prompt:
            continue
        code = [prompt.group(1)]
        while rest and CONTINUATION.fullmatch(rest[0]):
            code.append(CONTINUATION.sub(r"\1", rest.pop(0)))
        shown = re.split(r"\n\s*\n|```|\"\"\"|'''", "\n".join(rest))[0]
        yield "\n".join(code), re.sub(r"^\s*Out\[\d*\]:", "", shown).strip()


def steps_of_script(text: str) -> Iterator[tuple[str, str]]:
    try:
        starts = [
            min(node.lineno for node in [each, *getattr(each, "decorator_list", [])]) - 1
            for each in ast.parse(text).body
        ]
    except (SyntaxError, ValueError):
        return
    lines = text.split("\n")
    starts = sorted({*starts, len(lines)})
    for start, end in zip(starts, starts[1:]):
        yield "\n".join(lines[start:end]).strip(), ""


def steps_of(task: str) -> Iterator[tuple[str, str]]:
    parts = FENCE.split(task)
    for index, part in enumerate(parts):
        if index % 3 == 1:
            continue
        transcript = list(steps_of_transcript(part))
        if transcript:
            yield from transcript
        elif index % 3 == 2 and parts[index - 1].lower() in ("", "py", "python", "python3"):
            yield from steps_of_script(textwrap.dedent(part))


def names_from(paths: list[str]) -> dict[str, Any]:
    """Examples often leave their imports out."""
    names: dict[str, Any] = {"__name__": "__main__"}
    roots = sorted((os.path.abspath(entry) + "/" for entry in sys.path), key=len, reverse=True)
    for path in map(os.path.abspath, paths):
        root = next((root for root in roots if path.startswith(root)), "/")
        parts = re.sub(r"(/__init__)?\.py$", "", path[len(root) :]).split("/")
        for count in range(1, len(parts) + 1):
            with contextlib.suppress(BaseException):
                module = importlib.import_module(".".join(parts[:count]))
                names = {**vars(module), parts[count - 1]: module, **names}
    return names


def run(code: str, names: dict[str, Any]) -> dict[str, Any]:
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(compile(code + "\n\n", "<task>", "single"), names)
    except BaseException as error:  # noqa: BLE001
        return {
            "error": type(error).__name__,
            "result": str(error)[:2000],
            "incomplete": isinstance(error, (NameError, ImportError, SyntaxError, OSError)),
        }
    return {"result": printed.getvalue().strip()[:2000]}


def main() -> None:
    steps = list(steps_of(sys.stdin.read()))[:MOST_STEPS]
    if not steps:
        return
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path.insert(0, os.getcwd())
    names = names_from(sys.argv[1:])
    for code, shown in steps:
        step = {"code": code, "shown": shown, **run(code, names)}
        print(json.dumps(step), file=report, flush=True)


if __name__ == "__main__":
    main()
