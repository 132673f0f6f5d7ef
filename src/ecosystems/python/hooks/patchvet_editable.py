"""At the process level the tests run in a copy, and the checkout itself is unreadable.

PYTEST_DONT_REWRITE: it has no assertions.
"""

from __future__ import annotations

import os
import sys
from typing import Any


def redirect(checkout: str, workspace: str) -> None:
    """Points editable installs at the copy."""

    def moved(path: Any) -> Any:
        inside = isinstance(path, str) and (path + "/").startswith(checkout + "/")
        return workspace + path[len(checkout) :] if inside else path

    for_children = [moved(folder) for folder in sys.path if moved(folder) != folder]
    sys.path[:] = map(moved, sys.path)
    # The import hooks of setuptools, and of the `editables` package that Hatch and PDM use.
    tables = [getattr(finder, "_redirections", None) for finder in sys.meta_path]
    tables += [
        getattr(module, "MAPPING", None)
        for name, module in sys.modules.items()
        if name.startswith("__editable__")
    ]
    for table in tables:
        if isinstance(table, dict):
            table.update({name: moved(path) for name, path in table.items()})
    if for_children:
        given = os.environ.get("PYTHONPATH", "").split(":")
        os.environ["PYTHONPATH"] = ":".join(filter(None, given + for_children))
