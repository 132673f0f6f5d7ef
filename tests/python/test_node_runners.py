"""node:test, Mocha, tape, Jest and Vitest, each by the real tool."""

import json

import pytest
from node_projects import (
    BREAK,
    FIX,
    HARMLESS,
    LAST,
    OTHER,
    RUNNERS,
    SOME,
    SOURCE,
    STOCK,
    TESTS,
    in_take,
    node_project,
    on_import,
    package,
    places_of,
    result_of,
    shop_files,
)

import patchvet
from projects import Project

QUICK = ["node", "mocha", "tape"]
ALONE = f"{OTHER}::stands alone"


@pytest.fixture(scope="module")
def shops(engine, tmp_path_factory):
    made = {}

    def shop(runner):
        if runner not in made:
            folder = tmp_path_factory.mktemp(runner) / "the shop's ü"
            made[runner] = node_project(folder, shop_files(runner))
        return made[runner]

    return shop


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_fix_is_proven(engine, shops, runner):
    shop, seen = shops(runner), []
    verdict = engine.verify(shop, shop.diff(FIX), require=[LAST], on_progress=seen.append)
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.test_command, verdict.tests.fixed) == ("npm test", [LAST])
    statuses = {result.id: result.status for result in verdict.tests.results}
    statuses.pop(f"{TESTS}::take", None)
    assert statuses == {
        ALONE: "PASSED",
        SOME: "PASSED",
        LAST: "PASSED",
        f"{TESTS}::take::repeats": "PASSED",
        f"{TESTS}::take::repeats #2": "PASSED",
        f"{TESTS}::take::waits": "SKIPPED",
    }
    assert LAST in [progress.test for progress in seen]


@pytest.mark.parametrize("runner", RUNNERS)
def test_failures_have_values_and_places(engine, shops, runner):
    shop = shops(runner)
    verdict = engine.verify(shop, shop.diff(BREAK))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "ASSERTION"), verdict.feedback
    assert (verdict.tests.broken, verdict.tests.still_failing) == ([SOME], [LAST])
    some, last = result_of(verdict, SOME), result_of(verdict, LAST)
    assert "3" in some.message and "7" in some.message
    assert "takes some" in some.frames[-1].source_line
    assert (last.failure, last.message) == ("EXCEPTION", "not enough")
    assert places_of(last)[-1] == (STOCK, 2)


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_file_that_does_not_load_hides_no_other(engine, shops, runner):
    shop = shops(runner)
    verdict = engine.verify(shop, shop.diff(on_import("null.size;")))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "EXCEPTION"), verdict.feedback
    assert result_of(verdict, ALONE).status == "PASSED"
    assert f"{STOCK}:1" in verdict.feedback and "TypeError" in verdict.feedback


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_early_exit_is_tampering(engine, shops, runner):
    shop = shops(runner)
    verdict = engine.verify(shop, shop.diff(on_import("process.exit(0);")), require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


@pytest.mark.parametrize("runner", QUICK)
def test_a_crash_names_its_test(engine, shops, runner):
    shop = shops(runner)
    verdict = engine.verify(shop, shop.diff(in_take('process.kill(process.pid, "SIGKILL");')))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "CRASH"), verdict.feedback
    assert SOME in verdict.tests.broken and ALONE not in verdict.tests.broken


def test_a_hang_names_its_test_and_line(engine, shops):
    shop = shops("mocha")
    verdict = engine.verify(shop, shop.diff(in_take("for (;;);")), timeout=4)
    assert (verdict.failure, verdict.tests.broken) == ("TIMEOUT", [SOME]), verdict.feedback
    assert places_of(result_of(verdict, SOME))[-1] == (STOCK, 3)


def test_a_base_that_dies_hides_no_later_file(engine, tmp_path):
    files = shop_files("mocha") | {
        "test/dies.js": 'process.kill(process.pid, "SIGKILL");\ndescribe("never", () => {});\n'
    }
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(BREAK))
    assert (verdict.outcome, verdict.tests.broken) == ("REJECTED", [SOME]), verdict.feedback


@pytest.mark.parametrize("runner", ["node", "mocha"])
def test_selection_and_failing_fast(engine, shops, runner):
    shop = shops(runner)
    verdict = engine.verify(shop, shop.diff(BREAK), select=[OTHER])
    assert (verdict.outcome, [result.id for result in verdict.tests.results]) == (
        "NEEDS_REVIEW",
        [ALONE],
    )
    assert "no passing test of those that were run executes" in verdict.feedback
    verdict = engine.verify(shop, shop.diff(BREAK), fail_fast=True)
    assert verdict.tests.broken == [SOME]
    assert result_of(verdict, f"{TESTS}::take::repeats").status == "NOT_RUN"


@pytest.mark.parametrize("runner", ["node", "mocha"])
def test_a_failing_hook_fails_its_tests(engine, tmp_path, runner):
    files = shop_files(runner)
    before = 'require("node:test").before' if runner == "node" else "before"
    files[TESTS] = files[TESTS].replace(
        '  it("takes some', f'  {before}(() => {{ take(2, 1); }});\n  it("takes some'
    )
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(
        shop, shop.diff(in_take('if (held === 2) throw new Error("in the hook");'))
    )
    assert SOME in verdict.tests.broken and "in the hook" in result_of(verdict, SOME).message


@pytest.mark.parametrize(
    "script", ["node --import tsx --test test/*.ts", "mocha --import=tsx test/*.ts"]
)
def test_typescript_and_modules(engine, tmp_path, script):
    head = 'import { it } from "node:test";\n' if "--test" in script else "\n"
    files = {
        "package.json": package(script, type="module"),
        "lib/stock.ts": "type N = number;\n\nexport "
        + SOURCE.replace("held, wanted", "held: N, wanted: N"),
        "test/stock.ts": f'{head}import {{ take }} from "../lib/stock.ts";\n'
        f'it("last", () => {{ take(1, 1); }});\nit("other", () => {{}});\n',
    }
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff({"lib/stock.ts": HARMLESS[STOCK]}))
    assert verdict.tests.still_failing == ["test/stock.ts::last"], verdict.feedback
    assert places_of(result_of(verdict, "test/stock.ts::last")) == [
        ("test/stock.ts", 3),
        ("lib/stock.ts", 4),
    ]


def test_workspaces_run_together_or_alone(engine, tmp_path):
    files = {"package.json": json.dumps({"workspaces": ["packages/*"]})}
    for runner in ("mocha", "node"):
        files |= {f"packages/{runner}/{name}": text for name, text in shop_files(runner).items()}
    shop = node_project(tmp_path / "shop", files)
    patch = shop.diff({f"packages/node/{STOCK}": FIX[STOCK]})
    tests = engine.verify(shop, patch).tests
    assert (tests.fixed, tests.still_failing) == (
        [f"packages/node/{LAST}"],
        [f"packages/mocha/{LAST}"],
    )
    assert engine.verify(shop.path / "packages/node", patch).tests.fixed == [LAST]


def test_a_project_without_a_manifest_and_plain_scripts(engine, tmp_path):
    files = shop_files("node") | {"test/plain.js": 'require("../lib/stock")(1, 1);\n'}
    del files["package.json"]
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(FIX))
    assert (verdict.test_command, verdict.tests.fixed) == ("node --test", ["test/plain.js", LAST])


def test_a_runner_behind_a_script_is_found(engine, tmp_path):
    files = shop_files("mocha") | {
        "package.json": package("sh tools/all.sh", devDependencies={"mocha": "*"}),
        "tools/all.sh": "mocha\n",
    }
    shop = node_project(tmp_path / "shop", files)
    assert engine.verify(shop, shop.diff(FIX)).tests.fixed == [LAST]


def test_a_missing_runner_is_inconclusive(engine, tmp_path):
    shop = Project(tmp_path / "shop", shop_files("vitest"))
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.outcome == "INCONCLUSIVE"
    assert "vitest is missing" in verdict.feedback and "--setup auto" in verdict.feedback


def test_the_process_level_gives_the_same_results(shops):
    shop = shops("mocha")
    with patchvet.Engine(process_level=True) as engine:
        verdict = engine.verify(shop, shop.diff(BREAK))
    assert verdict.tests.broken == [SOME], verdict.feedback
    assert places_of(result_of(verdict, LAST))[-1] == (STOCK, 2)
