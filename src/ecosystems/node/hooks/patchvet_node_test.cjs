// Follows node:test from within the process of each test file. A reporter would not do: its events
// wait for the event loop, so they are lost in a hang or an exit.
"use strict";

const { AsyncResource, createHook, executionAsyncResource } = require("node:async_hooks");
const path = require("node:path");
const { describe, describeExit } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

const outsideAnyTest = new AsyncResource("patchvet");
const unique = orders.uniqueIds();
const ids = new WeakMap();
const held = new WeakSet(); // Not selected, or not to be run.
const reported = new WeakSet();
const bodies = new WeakMap();
const testsByContext = new WeakMap();
const teardownErrors = new WeakMap(); // Node drops those of a test that has failed already.
const originals = new Set();
const { setImmediate } = globalThis;
let entry;
let session;
let hasTests = false;
let plantedTest;
let sharedRoot; // Where all files run in this one process.

const isSuite = (test) => test.constructor.name === "Suite";
const isRoot = (test) => test.parent === null;
// Hooks are of this class too, and so are the files in the process that starts the others.
const isOwn = (test) => !isRoot(test) && !/FileTest|Hook/.test(test.constructor.name);

// There, Node has a test of the file's name stand for one that declares none or does not load.
const standsForFile = (test) =>
  test.parent === sharedRoot && path.resolve(test.name) === test.loc?.file;

function idOf(test) {
  if (!ids.has(test)) {
    const file = sharedRoot ? (sharedRoot.entryFile ?? test.loc?.file) : entry;
    const parent = isRoot(test.parent) ? orders.fileId(file ?? entry) : idOf(test.parent);
    const id = standsForFile(test) ? parent : orders.childId(parent, test.name);
    ids.set(test, isSuite(test) ? id : unique(id));
  }
  return ids.get(test);
}

// A subtest goes with the test that makes it.
function isWanted(test) {
  const { parent } = test;
  return isRoot(parent) || isSuite(parent) ? orders.wants(idOf(test)) : isWanted(parent);
}

function describeFailure(test) {
  let { error } = test;
  for (let above = test.parent; above && error?.failureType === "cancelledByParent"; ) {
    if (above.error && above.error.failureType !== "subtestsFailed") error = above.error;
    above = above.parent;
  }
  const description = describe(error?.cause ?? error);
  if (error?.failureType === "subtestsFailed") description.kind = "assertion";
  if (description.frames?.length === 0 && test.loc?.file) {
    description.frames = describe("", `at ${test.loc.file}:${test.loc.line}:1`).frames;
  }
  return description;
}

function reportSuite(suite) {
  const ownError = suite.error && suite.error.failureType !== "subtestsFailed";
  if (suite.skipped && suite.subtests.length === 0) {
    session.send("problem", { id: idOf(suite), status: "skipped", message: "skipped" });
  } else if (ownError && !suite.isTodo) {
    session.problem(idOf(suite), describeFailure(suite));
  }
}

function report(test) {
  if (!isOwn(test) || reported.has(test) || held.has(test)) return;
  reported.add(test);
  if (test === plantedTest) {
    if (!test.skipped && !test.filtered) session.planted(!test.passed);
    Object.assign(test, { passed: true, error: null });
    return;
  }
  if (!isWanted(test)) return;
  const id = idOf(test);
  const body = bodies.get(test);
  const isEmpty = body === Function.prototype && !test.skipped;
  if (isSuite(test)) reportSuite(test);
  else if (standsForFile(test) && !test.passed) session.problem(id, describeFailure(test));
  else if (test.filtered) session.skip(id, "left out by a filter");
  else if (test.skipped && (test.passed || test.isTodo)) session.skip(id, test.message);
  else if (test.isTodo && isEmpty) session.skip(id, "marked as to do", undefined, "skip");
  else if (test.isTodo) session.toDo(id, !test.passed, body);
  else if (test.expectFailure && test.passed) session.expectedToFail(id, true);
  else if (test.error?.failureType === "expectedFailure") session.expectedToFail(id, false);
  else if (!test.passed) session.fail(id, describeFailure(test), body);
  else session.pass(id);
  const errors = test.passed || test.isTodo ? [] : (teardownErrors.get(test) ?? []);
  for (const error of errors) session.fail(id, describe(error.cause ?? error), body);
}

// By the public function, which the project's code has had its chance to replace.
function plant() {
  plantedTest = "next";
  outsideAnyTest.runInAsyncScope(() => {
    const api = require("node:test");
    const replaced = [api.it, api.test].find((it) => it && !originals.has(it));
    (replaced ?? api)(planted.NAME, () => planted.body());
  });
  if (plantedTest === "next") plantedTest = null;
}

function register(test) {
  if (plantedTest === "next") {
    plantedTest = test;
    return;
  }
  if (!hasTests) {
    hasTests = true;
    session ??= new Session(orders.fileId(entry));
    orders.hideFromChildren();
    if (orders.plant && !sharedRoot) setImmediate(plant);
  }
  bodies.set(test, test.fn);
  if (isWanted(test) && !isSuite(test) && !standsForFile(test)) session.list([idOf(test)]);
}

function hookTests(prototype) {
  const { createSubtest, getRunArgs, postRun, run, runHook } = prototype;
  prototype.createSubtest = function (...args) {
    const test = createSubtest.apply(this, args);
    if (isOwn(test)) register(test);
    return test;
  };
  prototype.run = function (...args) {
    if (isOwn(this) && this !== plantedTest) {
      // No test runs there before the last file has loaded.
      if (sharedRoot && orders.plant && plantedTest === undefined) plant();
      if (isWanted(this) && orders.mayRun()) {
        if (!standsForFile(this)) session[isSuite(this) ? "enter" : "start"](idOf(this));
      } else {
        held.add(this);
        Object.assign(this, { fn() {}, skipped: true, expectedAssertions: undefined });
      }
    }
    return run.apply(this, args);
  };
  prototype.getRunArgs = function () {
    const args = getRunArgs.call(this);
    if (args.ctx && isOwn(this)) testsByContext.set(args.ctx, this);
    return args;
  };
  prototype.runHook = function (kind, args) {
    if (isSuite(this) && (orders.listOnly || !isWanted(this))) return Promise.resolve();
    const done = runHook.call(this, kind, args);
    const test = testsByContext.get(args?.ctx);
    if (test?.error && kind.startsWith("after")) {
      done.catch((error) => teardownErrors.set(test, [...(teardownErrors.get(test) ?? []), error]));
    }
    return done;
  };
  prototype.postRun = function (...args) {
    // The planted test is passed off as a pass before its parent counts it.
    if (this === plantedTest) report(this);
    const returned = postRun.apply(this, args);
    report(this);
    if (isRoot(this) && (hasTests || sharedRoot) && !this.hookType) session.close();
    return returned;
  };
}

// To `node --test`, a file without tests is a test itself, which passes if it exits with 0.
function reportFile(code, uncaught) {
  const id = orders.fileId(entry);
  const exit = describeExit(code);
  const byOtherCode = exit.kind === "exit" && !entry.endsWith(`/${exit.frames.at(-1)?.[0]}`);
  if (!hasTests && byOtherCode && exit.frames.length > 0) return;
  if (code !== 0 && session.failures === 0 && (!hasTests || exit.kind !== "exit")) {
    const message = `it exited with ${code}${hasTests ? " although no test failed" : ""}`;
    session.problem(id, uncaught ?? { kind: "exception", message });
  } else if (!hasTests) {
    session.list([id]);
    session.pass(id);
  }
  if (!hasTests) session.close();
}

function followFile() {
  if (!orders.wants(orders.fileId(entry))) process.exit(0);
  session = new Session(orders.fileId(entry));
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught = describe(error)));
  process.on("exit", (code) => reportFile(code, uncaught));
}

function noteOriginals() {
  if (orders.plant) originals.add(require("node:test").it).add(require("node:test").test);
}

// With --test-isolation=none, Node makes the root test first, and loads this file within it.
function followSharedRoot(root) {
  sharedRoot = root;
  session = new Session();
  hookTests(Object.getPrototypeOf(root));
  noteOriginals();
}

function watchForTests(script) {
  entry = script;
  const resource = executionAsyncResource();
  if (resource.harness && isRoot(resource)) return followSharedRoot(resource);
  if (process.env.NODE_TEST_CONTEXT && script) {
    followFile();
    orders.hideFromChildren();
  }
  // The class of tests is not exported, but each of them is an asynchronous resource.
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      hookTests(Object.getPrototypeOf(resource));
    },
  });
  if (!orders.nodeTest && !session) return;
  hook.enable();
  noteOriginals();
}

module.exports = { watchForTests };
