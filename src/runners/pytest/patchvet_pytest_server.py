"""The fork server: imports pytest once, and then runs it in a fork for each sandbox.

A fork must behave as a fresh `python -m pytest` would. So nothing of the project is loaded here,
and next to nothing that a fresh start would not load. The host starts afresh where the patched
tree could have shadowed a module. For that, the greeting has these lines:

    early NAME    a module that was looked for before pytest could change the import path
    late NAME     a module that a fresh start loads later, or never
    path FOLDER   a folder of the workspace that is on the import path from the start

Usage: patchvet_pytest_server.py WORKSPACE
"""

from __future__ import annotations

import sys

_WORKSPACE = sys.argv[1] + "/"
_PATH = sys.path[1:]


def _is_the_projects(path: str) -> bool:
    return (path + "/").startswith(_WORKSPACE) and "/site-packages" not in path


class _Spy:
    """An importer that finds nothing, and notes what it was asked for."""

    def __init__(self) -> None:
        self.names = {"sitecustomize", "usercustomize"}

    def find_spec(self, name: str, *_: object) -> None:
        self.names.add(name)


def _preload() -> list[str]:
    """Returns the greeting's lines."""
    spy = _Spy()
    sys.meta_path.insert(0, spy)
    sys.path[1:] = [folder for folder in _PATH if not _is_the_projects(folder)]

    import importlib

    import _pytest.config

    importlib.import_module("runpy")
    for plugin in _pytest.config.default_plugins:
        importlib.import_module("_pytest." + plugin)
    loaded_early = set(sys.modules)
    for name in ("pdb", "faulthandler", "patchvet_fork", "patchvet_pytest"):
        importlib.import_module(name)
    sys.meta_path.remove(spy)

    for name, module in list(sys.modules.items()):
        if _is_the_projects(getattr(module, "__file__", None) or ""):
            sys.exit(f"preloading imported {name} from the project")
    late = {
        name
        for name in sys.modules
        if name not in loaded_early and not name.startswith("patchvet_")
    }
    return [
        *(
            f"early {name}"
            for name in spy.names.union(sys.modules) - {"__main__"}
            if "." not in name
        ),
        *(f"late {name}" for name in late if "." not in name),
        *(f"path {folder[len(_WORKSPACE) :]}" for folder in _PATH if _is_the_projects(folder)),
    ]


def _run_pytest(first_on_path: str, program: str, arguments: list[str]) -> int:
    import importlib
    import runpy

    sys.path[:] = [first_on_path, *_PATH]
    # What was learnt about the server's own copy of the workspace does not hold for this one.
    for folder in list(sys.path_importer_cache):
        if _is_the_projects(folder):
            del sys.path_importer_cache[folder]
    importlib.invalidate_caches()
    sys.argv = [program, *arguments]
    try:
        if program == "-m":
            runpy.run_module("pytest", run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(program, run_name="__main__")
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return int(ending.code or 0)
        raise
    return 0


def _exit(code: int) -> None:
    """What a program can notice of the interpreter's shutdown, without freeing every object."""
    import atexit
    import os
    import threading

    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def main() -> None:
    """Serves forks. Each fork runs pytest and exits."""
    greeting = "\n".join(_preload()).encode(errors="surrogateescape")

    import gc

    import patchvet_fork

    # The collector would otherwise visit, and so copy, every preloaded page in every fork.
    gc.freeze()
    first_on_path, program, *arguments = patchvet_fork.serve(greeting)
    _exit(_run_pytest(first_on_path, program, arguments))


if __name__ == "__main__":
    main()
