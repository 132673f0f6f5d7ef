"""Fails if a folder of src/ includes one that is not above it in src/layers.txt."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layer that implements each public header.
PUBLIC_HEADERS = {
    "call.h": "base",
    "dispatch.h": "dispatch",
    "engine.h": "engine",
    "eval.h": "eval",
    "feedback.h": "feedback",
    "files.h": "base",
    "gates.h": "base",
    "generator.h": "generator",
    "metrics.h": "metrics",
    "reports.h": "reports",
    "router.h": "feedback",
    "sandbox.h": "sandbox",
    "suite.h": "eval",
    "version.h": "base",
    "workspace.h": "engine",
}


def read_rows(source: Path) -> dict[str, int]:
    lines = (source / "layers.txt").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {layer: number for number, row in enumerate(rows) for layer in row}


def layer_of(included: str) -> str | None:
    folder, _, rest = included.partition("/")
    if folder == "patchvet":
        return None if rest.startswith("v1/") else PUBLIC_HEADERS.get(rest, included)
    return None if folder in ("embedded", "tree_sitter") or not rest else folder


def violations(source: Path) -> Iterator[str]:
    rows = read_rows(source)
    for path in sorted([*source.rglob("*.h"), *source.rglob("*.cc")]):
        own = path.relative_to(source).parts[0]
        if own not in rows:
            yield f"{path}: {own} is not in layers.txt"
            continue
        for number, line in enumerate(path.read_text().splitlines(), start=1):
            match = re.match(r'#include "([^"]+)"', line)
            other = layer_of(match[1]) if match else None
            if other is not None and other != own and rows.get(other, len(rows)) >= rows[own]:
                yield f"{path}:{number}: {own} may not include {other}"


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    found = list(violations(source))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
