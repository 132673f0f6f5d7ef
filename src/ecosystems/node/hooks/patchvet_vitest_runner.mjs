// Vitest's runner of one file, extended to report. Unlike a reporter, it is heard before a test
// starts, so a hang or crash can be placed.
import { createRequire } from "node:module";
import * as vitest from "vitest";

const require = createRequire(import.meta.url);
const { describe, frameOf, withChecks } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

async function baseRunner() {
  const own = process.env.PATCHVET_OWN_RUNNER;
  if (own) return (await import(/* @vite-ignore */ own)).default;
  const older = "vitest/runners";
  return vitest.TestRunner ?? (await import(/* @vite-ignore */ older)).VitestTestRunner;
}

function describeError(error) {
  const hasValues = error.expected !== undefined && error.expected !== error.actual;
  const values = hasValues ? { valuesAreText: true } : { expected: undefined, actual: undefined };
  const description = describe({ ...error, ...values });
  // Vitest turns process.exit into an exception.
  const code = /^process\.exit unexpectedly called with "(\w*)"/.exec(description.message)?.[1];
  if (code !== undefined) return { ...description, kind: "exit", exit_code: Number(code) || 0 };
  const place = error.loc?.file && frameOf(error.loc.file, error.loc.line);
  if (place) description.frames?.push(place);
  return description;
}

const describeErrors = ({ errors }) =>
  withChecks((errors?.[0] ? errors : [{}]).map(describeError));

export default class Runner extends (await baseRunner()) {
  #session;
  #unreported = new Map();
  #planted = new Set();

  async onBeforeCollect(paths) {
    this.#session = new Session(orders.fileId(paths[0]));
    if (orders.plant) planted.collectIn(globalThis);
    await super.onBeforeCollect?.(paths);
  }

  // By the global function if there is one, which the project's code may have replaced.
  async importFile(file, source) {
    const module = await super.importFile(file, source);
    if (source === "collect" && orders.plant) {
      const { expect, chai, test } = vitest;
      const body = () => planted.body({ expect: globalThis.expect ?? expect, chai });
      (globalThis.test ?? test)(planted.NAME, { retry: 0, timeout: 0, concurrent: false }, body);
    }
    return module;
  }

  async onCollected(files) {
    for (const file of files) {
      const last = file.tasks.at(-1);
      if (orders.plant && last?.name === planted.NAME) this.#planted.add(file.tasks.pop());
      const runs = this.#select(file, orders.fileId(file.filepath), orders.uniqueIds());
      if (runs && this.#planted.has(last)) file.tasks.push(last);
    }
    this.#session.list([...this.#unreported.values()]);
    if (!orders.mayRun()) this.#unreported.clear();
    await super.onCollected?.(files);
  }

  // Returns whether anything in the suite is to run.
  #select(suite, suiteId, unique) {
    let runs = false;
    for (const task of suite.tasks) {
      const name = orders.childId(suiteId, task.name);
      const id = task.tasks ? name : unique(name);
      if (!task.tasks && orders.wants(id)) this.#unreported.set(task, id);
      if (task.tasks ? this.#select(task, id, unique) : orders.wants(id) && orders.mayRun()) {
        runs = true;
      } else if (!task.tasks) {
        task.mode = "skip";
      }
    }
    if (!runs && suite.tasks.length > 0) suite.mode = "skip";
    return runs;
  }

  async onBeforeRunTask(test) {
    if (this.#unreported.has(test) && !orders.mayRun()) {
      test.mode = "skip";
      this.#unreported.delete(test);
    }
    if (this.#unreported.has(test) && test.mode === "run") {
      this.#session.start(this.#unreported.get(test));
    }
    await super.onBeforeRunTask?.(test);
  }

  async onAfterRunTask(test) {
    if (this.#planted.has(test)) {
      this.#session.planted(test.result.state === "fail");
      Object.assign(test.result, { state: "pass", errors: undefined });
    }
    this.#report(test);
    await super.onAfterRunTask?.(test);
  }

  async onAfterRunFiles(files) {
    for (const file of files) this.#finishSuite(file, orders.fileId(file.filepath));
    this.#session.close();
    await super.onAfterRunFiles?.(files);
  }

  #report(test, suiteFailure) {
    const id = this.#unreported.get(test);
    if (!this.#unreported.delete(test)) return;
    const state = test.result?.state;
    const ran = state === "pass" || state === "fail";
    if (ran && test.fails) this.#session.expectedToFail(id, state === "pass");
    else if (state === "pass") this.#session.pass(id);
    else if (state === "fail") this.#session.fail(id, describeErrors(test.result));
    else if (suiteFailure) this.#session.fail(id, suiteFailure);
    else if (test.mode === "todo") this.#session.skip(id, "marked as to do", undefined, "skip");
    else if (test.mode !== "run" || state === "skip") this.#session.skip(id, test.result?.note);
  }

  // The tests of a suite whose hook failed are marked as skipped.
  #finishSuite(suite, id, outerFailure) {
    const own = suite.result?.errors?.length > 0 ? describeErrors(suite.result) : undefined;
    const before = this.#session.failures;
    for (const task of suite.tasks) {
      if (task.tasks) this.#finishSuite(task, orders.childId(id, task.name), own ?? outerFailure);
      else this.#report(task, own ?? outerFailure);
    }
    if (own && this.#session.failures === before) this.#session.problem(id, own);
  }
}
