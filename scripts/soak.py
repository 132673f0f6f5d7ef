"""Makes thousands of mixed runs from four threads, and checks that nothing is left of them.

Usage: scripts/build && python3 scripts/soak.py [--runs N] [--process-level]
It is too slow for CI.
"""

import argparse
import collections
import contextlib
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bindings" / "python"))

import patchvet

MARKER = uuid.uuid4().hex
MOST_GROWTH_MIB = 8
ORPHAN = f"(setsid sh -c 'sleep 600; :' {MARKER} &)"
# A script, and what is to stop it.
KINDS = {
    "plain": ("echo x > file; cat file", "NONE"),
    "orphan": (ORPHAN, "NONE"),
    "time-out": (f"{ORPHAN}; sleep 600", "TIMEOUT"),
    "memory hog": ("head -c 200M /dev/zero | (tail; sleep 600)", "MEMORY"),
    "cancelled": (f"{ORPHAN}; echo started; sleep 600", "CANCELLED"),
}


def run_one(engine: patchvet.Engine, repo: Path, kind: str) -> bool:
    script, expected = KINDS[kind]
    cancel = patchvet.Cancellation()
    result = engine.run(
        ["sh", "-c", script],
        repo=repo,
        timeout=0.03 if kind == "time-out" else 60,
        memory="24MiB",
        cancellation=cancel,
        on_output=(lambda *_: cancel.cancel()) if kind == "cancelled" else None,
    )
    return result.stopped_by == expected


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def read_processes(name: str) -> dict[int, str]:
    texts = {}
    for file in Path("/proc").glob(f"[0-9]*/{name}"):
        with contextlib.suppress(OSError):
            texts[int(file.parent.name)] = file.read_text(errors="replace")
    return texts


def children_of(pid: int) -> list[int]:
    stats = read_processes("stat").items()
    return [child for child, stat in stats if int(stat.rpartition(")")[2].split()[1]) == pid]


def leftovers(home: Path, host: int) -> list[str]:
    """Processes, cgroups and files of the engines of the process `host`."""
    found = [f"process {pid}" for pid, line in read_processes("cmdline").items() if MARKER in line]
    folders = [*home.glob("cache-*/scratch/*"), *Path(tempfile.gettempdir()).iterdir()]
    folders += [Path(folder) for folder, _, _ in os.walk("/sys/fs/cgroup")]
    name = re.compile(f"(patchvet-.{{8}}|pv.{{6}})-{host}-")
    return found + [str(path) for path in folders if name.match(path.name)]


def soak(home: Path, runs: int, *, process_level: bool) -> list[str]:
    def held() -> tuple[object, ...]:
        descriptors = len(list(Path("/proc/self/fd").iterdir()))
        return descriptors, Path("/proc/self/mountinfo").read_text(), children_of(os.getpid())

    before = held()
    kinds = random.Random(1).choices(list(KINDS), k=runs)
    memory = []
    wrong: collections.Counter[str] = collections.Counter()
    with (
        patchvet.Engine(home=home, process_level=process_level) as engine,
        ThreadPoolExecutor(4) as pool,
    ):
        for start in range(0, runs, 500):
            batch = kinds[start : start + 500]
            right = pool.map(lambda kind: run_one(engine, home / "project", kind), batch)
            wrong.update(kind for kind, ok in zip(batch, right, strict=True) if not ok)
            memory.append(resident_mib())
    print(f"{runs} runs; resident MiB after each 500:", *(f"{size:.1f}" for size in memory))
    faults = [f"{count} runs of the kind `{kind}` ended wrongly" for kind, count in wrong.items()]
    if memory[-1] - memory[0] > MOST_GROWTH_MIB:
        faults.append("the host's memory grew")
    if held() != before:
        faults.append("a descriptor, mount or child is left")
    return faults + leftovers(home, os.getpid())


def kill_a_host(home: Path, *, process_level: bool, with_warden: bool) -> list[str]:
    """Where the warden is killed too, only the next engine can clean up."""
    program = Path(__file__).resolve().parent.parent / "build" / "bin" / "patchvet"
    flags = ["--repo", str(home / "project"), *["--process-level"] * process_level]
    with subprocess.Popen(
        [program, "run", *flags, "--disk", "5GiB", "--", "sh", "-c", KINDS["cancelled"][0]],
        env={**os.environ, "PATCHVET_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as host:
        if host.stdout is None or not host.stdout.readline():
            return ["the run did not start"]
        host.send_signal(signal.SIGSTOP)
        for warden in children_of(host.pid) if with_warden else []:
            os.kill(warden, signal.SIGKILL)
        host.kill()
    time.sleep(1)
    if with_warden:
        with patchvet.Engine(home=home, process_level=process_level) as engine:
            engine.run(["true"], repo=home / "project")
    return leftovers(home, host.pid)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--process-level", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "project").mkdir()
        (home / "project" / "file").touch()
        faults = soak(home, options.runs, process_level=options.process_level)
        for warden in (False, True):
            faults += kill_a_host(home, process_level=options.process_level, with_warden=warden)
    print(*faults or ["Nothing was left."], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
