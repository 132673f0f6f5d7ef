"""The real tools of scripts/test-tools/python, as packages of a registry on loopback."""

import importlib.metadata
import os
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
MANAGERS = CACHE / "patchvet-build/tools/python_managers/venv"


def packages():
    for folder in MANAGERS.glob("lib/*/site-packages"):
        if (MANAGERS.parent / "installed").exists():
            return folder
    pytest.skip("run scripts/test-tools/python")


def offer(registry, name):
    """The wheel only leads to the installed tool, so a run needs `read_only=[packages()]`."""
    module = name.replace("-", "_")
    (real,) = importlib.metadata.distributions(name=name, path=[str(packages())])
    entries = (real.read_text("entry_points.txt") or "").removeprefix("[console_scripts]\n")
    registry.add_wheel(module, real.version, {f"{module}.pth": str(packages())}, entries)
    registry.pages[f"/simple/{name}/"] = registry.pages[f"/simple/{module}/"]


def use_uv(monkeypatch, folder):
    """Alone, since the tools' own Python is beside it."""
    packages()
    folder.mkdir()
    (folder / "uv").symlink_to(MANAGERS / "bin/uv")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
