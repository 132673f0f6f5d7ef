"""Written by scripts/generate_bindings.py from gate.proto. Do not edit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class AddedLine:
    # From 1, in the patched file.
    number: int
    # Without its line end.
    text: str


@dataclass(frozen=True)
class GateFile:
    """A file that the patch changes. Bytes that are not UTF-8 are given as U+FFFD."""

    path: str
    # The lines that the patch wrote, in order.
    added_lines: list[AddedLine]
    # Absent if the file is new. For a renamed file, its text under the old name.
    before: Optional[str] = None
    # Absent if the file is deleted.
    after: Optional[str] = None


@dataclass(frozen=True)
class GateRequest:
    # The name under which the gate was added.
    gate: str
    # The project's folder. Empty at the checkout's root.
    project: str
    files: list[GateFile]
