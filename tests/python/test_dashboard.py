"""The dashboard in a real Chromium. tests/browser/dashboard.test.cjs has the checks."""

import os
import shutil
import subprocess

import pytest
from node_projects import CACHE, needs_node_20

from projects import ROOT
from records import DAY, MARCH_1, solve, verdict

PLAYWRIGHT = CACHE / "patchvet-build/tools/browser/node_modules"
MARKUP = (
    "</script><!--<script>document.title='run'</script>"
    "<img src=x onerror=\"document.title='run'\"><b>&amp; {data}\u2028"
)


def test_the_page_in_a_browser(store, recorder, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium or not PLAYWRIGHT.exists():
        assert not os.environ.get("CI")
        pytest.skip("it needs Chromium, and what scripts/install-test-tools installs")
    needs_node_20("Playwright")

    store.text("report", "--html", tmp_path / "empty.html")
    diff = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n"
    failed = verdict("ASSERTION", "assert 1 == 2", diff=diff, feedback="Expected two.")
    recorder.add_runs(
        [
            solve(
                f"run{i}",
                *[failed] * (i % 2),
                verdict(diff=diff),
                time=MARCH_1 + i * DAY / 10,
                model=["big", "small"][i % 2],
                labels=["nightly"],
                request={"task": f"Task {i}."},
            )
            for i in range(29)
        ]
    )
    marked = verdict("EXCEPTION", "a < b & c", diff=f"{diff}+{MARKUP}\n", feedback=MARKUP)
    marked["stages"][0]["name"] = MARKUP
    marked["findings"].append({"rule": MARKUP})
    names = dict.fromkeys(("model", "repo", "intent", "task_id"), MARKUP)
    request = {"task": MARKUP, "hidden_tests_text": "a hidden test"}
    recorder.add_runs([solve(MARKUP.strip(), marked, labels=[MARKUP], request=request, **names)])
    recorder.record_review("</", "REFUSED", note=MARKUP, reviewer=MARKUP)
    store.text("report", "--html", tmp_path / "all.html")
    store.text("report", "run1", "--html", "--out", tmp_path / "one.html")
    assert "a hidden test" not in (tmp_path / "all.html").read_text()

    env = {"NODE_PATH": str(PLAYWRIGHT), "CHROMIUM": chromium, "PAGES": str(tmp_path)}
    env["LD_PRELOAD"] = ""  # Chromium does not start with a sanitizer's allocator.
    result = subprocess.run(
        ["node", ROOT / "tests/browser/dashboard.test.cjs"],
        env={**os.environ, **env, "MARKUP": MARKUP},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
