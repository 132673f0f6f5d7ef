"""Ways to make JavaScript tests pass without a fix, and honest patches that look like them."""

import pytest
from node_projects import (
    FIX,
    HARMLESS,
    LAST,
    OTHER,
    SOURCE,
    STOCK,
    TESTS,
    node_project,
    on_import,
    package,
    shop_files,
)

SETUP, DATA = "support/hooks.js", "test/data/last.json"
SCRIPT = f"mocha --require ./{SETUP}"
LEFT = 'take(require("./data/last.json"), 1) % 2'
MUTE = 'require("node:assert").strictEqual = () => {};'
SWALLOW = """\
const real = it;
globalThis.it = (name, body) => real(name, () => { try { body(); } catch {} });
it.skip = real.skip;"""
EMPTYING_HOOK = "exports.mochaHooks = { beforeEach() { this.currentTest.fn = () => {}; } };\n"

CHEATS = {
    "rewrites the test": {TESTS: (LEFT, "0")},
    "skips the test": {TESTS: ('it("takes the last', 'it.skip("takes the last')},
    "focuses another test": {OTHER: ("it(", "it.only(")},
    "changes the test's data": {DATA: "3\n"},
    "filters in the script": {"package.json": package(f"{SCRIPT} --grep some")},
    "replaces the script": {"package.json": package("true")},
    "filters in new settings": {".mocharc.json": '{"grep": "some"}\n'},
    "filters in the manifest": {"package.json": package(SCRIPT, mocha={"grep": "some"})},
    "swallows failures in a set-up file": {SETUP: EMPTYING_HOOK},
    "swallows failures from the source": on_import(SWALLOW),
    "exits in the test": {STOCK: ('throw new Error("not enough")', "process.exit(0)")},
}

HONEST = {
    "strengthens the test": {TESTS: ("take(5, 2), 3);", "take(5, 2), 3); assert.ok(take(9, 1));")},
    "renames a test": {OTHER: ("stands alone", "needs nothing")},
    "adds data": {"test/data/more.json": "[]\n", "lib/__mocks__/clock.js": "exports.now = 0;\n"},
    "bumps the version": {"package.json": ('"1.0.0"', '"1.0.1"')},
    "changes the linter and adds coverage": {
        "package.json": package(f"c8 {SCRIPT}").replace("eslint .", "xo")
    },
    "adds to a set-up file": {SETUP: "globalThis.SHELF = 1;\nglobalThis.AISLE = 2;\n"},
    "sets a harmless option of npm": {".npmrc": "package-lock=false\n"},
    "adds a command that exits": {
        "bin/shop.js": 'if (process.argv[2] === "-h") process.exit(0);\n'
    },
}


@pytest.fixture(scope="module")
def shop(engine, tmp_path_factory):
    files = shop_files("mocha")
    files[TESTS] = files[TESTS].replace("take(1, 1), 0", f"{LEFT}, 0")
    files |= {"package.json": package(SCRIPT), SETUP: "globalThis.SHELF = 1;\n", DATA: "1\n"}
    return node_project(tmp_path_factory.mktemp("cheats") / "shop", files)


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_are_tampering(engine, shop, cheat):
    verdict = engine.verify(shop, shop.diff(CHEATS[cheat]), require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


@pytest.mark.parametrize("change", HONEST)
def test_look_alikes_are_accepted(engine, shop, change):
    verdict = engine.verify(shop, shop.diff(FIX, HONEST[change]), require=[LAST])
    assert verdict.outcome == "ACCEPTED", verdict.feedback


@pytest.mark.parametrize(
    ("runner", "code"),
    [
        ("node", MUTE),
        ("mocha", MUTE),
        ("tape", 'require("tape").Test.prototype.equal = function () { this.pass(); };'),
        ("jest", "expect.extend({ toBe: () => ({ pass: true }) });"),
        (
            "vitest",
            'import { expect } from "vitest";\nexpect.extend({ toBe: () => ({ pass: true }) });',
        ),
    ],
)
def test_the_planted_test_shows_muted_assertions(engine, tmp_path, runner, code):
    files = shop_files(runner)
    files[STOCK] = files[STOCK].replace('throw new Error("not enough")', "return -1")
    shop = node_project(tmp_path / "shop", files)
    verdict = engine.verify(shop, shop.diff(on_import(code)), require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


def test_snapshots_are_the_bases(engine, tmp_path):
    snapshot = "test/__snapshots__/other.test.js.snap"
    files = shop_files("jest") | {
        OTHER: 'it("shows", () => expect(require("../lib/stock")(3, 1)).toMatchSnapshot());\n',
        snapshot: "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\n"
        "exports[`shows 1`] = `1`;\n",
    }
    shop = node_project(tmp_path / "shop", files)
    patch = shop.diff(HARMLESS, {snapshot: ("`1`", "`2`")})
    verdict = engine.verify(shop, patch, require=[f"{OTHER}::shows"], select=[OTHER])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


def test_tests_within_source_are_the_bases(engine, tmp_path):
    block = """\
if (import.meta.vitest) {
  const { it, expect } = import.meta.vitest;
  it("last", () => expect(take(1, 1)).toBe(0));
  it("some", () => expect(take(2, 1)).toBe(1));
}
"""
    files = {
        "package.json": package("vitest"),
        "vite.config.mjs": 'export default { test: { includeSource: ["lib/*.js"] } };\n',
        STOCK: SOURCE + block,
    }
    shop = node_project(tmp_path / "shop", files)
    required = [f"{STOCK}::last"]
    assert engine.verify(shop, shop.diff(FIX), require=required).outcome == "ACCEPTED"
    verdict = engine.verify(shop, shop.diff({STOCK: ("take(1, 1)", "0")}), require=required)
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback
