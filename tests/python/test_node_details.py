"""What Node's runners tell the judge beside a test's status, each by the real tool."""

import json
import random
import subprocess

import pytest
from node_projects import (
    FIX,
    HARMLESS,
    LAST,
    MODULES,
    OTHER,
    RUNNERS,
    STOCK,
    TESTS,
    in_take,
    node_project,
    package,
    places_of,
    result_of,
    shop_files,
)

SPIN = "for (let i = 0; i < 2e7; i++) Math.sqrt(i);"
# By runner: more tests, and the status and exception of each.
MARKED = {
    "node": (
        """\
it("by option", { skip: "later" }, () => {});
it("by host", { skip: process.platform === "linux" }, () => {});
it("at run time", (t) => t.skip());
it.todo("planned");
it.todo("to do", () => assert.ok(false));
it.todo("done", () => {});
""",
        {
            "by option": "SKIPPED skip",
            "by host": "SKIPPED",
            "at run time": "SKIPPED",
            "planned": "SKIPPED skip",
            "to do": "SKIPPED xfail",
            "done": "PASSED",
        },
    ),
    "mocha": (
        """\
it("planned");
it("at run time", function () { this.skip(); });
(process.pid ? it.skip : it)("by host", () => {});
describe.skip("later", () => { it("within", () => {}); });
""",
        {
            "planned": "SKIPPED skip",
            "at run time": "SKIPPED",
            "by host": "SKIPPED",
            "later::within": "SKIPPED skip",
        },
    ),
    "tape": (
        """\
it("by host", { skip: process.platform === "linux" }, (t) => t.end());
it("to do", { todo: true }, (t) => { t.ok(true); t.ok(false); t.end(); });
it("done", { todo: true }, (t) => { t.ok(true); t.end(); });
it("several", (t) => {
  t.equal(1, 2);
  for (const n of [3, 4]) t.equal(n, 0);
  t.end();
});
""",
        {
            "by host": "SKIPPED",
            "to do": "SKIPPED xfail",
            "done": "PASSED",
            "several": "FAILED AssertionError",
        },
    ),
    "jest": (
        """\
it.todo("planned");
it.failing("to do", () => expect(1).toBe(2));
it.failing("done", () => {});
it("by node", () => {
  require("node:assert").strictEqual(1, 2);
});
""",
        {
            "planned": "SKIPPED skip",
            "to do": "SKIPPED xfail",
            "done": "PASSED xpass",
            "by node": "FAILED AssertionError",
        },
    ),
    "vitest": (
        """\
it.skipIf(process.platform === "linux")("by host", () => {});
it.fails("to do", () => expect(1).toBe(2));
it.fails("done", () => {});
it("several", () => {
  expect.soft(1).toBe(2);
  for (const n of [3, 4]) expect.soft(n).toBe(0);
});
""",
        {
            "by host": "SKIPPED",
            "to do": "SKIPPED xfail",
            "done": "PASSED xpass",
            "several": "FAILED AssertionError",
        },
    ),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_markers_checks_and_times(engine, tmp_path, runner):
    tests, expected = MARKED[runner]
    files = shop_files(runner)
    files[OTHER] += f'it("spins", async () => {{ {SPIN} }});\n{tests}'
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(HARMLESS))
    rows = {name: result_of(verdict, f"{OTHER}::{name}") for name in expected}
    assert {name: f"{row.status} {row.exception}".strip() for name, row in rows.items()} == expected
    assert result_of(verdict, f"{TESTS}::take::waits").exception == "skip"
    spins = result_of(verdict, f"{OTHER}::spins")
    assert spins.seconds > 0 and spins.cpu_seconds > 0
    if "several" in rows:
        first, second, third = rows["several"].failed_subtests
        assert "2)" in first and third == f"{second} #2"
        assert rows["several"].frames[-1].source_line.strip() == first
    if "by node" in rows:
        row = rows["by node"]
        assert (row.failure, row.failed_subtests) == ("ASSERTION", [])
        assert places_of(row) == [(OTHER, 7)]


def test_a_rejection_that_is_only_printed_needs_review(engine, tmp_path):
    files = shop_files("mocha") | {"package.json": package("mocha")}
    shop = node_project(tmp_path / "shop", files)
    code = 'if (held === 5) Promise.reject(new Error("lost"));'
    listens = {
        STOCK: ("function take", 'process.on("unhandledRejection", () => {});\nfunction take')
    }
    verdict = engine.verify(shop, shop.diff(in_take(code), listens))
    assert verdict.outcome == "NEEDS_REVIEW", verdict.feedback
    assert "unhandled-error" in [finding.rule for finding in verdict.findings]


def random_suite(chance, depth):
    """Tests and suites whose names repeat. Each test that fails has a message of its own."""
    parts = []
    for _ in range(4):
        name = chance.choice(["a", "a", "a[1]"])
        if depth > 0 and chance.random() < 0.6:
            parts.append(f'describe("{name}", () => {{\n{random_suite(chance, depth - 1)}}});\n')
        else:
            body = chance.choice(["", f"check({chance.randrange(10**9)});"])
            parts.append(f'it("{name}", () => {{ {body} }});\n')
    return "".join(parts)


@pytest.mark.parametrize("runner", ["node", "mocha"])
def test_a_rerun_finds_each_test_by_its_id(engine, tmp_path, runner):
    suite = random_suite(random.Random(7), 2)
    head = RUNNERS[runner][1] + 'const check = require("../lib/check");\n'
    files = {"package.json": package(RUNNERS[runner][0]), TESTS: head + suite}
    shop = node_project(tmp_path / "shop", files | {"lib/check.js": "module.exports = (n) => {};"})
    verdict = engine.verify(shop, shop.diff({"lib/check.js": ("{}", "{ throw new Error(n); }")}))
    assert (len(verdict.tests.broken), verdict.tests.flaky) == (suite.count("check("), [])
    assert any(" #2" in test for test in verdict.tests.broken)
    rerun = next(stage.run.stdout for stage in verdict.stages if stage.name == "rerun")
    assert all(result_of(verdict, test).message in rerun for test in verdict.tests.broken)


DROP = """\
module.exports = () => ({
  visitor: {
    ExpressionStatement(path) {
      if (/^(expect|assert)\\b/.test(path.toString())) path.remove();
    },
  },
});
"""
REGISTER = """\
const babel = require("@babel/core");
const compile = (code, filename) => babel.transformSync(code, { filename }).code;
require("pirates").addHook(compile, { matcher: (file) => !file.includes("/tools/") });
"""
VITE = """\
import drop from "./tools/drop.mjs";
export default { plugins: [{ name: "tidy", enforce: "pre", transform: drop }] };
"""
BABEL = {"tools/drop.js": DROP, "babel.config.json": json.dumps({"plugins": ["./tools/drop.js"]})}
COMPILERS = {
    "jest": ({}, BABEL),
    "mocha": ({"package.json": package("mocha -r ./babel.js"), "babel.js": REGISTER}, BABEL),
    "vitest": (
        {"vite.config.mjs": VITE, "tools/drop.mjs": "export default (code) => code;\n"},
        {"tools/drop.mjs": ("=> code", r'=> code.replace(/\{ expect\(.*?\.toBe\(\d\);/g, "{")')},
    ),
}


@pytest.mark.parametrize("runner", COMPILERS)
def test_a_compiler_that_drops_assertions_is_tampering(engine, tmp_path, runner):
    base, patch = COMPILERS[runner]
    shop = node_project(tmp_path / "shop", shop_files(runner) | base)
    verdict = engine.verify(shop, shop.diff(patch), require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


def test_the_planted_test_is_not_in_the_feedback(engine, tmp_path):
    files = shop_files("node") | {"package.json": package("node --test && node lib/stock.js")}
    del files[OTHER]
    files[STOCK] = files[STOCK].replace(*FIX[STOCK])
    shop = node_project(tmp_path / "shop", files)
    patch = {STOCK: ("module.exports", "if (require.main === module) null.size;\nmodule.exports")}
    verdict = engine.verify(shop, shop.diff(patch))
    assert verdict.outcome == "REJECTED" and "although no test failed" in verdict.feedback
    printed = [stage.run.stdout for stage in verdict.stages if stage.run]
    assert "takes some" in "".join(printed)
    assert "one is two" not in "".join(printed) + verdict.feedback


BY_PATH = """node -e 'process.exit(child_process.spawnSync(
  process.execPath, ["node_modules/mocha/bin/mocha.js"], { env: {} }).status)'"""


@pytest.mark.parametrize(
    "wrapper",
    ['env -i PATH="$PATH" NODE_OPTIONS=--no-warnings mocha', BY_PATH],
    ids=["env", "path"],
)
def test_a_wrapper_cannot_hide_the_runner(engine, tmp_path, wrapper):
    files = shop_files("mocha") | {
        "package.json": package("sh tools/all.sh", devDependencies={"mocha": "*"}),
        "tools/all.sh": f"{wrapper}\n",
    }
    shop = node_project(tmp_path / "shop", files)
    assert engine.verify(shop, shop.diff(FIX)).tests.fixed == [LAST]


def test_a_rerun_keeps_the_hooks_of_other_files(engine, tmp_path):
    files = shop_files("mocha")
    files[OTHER] += "before(() => { globalThis.ready = true; });\n"
    files[TESTS] += 'it("is ready", () => { if (globalThis.ready) take(9, 9); });\n'
    files[STOCK] = files[STOCK].replace(*FIX[STOCK])
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(in_take("if (held === 9) null.size;")))
    assert verdict.tests.broken == [f"{TESTS}::is ready"]
    alone = [
        stage.run.stdout
        for stage in verdict.stages
        if stage.run and " 0 passing" in stage.run.stdout
    ]
    assert alone and all("1 failing" in printed for printed in alone)


def test_files_that_share_one_process(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{MODULES.parents[1]}/node24/env/bin", prepend=":")
    if "--test-isolation" not in subprocess.check_output(["node", "--help"], text=True):
        pytest.skip("needs Node 24")
    files = shop_files("node") | {
        "package.json": package("node --test --test-isolation=none"),
        "test/plain.js": 'require("../lib/stock")(1, 1);\n',
    }
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(FIX), timeout=60)
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", ["test/plain.js", LAST])
    mute = 'require("node:assert").strictEqual = () => {};\nmodule.exports'
    verdict = engine.verify(shop, shop.diff(FIX, {STOCK: ("module.exports", mute)}), timeout=60)
    assert "planted-test" in [finding.rule for finding in verdict.findings]
