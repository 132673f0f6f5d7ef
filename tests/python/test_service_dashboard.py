"""The live dashboard in a real Chromium. The files of tests/browser have the checks."""

import os
import shutil
import subprocess

import pytest
from node_projects import CACHE, needs_node_20
from services import TOKEN, Server

import patchvet
from projects import FIX, ROOT, in_take
from records import MARCH_1, solve, verdict

PLAYWRIGHT = CACHE / "patchvet-build/tools/browser/node_modules"


@pytest.fixture
def server(shop, tmp_path):
    made = Server(tmp_path / "home", f"--repo=shop={shop.path}", "--workers=1", "--no-warm")
    yield made
    made.kill()


def browse(server, name, **variables):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium or not PLAYWRIGHT.exists():
        assert not os.environ.get("CI")
        pytest.skip("it needs Chromium, and what scripts/install-test-tools installs")
    needs_node_20("Playwright")
    env = {"NODE_PATH": str(PLAYWRIGHT), "CHROMIUM": chromium, "TOKEN": TOKEN, **variables}
    env["LD_PRELOAD"] = ""  # Chromium does not start with a sanitizer's allocator.
    result = subprocess.run(
        ["node", ROOT / f"tests/browser/{name}.test.cjs"],
        env={**server.env, **env, "SITE": f"http://127.0.0.1:{server.port}"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_live_page(shop, server):
    server.wait(server.submit(patch="x", base="<b>nowhere"))
    running = server.submit(patch=shop.diff(in_take("__import__('time').sleep(600)")))
    server.wait(running, lambda job: job.get("progress", {}).get("test"))
    server.submit(patch=shop.diff(FIX))
    browse(server, "live", JOB=running)


def test_a_reviewers_work(shop, server):
    tests = {"blocking": [f"test_{number}" for number in range(10)]}
    review = {"rule": "test-rewritten", "severity": "REVIEW", "message": "It rewrites one."}
    verdicts = [verdict("POLICY", outcome="NEEDS_REVIEW", findings=[review])] * 4
    verdicts += [verdict()] * 16 + [verdict("ASSERTION", "assert 1 == 2", tests=tests)] * 30
    verdicts += [verdict()] * 250
    with patchvet.Engine(home=server.home) as engine:
        engine.add_runs(
            [
                solve(f"run{i}", one, time=MARCH_1 + i, request={"task": f"Task {i}."})
                for i, one in enumerate(verdicts)
            ]
        )
        engine.record_review("run0", "MERGED")
    browse(server, "review", PATCH=shop.diff(FIX).decode())
    for query in ("outcome=nothing", "until=never", "other=1"):
        assert server.call("GET", f"/v1/dashboard/runs?{query}").status == 400
