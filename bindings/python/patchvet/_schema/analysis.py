"""Written by scripts/generate_bindings.py from analysis.proto. Do not edit."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Definition:
    """A function, method, class or other type."""

    path: str
    # With what encloses it, such as "Cart.total".
    name: str
    # "function" or "class".
    kind: str
    # In the patched file; for one that is removed, in the base's.
    line: int
    is_public: bool
    # Each is empty on a side that lacks the definition.
    signature: str
    base_signature: str


@dataclass(frozen=True)
class Analysis:
    files: list[str]
    lines_added: int
    lines_removed: int
    added: list[Definition]
    changed: list[Definition]
    removed: list[Definition]
    # The public definitions, outside the tests, that are removed or have another signature.
    signatures_changed: list[Definition]
    assertions_removed: int
    # The caller's, or else the one that the patch suggests.
    intent: str
    intent_stated: bool


@dataclass(frozen=True)
class WeakLine:
    """A changed line that the tests do not hold."""

    path: str
    line: int
    source_line: str
    # For a mutation: the line as it was made.
    mutated_line: str


@dataclass(frozen=True)
class ChangedCall:
    """A call of a changed function whose result differs between the base and the patch."""

    # As in "total([1, 2], ...)". The dots stand for an argument that is not plain data.
    call: str
    # As in "gives 4" and "raises KeyError".
    before: str
    after: str


@dataclass(frozen=True)
class Strength:
    """The lines and mutations are filled in only on request."""

    # Changed lines of source that can be executed, and those that no test executes.
    executable_lines: int
    unexecuted: list[WeakLine]
    # Mutations that were tried, those that no test noticed, and those that the budget left out.
    mutations: int
    unnoticed: list[WeakLine]
    mutations_left_out: int
    # The changed functions that a passing test executes, those that none does, and those of
    # which that is not known. One with no name stands for a file's code outside its functions.
    tested: list[Definition]
    untested: list[Definition]
    unmeasured: list[Definition]
    # A few calls that show what the patch changes.
    calls: list[ChangedCall]
    # What each call that was made gives with the patch. Candidates are compared by these.
    results: dict[str, str]
