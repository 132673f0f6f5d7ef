// Follows Jest: its core in the main process, and each file wherever that runs.
"use strict";

const { describe, withChecks } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

/** Jest loads this file as a reporter, for the files that fail outside their tests. */
class Reporter {
  static session;

  onTestResult(_test, { testFilePath, testExecError, failureMessage }) {
    if (!testExecError) return;
    const message = testExecError.message || failureMessage;
    const stack = testExecError.stack || failureMessage;
    const description = describe({ ...testExecError, message, stack });
    Reporter.session.problem(orders.fileId(testFilePath), description);
  }
}

function hookCore(core) {
  const search = core.SearchSource.prototype;
  const { getTestPaths } = search;
  async function runCLI(argv, projects) {
    if (Reporter.session) return core.runCLI(argv, projects);
    Reporter.session = new Session();
    orders.limitWorkers();
    search.getTestPaths = async function (...args) {
      const found = await getTestPaths.apply(this, args);
      return { ...found, tests: found.tests.filter((it) => orders.wants(orders.fileId(it.path))) };
    };
    const off = ["collectCoverage", "coverage", "updateSnapshot", "watch", "watchAll", "watchman"];
    const ours = {
      ...Object.fromEntries(off.map((name) => [name, false])),
      bail: 0,
      ci: true,
      passWithNoTests: true,
      reporters: ["default", __filename],
    };
    const outcome = await core.runCLI({ ...argv, ...ours }, projects);
    Reporter.session.close();
    return outcome;
  }
  return Object.defineProperty({ ...core, runCLI }, "__esModule", { value: true });
}

// An entry is an error, or a pair of what was thrown and an error made where the test stands.
function describeEntry(entry) {
  const [thrown, place] = Array.isArray(entry) ? entry : [entry];
  return describe(thrown ?? place, place?.stack);
}

/** Handles jest-circus's events for one file. */
class Follower {
  #ids = new Map();
  #unreported = new Set();
  #planted;
  #errors = new Map();
  sawEvents = false;

  constructor(session, file, global) {
    Object.assign(this, { session, file, global });
  }

  handle({ name, test, describeBlock }, state) {
    this.sawEvents = true;
    // When a test is done, Jest replaces the errors of node:assert by their text.
    const erring = test ?? state.currentlyRunningTest;
    if (erring && name !== "test_done") this.#errors.set(erring, [...erring.errors]);
    if (name === "run_start") this.#prepare(state);
    else if (name === "run_finish") this.#finish();
    else if (name === "run_describe_start") this.session.enter(this.#idOfBlock(describeBlock));
    else if (name === "test_done" && test === this.#planted) this.#endPlanted(test);
    else if (this.#unreported.has(test)) this.#handleTest(name, test);
  }

  #idOfBlock(block) {
    return block.parent ? orders.childId(this.#idOfBlock(block.parent), block.name) : this.file;
  }

  #prepare(state) {
    const unique = orders.uniqueIds();
    const visit = (block) => {
      for (const child of block.children) {
        if (!orders.mayRun()) child.mode = "skip";
        if (child.children) {
          visit(child);
          continue;
        }
        const id = unique(orders.childId(this.#idOfBlock(block), child.name));
        if (orders.wants(id)) this.#ids.set(child, id);
        else child.mode = "skip";
      }
    };
    visit(state.rootDescribeBlock);
    this.session.list([...this.#ids.values()]);
    if (!orders.mayRun()) {
      state.rootDescribeBlock.mode = "skip";
      return;
    }
    this.#unreported = new Set(this.#ids.keys());
    if (orders.plant && this.#ids.size > 0) this.#plant(state);
  }

  // By the global functions, which the project's code has had its chance to replace.
  #plant(state) {
    const { it, test, expect } = this.global;
    const { children } = state.rootDescribeBlock;
    const before = children.length;
    state.hasStarted = false;
    (it?.each ? test : it)?.(planted.NAME, () => planted.body({ expect }));
    state.hasStarted = true;
    this.#planted = children[before];
  }

  #endPlanted(test) {
    this.session.planted(test.errors.length > 0);
    test.errors = [];
  }

  #handleTest(event, test) {
    const id = this.#ids.get(test);
    if (event === "test_start" && !orders.mayRun()) {
      test.mode = "skip";
      this.#unreported.delete(test);
    } else if (event === "test_start") {
      this.session.start(id);
    } else if (event === "test_skip" || event === "test_todo") {
      this.#unreported.delete(test);
      if (event === "test_todo") this.session.skip(id, "marked as to do", test.fn, "skip");
      else this.session.skip(id, "", test.fn);
    } else if (event === "test_done") {
      const retries = Number(this.global[Symbol.for("RETRY_TIMES")] ?? 0);
      if (test.errors.length === 0 || test.invocations > retries) this.#report(test);
    }
  }

  #report(test) {
    const id = this.#ids.get(test);
    this.#unreported.delete(test);
    const thrown = this.#errors.get(test) ?? [];
    const errors = test.errors.map((entry, i) => describeEntry(thrown[i] ?? entry));
    if (test.failing) this.session.expectedToFail(id, errors.length === 0);
    else if (errors.length > 0) this.session.fail(id, withChecks(errors), test.fn);
    else this.session.pass(id);
  }

  #finish() {
    [...this.#unreported].filter((test) => test.errors.length > 0).forEach(this.#report, this);
  }
}

// jest-jasmine2, the default before Jest 27, has no events.
function reportAfterwards(session, file, { testResults }) {
  const unique = orders.uniqueIds();
  for (const { ancestorTitles, title, status, failureMessages } of testResults) {
    const id = unique([...ancestorTitles, title].reduce((a, b) => orders.childId(a, b), file));
    const [stack = ""] = failureMessages;
    const message = stack.split(/\n\s+at /)[0].replace(/^Error: /, "");
    session.list([id]);
    if (status === "passed") session.pass(id);
    else if (status === "failed") session.fail(id, describe({ message, stack }));
    else session.skip(id);
  }
}

// In older versions, the runtime itself reads what it compiles.
function plantInSource(runtime, file, global) {
  const reader = runtime.fileCache ?? runtime;
  const read = reader.readFile?.bind(reader);
  reader.readFile = (name) =>
    name === file ? planted.withAssertions(file, read(name)) : read(name);
  planted.collectIn(global);
}

function hookFramework(exports) {
  const run = exports.default ?? exports;
  return async (globalConfig, config, environment, runtime, testPath, ...rest) => {
    const file = orders.fileId(testPath);
    const session = new Session(file);
    const follower = new Follower(session, file, environment.global);
    orders.hideFromChildren();
    orders.hideFromChildren(environment.global.process.env);
    if (orders.plant) plantInSource(runtime, testPath, environment.global);
    const ownHandler = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (event, state) => {
      follower.handle(event, state);
      return ownHandler?.(event, state);
    };
    try {
      const results = await run(globalConfig, config, environment, runtime, testPath, ...rest);
      if (!follower.sawEvents) reportAfterwards(session, file, results);
      return results;
    } finally {
      session.close();
    }
  };
}

module.exports = Object.assign(Reporter, { hookCore, hookFramework });
