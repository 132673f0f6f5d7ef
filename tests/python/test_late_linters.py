"""Linters run beside the tests, and the verdict is the one that running them first gives."""

import shutil

import pytest

import patchvet
from projects import BREAK, FIX, SHOP, STOCK, in_take, on_import

pytestmark = pytest.mark.skipif(not shutil.which("ruff"), reason="ruff is not installed")

LINTED = {**SHOP, "ruff.toml": '[lint]\nselect = ["F401", "F841"]\n'}
UNUSED = on_import("import json")
# The error of a linter must end this, or the call runs into its time limit.
ENDLESS = on_import("import json\nimport time\n\ntime.sleep(600)")


@pytest.fixture(scope="module")
def cold():
    with patchvet.Engine(cold=True) as engine:
        yield engine


def essence(verdict):
    return (
        (verdict.outcome, verdict.failure, verdict.evidence, verdict.test_command),
        verdict.findings,
        [stage.name for stage in verdict.stages if "rerun" not in stage.name],
        [(row.id, row.status) for row in verdict.tests.results],
    )


def with_settings(text):
    return {**LINTED, "patchvet.toml": SHOP["patchvet.toml"] + text}


@pytest.mark.parametrize(
    ("settings", "edits", "outcome", "tested"),
    [
        ("", [FIX], "ACCEPTED", True),
        ("", [BREAK], "REJECTED", True),
        ("", [FIX, UNUSED], "REJECTED", False),
        ("", [BREAK, UNUSED], "REJECTED", False),
        ('[gates.severity]\nruff = "review"\n', [FIX, UNUSED], "NEEDS_REVIEW", True),
        (
            '[gates.severity]\nruff = "warning"\n',
            [BREAK, UNUSED, in_take("print()")],
            "REJECTED",
            True,
        ),
    ],
)
def test_the_verdict_is_that_of_linting_first(
    engine, cold, make_project, settings, edits, outcome, tested
):
    project = make_project(with_settings(settings))
    patch = project.diff(*edits)
    verdict = engine.verify(project, patch)
    assert essence(verdict) == essence(cold.verify(project, patch))
    assert (verdict.outcome, bool(verdict.tests.results)) == (outcome, tested)
    assert ("ruff/F401" in [finding.rule for finding in verdict.findings]) == (UNUSED in edits)


def test_an_error_of_a_linter_ends_the_tests(engine, make_project):
    project = make_project(LINTED)
    seen = []
    verdict = engine.verify(project, project.diff(ENDLESS), timeout=600, on_progress=seen.append)
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "LINT")
    assert [finding.path for finding in verdict.findings if finding.rule == "ruff/F401"] == [STOCK]
    assert verdict.stages[-1].name == "linters"
    assert "workspace" in [progress.stage for progress in seen]


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ('[[linters]]\nname = "own"\ncommand = "true"\nfiles = ["*.py"]\n', {}),
        ("", {"allow_hosts": ["127.0.0.1:9"]}),
    ],
    ids=["a linter of the user's", "a network"],
)
def test_no_test_starts_before_the_linters_where_that_could_matter(
    engine, make_project, settings, options
):
    project = make_project(with_settings(settings))
    seen = []
    verdict = engine.verify(project, project.diff(UNUSED), on_progress=seen.append, **options)
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "LINT")
    assert seen[-1].stage == "linters"
