// Follows tape. A test, with all its assertions, is one result; its subtests are others.
"use strict";

const Module = require("node:module");
const path = require("node:path");
const { currentStack, describe, framesOf, show, withChecks } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

const PLANTED_WRONGS = [
  (t) => t.ok(false),
  (t) => t.notOk(true),
  (t) => t.equal(1, 2),
  (t) => t.is(1, 2),
  (t) => t.notEqual(1, 1),
  (t) => t.deepEqual([1], [2]),
  (t) => t.same([1], [2]),
  (t) => t.throws(() => {}),
];

const MOST_FAILURES = 500;

const unique = orders.uniqueIds();
let session;
let ownResults; // Those of any other harness are a test's own business.
let planting = false;

function openSession() {
  session ??= new Session();
  orders.hideFromChildren();
  return session;
}

// The module whose top level is running, even if a helper makes the call.
function declaringFile() {
  const [frame] = framesOf(currentStack().split(/^.*\bnode:internal\/modules\//m)[0]);
  return orders.fileId(frame ? path.join(orders.workspace, frame[0]) : process.argv[1]);
}

function describeAssertion(result) {
  if (result.operator === "error" && result.actual instanceof Error) return describe(result.actual);
  const hasValues = "expected" in result || "actual" in result;
  const values = `\nexpected: ${show(result.expected)}\nactual: ${show(result.actual)}`;
  const description = describe(`${result.name}${hasValues ? values : ""}`, result.error?.stack);
  const kind = / timed out after /.test(result.name) ? "timeout" : "assertion";
  return { ...description, kind, exception: "AssertionError" };
}

function follow(test, id) {
  const body = test._cb;
  let started = false;
  let outcome = null;
  let ended = false;
  let toDoFailed = false;
  const failures = [];
  const report = () => session.fail(id, { ...withChecks(failures), soft: true }, body);
  const fail = (description) => {
    if (failures.length < MOST_FAILURES) failures.push(description);
    if (ended && outcome !== "failed") report();
    outcome = "failed";
  };
  session.list([id]);
  test.prependListener("prerun", () => {
    started = orders.mayRun();
    if (started) session.start(id);
    else test._skip = true;
  });
  test.prependListener("test", (sub) => follow(sub, unique(orders.childId(id, sub.name))));
  test.prependListener("result", (result) => {
    if (!started || typeof result !== "object") return;
    toDoFailed ||= Boolean(result.todo) && !result.ok;
    if (result.skip || (result.todo && !result.ok)) outcome ??= "skipped";
    else if (!result.ok) fail(describeAssertion(result));
    else if (outcome !== "failed") outcome = "passed";
  });
  test.prependListener("end", () => {
    if (!started || ended) return;
    ended = true;
    if (outcome === "failed") report();
    else if (toDoFailed && (test._todo || outcome === "skipped")) session.toDo(id, true, body);
    else if (test._todo && !outcome) session.skip(id, "marked as to do", body, "skip");
    else if (test._skip || outcome === "skipped") session.skip(id, test._skip, body);
    else session.pass(id);
  });
  if (!body) return;
  // Left alone, an exception would end the process, and the other tests with it.
  test._cb = function (...args) {
    try {
      return body.apply(this, args);
    } catch (error) {
      fail(describe(error));
      process.exitCode = 1;
      return test.calledEnd ? undefined : test.end();
    }
  };
}

// Its failed assertions are counted here, and reach neither the output nor the exit code.
function followPlanted(test) {
  const { emit } = test;
  let failures = 0;
  test.emit = (event, result, ...rest) => {
    if (event === "end") session.planted(failures >= PLANTED_WRONGS.length + 1);
    if (event !== "result") return emit.call(test, event, result, ...rest);
    if (!result.ok && !result.todo && !result.skip) failures++;
    return true;
  };
}

function plant(tape) {
  planting = true;
  tape(planted.NAME, (t) => {
    PLANTED_WRONGS.forEach((wrong) => wrong(t));
    t.doesNotThrow(() => planted.body());
    t.end();
  });
  planting = false;
}

function adopt(results, module) {
  ownResults = results;
  const ids = new Map();
  openSession().enter("");
  results.once("done", () => {
    for (const [test, id] of results._only ? ids : []) {
      if (test !== results._only) session.skip(id, "left out by .only", undefined, "skip");
    }
    session.close();
  });
  let started = false;
  const firstStarts = () => {
    if (started) return;
    started = true;
    session.endIfOnlyListing();
    if (orders.plant) plant(module.require(".."));
  };
  return (test) => {
    if (planting) return followPlanted(test);
    const id = unique(orders.childId(declaringFile(), test.name));
    if (orders.wants(id)) {
      ids.set(test, id);
      follow(test, id);
    } else {
      test._skip = true;
    }
    return test.prependListener("prerun", firstStarts);
  };
}

function hookResults(Results, module) {
  const { push } = Results.prototype;
  let register;
  Results.prototype.push = function (test) {
    register ??= adopt(this, module);
    if (this === ownResults) register(test);
    return push.call(this, test);
  };
  return Results;
}

function loadTestFile(file, load) {
  return orders.avoids(orders.fileId(file)) ? undefined : openSession().loadFile(file, load);
}

// tape takes a value that is not undefined for a promise.
function hookLoader(importOrRequire) {
  return (file) => {
    const loaded = loadTestFile(file, () => importOrRequire(file));
    return loaded instanceof Promise ? loaded : undefined;
  };
}

/** Before version 5, the program requires the files itself. */
function hookProgram(program) {
  const { require: load } = Module.prototype;
  Module.prototype.require = function (file) {
    const isTest = this.filename === program && file[0] === "/" && !file.includes("/node_modules/");
    return isTest ? loadTestFile(file, () => void load.call(this, file)) : load.call(this, file);
  };
  // Where no file declares a test, there is no harness to say that all is done.
  process.on("beforeExit", () => ownResults ?? openSession().close());
}

module.exports = { hookLoader, hookProgram, hookResults };
