"""The default set-up: makes `.venv`, with the project and what its tests need.

    patchvet_install.py [OPTION...] ITEM... [--try ITEM...]

    --lock FILE      Keep to the versions of this lock file,
    --manager SPEC   as these packages read it. Repeats.
    --uv VERSIONS    The versions of uv that the project allows.
    --conda FILE     Start from this conda environment.
    --as-of TIME     Take no release after this time.
    --lenient        Give up the lock and the time where they stand in the way.

An item is a requirement, or one of:

    -e FOLDER[EXTRAS]       A package of the project's own.
    --build FOLDER[EXTRAS]  The same, with extensions or generated code.
    -r FILE, -c FILE        As for pip.
    --part-of FILE          As -r, but without the tools for docs, linting and releases.

Those after `--try` are left out if they cannot be installed.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from patchvet_build import Build
from patchvet_conda import make_environment
from patchvet_installer import Installer, Terms, compile_packages, make_virtualenv
from patchvet_requirements import is_other_tool, read_pins, read_requirements

_VALUED = ("--lock", "--manager", "--uv", "--conda", "--as-of")
# The oldest pytest that the hooks work with, and a time as of which such a one can be installed.
_PYTEST, _EARLIEST = "pytest>=4.6", "2020-01-01T00:00:00Z"


def _folder_of(line: str) -> Path | None:
    """If the line installs a folder."""
    path = line[3:] if line.startswith("-e ") else line if line.startswith(".") else ""
    folder = Path(path.partition("[")[0])
    return folder.resolve() if path and folder.is_dir() else None


def _packages_of(python: Path) -> Path:
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    return Path(os.fsdecode(subprocess.check_output([python, "-I", "-c", ask]).rstrip(b"\n")))


class Install:
    """One call."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._options: dict[str, list[str]] = {name: [] for name in _VALUED}
        self._lenient = False
        self._needed: list[str] = []
        self._tried: list[str] = []
        self._builds: dict[Path | None, Build] = {}
        items, words = self._needed, iter(arguments)
        for word in words:
            if word == "--try":
                items = self._tried
            elif word == "--lenient":
                self._lenient = True
            elif word in _VALUED:
                self._options[word].append(next(words))
            elif word in ("-r", "--part-of"):
                lines = read_requirements(Path(next(words)))
                items.extend(it for it in lines if word == "-r" or not is_other_tool(it))
            elif word == "--build":
                items.append(f"-e {next(words)}")
                self._add_build(_folder_of(items[-1]) or Path.cwd())
            elif word == "pytest":
                items.append(_PYTEST)
            else:
                items.append(f"{word} {next(words)}" if word in ("-e", "-c") else word)
        self._installer = Installer(self._option("--uv"))
        date = self._option("--as-of")
        self._date = date and max(date, _EARLIEST)

    def _option(self, name: str) -> str:
        return "".join(self._options[name][-1:])

    def _add_build(self, source: Path) -> None:
        home = Path(os.environ["PATCHVET_PYTHON_BUILDS"], str(len(self._builds)))
        self._builds.setdefault(source, Build(home, source))

    def _as_installed(self, line: str) -> str:
        """One folder must be named in one way, and one that is built comes from its wheel."""
        folder = _folder_of(line)
        extras = line[line.index("[") :] if "[" in line else ""
        if folder in self._builds:
            wheel = self._builds[folder].wheel
            return f"{wheel.name.partition('-')[0]}{extras} @ {wheel.as_uri()}"
        return f"-e {folder}{extras}" if folder else line

    def _install_tools(self, python: Path, lines: Sequence[str]) -> bool:
        return self._installer.install(python, lines, Terms(date=self._date))

    def _install(self, python: Path, terms: Terms) -> None:
        needed, tried = ([*map(self._as_installed, it)] for it in (self._needed, self._tried))
        install = self._installer.install
        if install(python, needed + tried, terms):
            return
        settings = [it for it in needed + tried if it.startswith("-") and it[:3] != "-e "]
        own = [self._as_installed(it) for it in self._needed if _folder_of(it)]
        looser = list(dict.fromkeys([terms, Terms(date=terms.date), Terms()]))
        if self._lenient:
            needed, tried = [], needed + tried
            if not any(install(python, own, it, "--no-deps") for it in looser):
                sys.exit("the project itself cannot be installed")
        elif not tried or not install(python, needed, terms):
            self._installer.stop_if_unreachable(needs_git=True)
            sys.exit("what the tests need cannot be installed")

        left = [it for it in dict.fromkeys(tried) if it not in settings]
        for these_terms in looser:
            kept = [it for it in needed if it not in own and these_terms == terms]
            for line in list(left):
                if install(python, [*settings, *kept, line], these_terms):
                    left.remove(line)
                    kept += [] if line.startswith("-e ") else [line]
                elif "://" not in line:
                    self._installer.stop_if_unreachable(needs_git=False)
        for line in left:
            print(f"Left out, since it cannot be installed: {line.partition(' --hash')[0]}")
        # One of them may have brought a release of the project in place of its source.
        if not any(install(python, own, it, "--no-deps") for it in looser):
            sys.exit("the project itself cannot be installed")

    def run(self) -> None:
        """Exits with a message if something that is needed cannot be installed."""
        folder, lock = Path(".venv").resolve(), self._option("--lock")
        conda = self._option("--conda")
        python = make_environment(Path(conda), folder) if conda else make_virtualenv(folder)
        print("Installing for Python {}.{}".format(*sys.version_info), flush=True)
        os.environ.update(UV_PYTHON=str(python), UV_COMPILE_BYTECODE="0")
        if not lock.endswith("uv.lock"):  # All indexes count alike, as they do for pip.
            os.environ["UV_INDEX_STRATEGY"] = "unsafe-best-match"
        manager = self._options["--manager"]
        pins = read_pins(Path(lock).resolve(), manager, self._installer, self._date) if lock else []
        for build in self._builds.values():
            make_virtualenv(build.python.parents[1], python)
            # It is Patchvet's tool, so the project's date does not hold for it.
            self._installer.install(build.python, ["build"], Terms())
            build.first(self._install_tools)
        self._install(python, Terms(tuple(pins), self._date))
        packages = _packages_of(python)
        for build in self._builds.values():
            build.keep(packages)
        compile_packages(python, packages)


if __name__ == "__main__":
    Install(sys.argv[1:]).run()
