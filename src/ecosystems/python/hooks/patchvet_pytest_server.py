"""The fork server: imports pytest once, and then runs it in a fork for each sandbox.

A fork must behave as a fresh `python -m pytest` would. So nothing of the project is loaded here,
and next to nothing that a fresh start would not load. The host starts afresh where the patched
tree could have shadowed a module. For that, the greeting has these lines:

    early NAME    a module that was looked for before pytest could change the import path
    late NAME     a module that a fresh start loads later, or never
    path FOLDER   a folder of the workspace that is on the import path from the start
    plugins       the installed plugins are loaded

Usage: patchvet_pytest_server.py WORKSPACE [STEP...], with steps of patchvet_warming.py: "rehearse",
"plugins" and "shortcuts".
"""

from __future__ import annotations

import marshal
import os
import sys

_WORKSPACE = sys.argv[1] + "/"
_STEPS = sys.argv[2:]
_PATH = sys.path[1:]
_CHANNEL = 3


def _is_the_projects(path: str) -> bool:
    return (path + "/").startswith(_WORKSPACE) and "/site-packages" not in path


class _Spy:
    """An importer that finds nothing, and notes what it was asked for."""

    def __init__(self) -> None:
        self.names = {"sitecustomize", "usercustomize"}

    def find_spec(self, name: str, *_: object) -> None:
        self.names.add(name)


class _OwnModules:
    """No bytecode can be kept for them, so a child compiles them while pytest is imported."""

    def __init__(self) -> None:
        # Each after those that it imports.
        names = ["fork", "observing", "session", "canary", "collecting", "results", "pytest"]
        names += ["warming"] if _STEPS else []
        folder = os.path.dirname(__file__)
        self._paths = {f"patchvet_{name}": f"{folder}/patchvet_{name}.py" for name in names}
        self._reader, writer = os.pipe()
        self._child = os.fork()
        if self._child == 0:
            try:
                # Should the server fail, this must neither block nor keep the host waiting.
                os.closerange(_CHANNEL, writer)
                self._compile(writer)
            finally:
                os._exit(0)
        os.close(writer)

    def _compile(self, writer: int) -> None:
        codes = []
        for path in self._paths.values():
            with open(path, "rb") as source:
                codes.append(compile(source.read(), path, "exec", dont_inherit=True))
        with open(writer, "wb") as pipe:
            pipe.write(marshal.dumps(codes))

    def load(self) -> None:
        import importlib.util

        with open(self._reader, "rb") as pipe:
            codes = marshal.loads(pipe.read())
        os.waitpid(self._child, 0)
        for (name, path), code in zip(self._paths.items(), codes):
            spec = importlib.util.spec_from_file_location(name, path)
            if spec is not None:
                sys.modules[name] = importlib.util.module_from_spec(spec)
                exec(code, vars(sys.modules[name]))


def _warm_up() -> None:
    import patchvet_warming

    if "shortcuts" in _STEPS:
        patchvet_warming.remember_plugins(_is_the_projects)
    if "rehearse" in _STEPS:
        patchvet_warming.rehearse()
    if "plugins" in _STEPS:
        patchvet_warming.import_plugins()
    if "shortcuts" in _STEPS:
        patchvet_warming.configure_ahead()


def _refuse_the_project() -> None:
    for name, module in list(sys.modules.items()):
        if _is_the_projects(getattr(module, "__file__", None) or ""):
            sys.exit(f"preloading imported {name} from the project")


def _import_pytest() -> None:
    import importlib

    import _pytest.config

    importlib.import_module("runpy")
    for plugin in _pytest.config.default_plugins:
        importlib.import_module("_pytest." + plugin)
    _refuse_the_project()


def _preload(own_modules: _OwnModules, spy: _Spy) -> list[str]:
    """Returns the greeting's lines."""
    import importlib

    loaded_early = set(sys.modules)
    for name in ("pdb", "faulthandler"):
        importlib.import_module(name)
    own_modules.load()
    if _STEPS:
        _warm_up()
    sys.meta_path.remove(spy)

    _refuse_the_project()
    late = {
        name
        for name in sys.modules
        if name not in loaded_early and not name.startswith("patchvet_")
    }
    return [
        *(["plugins"] if "plugins" in _STEPS else []),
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
    if "numpy.random" in sys.modules:  # Unlike `random`, it keeps its state across a fork.
        sys.modules["numpy.random"].seed()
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
    import threading

    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _prepare() -> bytes:
    """Returns the greeting. Where a step leaves the process unfit to fork, starts without it."""
    import gc

    environment = dict(os.environ)
    gc.disable()
    own_modules = _OwnModules()
    spy = _Spy()
    sys.meta_path.insert(0, spy)
    sys.path[1:] = [folder for folder in _PATH if not _is_the_projects(folder)]
    _import_pytest()
    try:
        greeting = "\n".join(_preload(own_modules, spy)).encode(errors="surrogateescape")
        if os.environ != environment:  # Each fork gets the command's own.
            sys.exit("preloading changed the environment")
        sys.modules["patchvet_fork"].refuse_shared_state()
    except (Exception, SystemExit):
        if not _STEPS:
            raise
        fewer = [step for step in _STEPS if step != "plugins"] if "plugins" in _STEPS else []
        os.execve(sys.executable, [sys.executable, __file__, _WORKSPACE[:-1], *fewer], environment)
    # The collector would otherwise visit, and so copy, every preloaded page in every fork.
    gc.freeze()
    gc.enable()
    return greeting


def _give_up() -> None:
    """The host hears of it at once, whatever process or thread preloading has left behind."""
    import _socket

    _socket.socket(fileno=_CHANNEL).shutdown(_socket.SHUT_RDWR)
    os._exit(1)


def main() -> None:
    """Serves forks. Each fork runs pytest and exits."""
    # Nobody reads the server's output, so much of it would fill the pipes.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        greeting = _prepare()
    except BaseException:  # noqa: BLE001 - each run then starts afresh, and shows the error.
        _give_up()

    import patchvet_fork

    first_on_path, program, *arguments = patchvet_fork.serve(greeting, ahead="rehearse" in _STEPS)
    _exit(_run_pytest(first_on_path, program, arguments))


if __name__ == "__main__":
    main()
