"""The live dashboard in a real Chromium. tests/browser/live.test.cjs has the checks."""

import os
import shutil
import subprocess

import pytest
from node_projects import CACHE, needs_node_20
from services import TOKEN, Server

from projects import FIX, ROOT, in_take

PLAYWRIGHT = CACHE / "patchvet-build/tools/browser/node_modules"


def test_the_live_page(shop, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium or not PLAYWRIGHT.exists():
        assert not os.environ.get("CI")
        pytest.skip("it needs Chromium, and what scripts/install-test-tools installs")
    needs_node_20("Playwright")

    server = Server(tmp_path / "home", f"--repo=shop={shop.path}", "--workers=1", "--no-warm")
    try:
        server.wait(server.submit(patch="x", base="<b>nowhere"))
        running = server.submit(patch=shop.diff(in_take("__import__('time').sleep(600)")))
        server.wait(running, lambda job: job.get("progress", {}).get("test"))
        server.submit(patch=shop.diff(FIX))
        env = {"NODE_PATH": str(PLAYWRIGHT), "CHROMIUM": chromium, "TOKEN": TOKEN}
        env["LD_PRELOAD"] = ""  # Chromium does not start with a sanitizer's allocator.
        result = subprocess.run(
            ["node", ROOT / "tests/browser/live.test.cjs"],
            env={**server.env, **env, "SITE": f"http://127.0.0.1:{server.port}", "JOB": running},
            capture_output=True,
            text=True,
            timeout=120,
        )
    finally:
        server.kill()
    assert result.returncode == 0, result.stdout + result.stderr
