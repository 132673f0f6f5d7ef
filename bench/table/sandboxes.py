"""`/bin/true` in Patchvet's sandbox and in others."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import repositories
from timing import Row, Side, measure, require, run

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from pathlib import Path

    import patchvet


def _start(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL)


def _bubblewrap(project: Path) -> Callable[[int], None]:
    """The same namespaces and an overlay, but no seccomp filter and no cgroups."""
    program = repositories.need("bwrap")
    if "--tmp-overlay" not in run(program, "--help"):
        message = "this bubblewrap has no overlays, which came with 0.10"
        raise repositories.MissingError(message)
    command: list[str | Path] = [program, "--unshare-all", "--die-with-parent"]
    command += ["--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for folder in ("bin", "lib", "lib64"):
        command += ["--symlink", f"usr/{folder}", f"/{folder}"]
    command += ["--overlay-src", project, "--tmp-overlay", project, "/bin/true"]
    return lambda _: _start(*command)


def _runc(bundle: Path) -> Callable[[int], None]:
    """With its default settings. Its cgroup is named from our own, and so lies beneath it."""
    program = repositories.need("runc")
    (bundle / "rootfs/usr").mkdir(parents=True)
    for folder in ("bin", "lib", "lib64"):
        (bundle / "rootfs" / folder).symlink_to(f"usr/{folder}")
    run(program, "spec", *(["--rootless"] if os.geteuid() else []), cwd=bundle)
    settings = json.loads((bundle / "config.json").read_text())
    settings["process"].update(terminal=False, args=["/bin/true"])
    settings["mounts"].append(
        {"destination": "/usr", "source": "/usr", "type": "bind", "options": ["rbind", "ro"]}
    )
    settings["linux"]["cgroupsPath"] = f"patchvet-bench-{os.getpid()}"
    (bundle / "config.json").write_text(json.dumps(settings))
    return lambda n: _start(program, "--root", bundle / "state", "run", "-b", bundle, f"true{n}")


def _sandlock(project: Path) -> Callable[[int], None]:
    """Landlock and seccomp, with no namespaces and no copy of the project."""
    folder = repositories.DOWNLOADS / "sandlock-0.9.0"
    if not folder.exists():
        run(sys.executable, "-m", "pip", "install", "-q", "--target", folder, "sandlock==0.9.0")
    sys.path.append(str(folder))
    sandlock = importlib.import_module("sandlock")
    readable = ["/usr", "/lib", "/lib64", "/bin", str(project)]
    sandbox = sandlock.Sandbox(fs_readable=readable)
    return lambda _: require(sandbox.run(["/bin/true"]).success, "sandlock failed")


def _patchvet(engine: patchvet.Engine, project: Path) -> Callable[[int], None]:
    return lambda _: require(engine.run(["/bin/true"], project).exit_code == 0, "/bin/true failed")


def one_at_a_time(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    project = repositories.shop(folder / "shop").path
    peers = {"bubblewrap with an overlay": _bubblewrap(project)}
    if shutil.which("runc"):
        peers["runc"] = _runc(folder / "bundle")
    else:
        print("runc is not installed, so it is left out", file=sys.stderr)
    peers["sandlock"] = _sandlock(project)
    peers["no sandbox"] = lambda _: _start("/bin/true")
    sides = {"ours": _patchvet(engine, project), **peers}
    times = measure({name: Side(work) for name, work in sides.items()}, 100, pause=0.02)
    goals = {"bubblewrap with an overlay": 4, "runc": 1, "sandlock": 1}
    for name in peers:
        yield Row("`/bin/true`", times["ours"], name, times[name], faster=goals.get(name))


def sustained(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    """Each round is a batch, on twice as many threads as there are cores."""
    batch = 400
    project = repositories.shop(folder / "shop").path
    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:

        def many(work: Callable[[int], None]) -> Side:
            # The kernel removes network namespaces long after their processes have gone.
            return Side(lambda _: list(pool.map(work, range(batch))), lambda _: time.sleep(0.5))

        sides = {"ours": many(_patchvet(engine, project)), "peer": many(_bubblewrap(project))}
        times = measure(sides, 7, warm_up=1)
    ours, theirs = ([each / batch for each in times[side]] for side in sides)
    yield Row("`/bin/true` on all cores, each", ours, "bubblewrap with an overlay", theirs, 1.5)
