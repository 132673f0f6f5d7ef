"""A process that is suspended with a lock, or that sends a monstrous job, holds up nobody else."""

import fcntl
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from services import Process, Server

from projects import FIX

HOLDER = """\
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=30)
database.execute("BEGIN IMMEDIATE")
print(flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
database.commit()
"""


@contextmanager
def suspended_writer(path):
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        try:
            yield
        finally:
            holder.send_signal(signal.SIGKILL)


@pytest.fixture
def start(tmp_path):
    started = []

    def call(kind, *arguments):
        started.append(kind(*arguments))
        return started[-1]

    yield call
    for process in started:
        process.kill()


def test_runs_are_recorded_and_read_while_the_store_is_locked(shop, store, recorder):
    patch = shop.diff(FIX)
    ids = [recorder.check(shop, patch).run_id]
    with suspended_writer(store.path):
        for verdict in (recorder.check(shop, patch), recorder.check(shop, patch)):
            assert not verdict.findings
            ids.insert(0, verdict.run_id)
        ids.insert(0, store.json("check", "--repo", shop, "-", stdin=patch)["run_id"])
        assert store.ids() == ids
        assert [recorder.get_run(name).id for name in ("last", ids[1][:8], ids[3])] == [
            ids[0],
            ids[1],
            ids[3],
        ]
        pending = recorder.get_run(ids[1])
        assert pending.patch == patch.decode()
    store.text("review", ids[2], "merged")
    assert store.ids() == ids and recorder.get_run(ids[1]) == pending
    with closing(sqlite3.connect(store.path)) as database:
        assert database.execute("SELECT count(*) FROM runs").fetchone() == (4,)


def test_jobs_go_on_while_the_queue_is_locked(shop, tmp_path, start):
    home, flags = tmp_path / "home", [f"--repo=shop={shop.path}", "--no-warm"]
    server = start(Server, home, *flags, "--workers=0")
    jobs = [server.submit(patch=shop.diff(FIX))]
    with suspended_writer(home / "queue.db"):
        jobs.append(server.submit(patch=shop.diff(FIX)))
        start(Process, "worker", home, *flags, "--workers=1")
        verdicts = [server.wait(job)["verdict"] for job in jobs]
    assert [verdict["outcome"] for verdict in verdicts] == ["ACCEPTED"] * 2
    assert {file.stat().st_mode & 0o777 for file in home.glob("queue.db*")} == {0o600}


def test_jobs_go_on_while_a_clone_is_locked(shop, tmp_path, start):
    server = start(Server, tmp_path / "home", f"--repo=shop=file://{shop.path}", "--no-warm")
    server.wait(server.submit(patch=shop.diff(FIX)))
    with next(server.home.glob("clones/*.lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert server.wait(server.submit(patch=shop.diff(FIX)))["verdict"]["outcome"] == "ACCEPTED"


def test_a_deep_or_wide_job_is_refused_before_it_is_parsed(shop, tmp_path, start):
    server = start(Server, tmp_path / "home", f"--repo=shop={shop.path}", "--workers=0")
    for filling, cause in ((b"[", "nested"), (b"{},", "values")):
        answer = server.call("POST", "/v1/jobs", b'{"edits":[' + filling * 2_500_000)
        assert answer.status == 400 and cause in answer.json["error"]
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 120 << 10
