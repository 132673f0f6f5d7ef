"""npm, pnpm, Yarn and Bun, each by the real tool, and the builds and checks around the tests."""

import hashlib
import json
import os
import subprocess

import pytest
from node_projects import CACHE, FIX, LAST, SOME, SOURCE, STOCK, TESTS, on_import, result_of
from registries import Registry, tarred

MANAGERS = CACHE / "patchvet-build/tools/node_managers"
pytestmark = pytest.mark.skipif(not MANAGERS.is_dir(), reason="needs scripts/test-tools/node")

HEAD = 'const assert = require("node:assert");\nconst { test } = require("node:test");\n'
APP_TEST = "packages/app/app.test.js"
LIBRARY = "packages/lib/src/index.js"


def publish(registry, manifest, archive, date="2000-01-01T00:00:00Z"):
    name, version = manifest["name"], manifest["version"]
    path = f"/{name}/-/{name.split('/')[-1]}-{version}.tgz"
    registry.pages[path] = archive
    index = "/" + name.replace("/", "%2f")
    known = json.loads(registry.pages.get(index, '{"versions": {}, "time": {}}'))
    known["versions"][version] = {
        **manifest,
        "dist": {"tarball": registry.url + path, "shasum": hashlib.sha1(archive).hexdigest()},
    }
    known["time"][version] = date
    registry.pages[index] = json.dumps({**known, "name": name, "dist-tags": {"latest": version}})


def publish_factor(registry, version, factor, **when):
    manifest = {"name": "factor", "version": version}
    files = {"package.json": json.dumps(manifest), "index.js": f"module.exports = {factor};"}
    publish(registry, manifest, tarred({f"package/{k}": v for k, v in files.items()}), **when)


@pytest.fixture
def registry(monkeypatch):
    server = Registry()
    for archive in MANAGERS.glob("*.tgz"):
        manifest = json.loads((archive.with_suffix("") / "package.json").read_text())
        publish(server, manifest, archive.read_bytes())
    publish_factor(server, "1.0.0", 2)
    monkeypatch.setenv("npm_config_registry", server.url)
    yield server
    server.close()


def workspace(sibling="*", **root):
    library = {"name": "lib", "version": "1.0.0", "main": "dist/index.js"}
    library |= {"scripts": {"build": "mkdir -p dist && cp src/index.js dist/"}}
    library |= {"dependencies": {"factor": "1"}}
    root = {"private": True, "workspaces": ["packages/*"], **root}
    return {
        ".gitignore": "node_modules\ndist\n.yarn\n",
        "package.json": json.dumps({"scripts": {"test": "node --test"}, **root}),
        "packages/lib/package.json": json.dumps(library),
        LIBRARY: 'exports.double = (x) => x * require("factor");\n',
        "packages/app/package.json": json.dumps(
            {"name": "app", "version": "1.0.0", "dependencies": {"lib": sibling}}
        ),
        APP_TEST: HEAD + 'test("doubles", () => assert.equal(require("lib").double(4), 8));\n',
    }


def assert_a_change_to_the_library_is_built(engine, project, **options):
    verdict = engine.verify(project, project.diff({LIBRARY: ("x *", "x +")}), **options)
    assert verdict.tests.broken == [f"{APP_TEST}::doubles"], verdict.feedback


# How the lock file is made, how siblings are named, and what package.json says.
LOCKED = {
    "pnpm": ("pnpm-*/bin/pnpm.cjs", "workspace:*", {"packageManager": "pnpm@10.28.0+sha1.00"}),
    "yarn": ("yarn-1*/bin/yarn.js", "*", {}),
    "berry": ("yarnpkg-*/bin/yarn.js", "workspace:*", {}),
}


@pytest.mark.parametrize("manager", LOCKED)
def test_the_lock_file_decides_and_siblings_are_built(
    engine, make_project, registry, tmp_path, manager
):
    program, sibling, root = LOCKED[manager]
    files = workspace(sibling, **root)
    if manager == "pnpm":
        files["pnpm-workspace.yaml"] = "packages:\n  - packages/*\n"
    project = make_project(files)
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "npm_config_registry": registry.url}
    arguments = {"pnpm": ["--lockfile-only"], "yarn": ["--registry", registry.url]}.get(manager)
    if manager == "berry":
        env |= {"YARN_NPM_REGISTRY_SERVER": registry.url, "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1"}
        env |= {"YARN_ENABLE_TELEMETRY": "0"}
        arguments = ["--mode=update-lockfile"]
    command = ["node", next(MANAGERS.glob(program)), "install", *arguments]
    subprocess.run(command, cwd=project, env=env, check=True)
    project.commit({})
    publish_factor(registry, "1.1.0", 3)
    assert_a_change_to_the_library_is_built(engine, project, setup="auto")


def test_npm_resolves_as_of_the_base_and_generates_for_the_patch(engine, make_project, registry):
    publish_factor(registry, "1.1.0", 3, date="2999-01-01T00:00:00Z")
    scripts = {"prepare": "husky; cp limit.txt limit.json", "test": "node --test"}
    files = workspace(scripts=scripts, devDependencies={"husky": "file:husky"}) | {
        "husky/package.json": '{"name": "husky", "version": "1.0.0"}',
        "limit.txt": "1\n",
        "limit.test.js": HEAD + 'test("is one", () => assert.equal(require("./limit.json"), 1));\n',
    }
    project = make_project(files)
    patch = project.diff({"limit.txt": "2\n", LIBRARY: ("x *", "x +")})
    verdict = engine.verify(project, patch, setup="auto")
    assert verdict.tests.broken == ["limit.test.js::is one", f"{APP_TEST}::doubles"], (
        verdict.feedback
    )


def test_a_tool_that_the_registry_lacks_is_left_out(engine, make_project, registry):
    project = make_project(workspace(devDependencies={"gone.js": "1"}))
    assert_a_change_to_the_library_is_built(engine, project, setup="auto")


def test_a_sibling_is_built_without_a_set_up(engine, make_project):
    files = workspace()
    files[LIBRARY] = files[LIBRARY].replace('require("factor")', "2")
    files[APP_TEST] = files[APP_TEST].replace('"lib"', '"../lib"')
    assert_a_change_to_the_library_is_built(engine, make_project(files))


def test_checks_in_the_test_script_count_where_the_base_passes_them(engine, make_project):
    scripts = {"test": "npm run lint && npm run format && xo && node --test"}
    scripts |= {"lint": "eslint . && sh lint.sh", "format": "false"}
    project = make_project(
        {
            "package.json": json.dumps({"scripts": scripts}),
            "lint.sh": "! grep -n TODO lib/*.js\n",
            STOCK: SOURCE + "module.exports = take;\n",
            TESTS: HEAD + 'test("takes", () => require("../lib/stock")(1, 1));\n',
        }
    )
    verdict = engine.verify(project, project.diff(FIX))
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    verdict = engine.verify(project, project.diff(FIX, on_import("// TODO")))
    assert verdict.outcome == "REJECTED"
    assert "package.json::lint" in verdict.feedback and "1:// TODO" in verdict.feedback


BUN_TESTS = """\
import { describe, expect, it } from "bun:test";
import { take } from "../lib/stock.js";
describe("take", () => {
  it("takes some", () => expect(take(5, 2)).toBe(3));
  it("takes the last", () => expect(take(1, 1)).toBe(0));
  it.skip("waits", () => {});
  it.failing("is <known> to fail", () => take(0, 1));
});
"""


def test_bun(engine, make_project, registry):
    manifest = {"packageManager": "bun@1.3.5", "dependencies": {"factor": "1"}}
    project = make_project(
        {
            "package.json": json.dumps({**manifest, "scripts": {"test": "bun test --bail"}}),
            STOCK: f'import "factor";\n{SOURCE}export {{ take }};\n',
            TESTS: BUN_TESTS,
            "test/unloadable.test.ts": 'throw new Error("not here");\n',
        }
    )

    def verify(*changes, **options):
        return engine.verify(project, project.diff(*changes), setup="auto", **options)

    verdict = verify(FIX)
    assert (verdict.outcome, verdict.tests.proving) == ("ACCEPTED", [LAST]), verdict.feedback
    for name in ("waits", "is <known> to fail"):
        assert result_of(verdict, f"{TESTS}::take::{name}").status == "SKIPPED"

    verdict = verify({STOCK: ("held - wanted", "held + wanted")}, select=[SOME])
    assert [result.id for result in verdict.tests.results] == verdict.tests.broken == [SOME]
    assert f"{TESTS}:4" in verdict.feedback and "Received: 7" in verdict.feedback

    mute = 'require("bun:test").expect.extend({ toBe: () => ({ pass: true }) });'
    assert verify(FIX, on_import(mute)).failure == "TAMPERING"
    verdict = verify(on_import("process.exit(0);"))
    assert verdict.outcome == "REJECTED", verdict.feedback
