// Follows Mocha, in the process that loads it.
"use strict";

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { describe } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

// A hook outside any suite, or a plug-in of Chai's.
const FOR_ALL_FILES = /^((before|after)(Each)?|chai\.(use|should))\(/m;

let session;

// Another file may hold hooks or globals that the selected ones need.
function isNeeded(file) {
  const id = orders.fileId(file);
  if (orders.wants(id)) return true;
  if (orders.avoids(id)) return false;
  const source = readFileSync(file, "utf8");
  return !planted.DECLARES_TESTS.test(source) || FOR_ALL_FILES.test(source);
}

// Each step loads one file, and returns a promise if `load` does.
function loadingSteps(mocha, load) {
  session ??= new Session();
  orders.hideFromChildren();
  const { files, suite } = mocha;
  const step = (file) => () => {
    const [suites, tests] = [suite.suites.length, suite.tests.length];
    const end = (ok) => {
      mocha.files = files;
      if (ok) return;
      // What it had declared by then is incomplete, and may have swallowed the stack of suites.
      suite.suites.length = suites;
      suite.tests.length = tests;
      mocha.ui(mocha.options.ui);
    };
    mocha.files = [file];
    const loaded = session.loadFile(file, load);
    return loaded instanceof Promise ? loaded.then(end) : end(loaded);
  };
  const absolute = files.map((file) => path.resolve(file));
  return absolute.filter(isNeeded).map(step);
}

function suiteId(suite, file) {
  if (suite.root) return orders.fileId(file);
  return orders.childId(suiteId(suite.parent, file), suite.title);
}

// Chai is an ES module since version 5, so it is not among the loaded CommonJS modules.
function projectsChai() {
  try {
    return require(require.resolve("chai", { paths: [process.cwd()] }));
  } catch {
    return undefined;
  }
}

class Follower {
  #ids = new Map();
  #unique = orders.uniqueIds();
  #done = new Set();
  #plantedSuite;
  #plantedFailed = false;

  constructor(runner, Mocha) {
    this.runner = runner;
    this.Mocha = Mocha;
  }

  idOf(test) {
    if (!this.#ids.has(test)) {
      const file = test.file ?? test.parent.file ?? orders.project;
      this.#ids.set(test, this.#unique(orders.childId(suiteId(test.parent, file), test.title)));
    }
    return this.#ids.get(test);
  }

  /** Lists the tests, and drops those that are not selected. */
  prepare() {
    const { suite: root, _grep: grep, _invert: invert } = this.runner;
    const listed = [];
    const select = (suite) => {
      suite.tests = suite.tests.filter((test) => orders.wants(this.idOf(test)));
      const matches = (test) => (test.fullTitle().search(grep) >= 0) !== Boolean(invert);
      listed.push(...suite.tests.filter(matches));
      suite.suites.forEach(select);
    };
    select(root);
    this.listed = listed;
    session.list(listed.map((test) => this.idOf(test)));
    session.endIfOnlyListing();
  }

  /** By now, Mocha has dropped what `.only` leaves out. */
  begin() {
    const kept = new Set();
    this.runner.suite.eachTest((test) => kept.add(test));
    for (const test of this.listed) {
      if (!kept.has(test)) session.skip(this.idOf(test), "left out by .only", undefined, "skip");
    }
    if (orders.plant && kept.size > 0) this.#plant();
  }

  // By the global functions, which the project's code has had its chance to replace.
  #plant() {
    const root = this.runner.suite;
    const body = () => planted.body({ chai: projectsChai() });
    const [suite, test] = globalThis.describe ? ["describe", "it"] : ["suite", "test"];
    const before = root.suites.length;
    globalThis[suite]?.(planted.NAME, () => globalThis[test](planted.NAME, body));
    if (root.suites.length === before) {
      this.Mocha.Suite.create(root, planted.NAME).addTest(new this.Mocha.Test(planted.NAME, body));
    }
    this.#plantedSuite = root.suites.at(-1);
    this.#plantedSuite.timeout(0).retries(0);
  }

  /** Returns false for an event about the planted test, which no reporter is to see. */
  handle(event, subject, error) {
    const suite = this.#plantedSuite;
    const test = subject?.type === "hook" ? subject.ctx?.currentTest : subject;
    const isEach = subject?.type !== "hook" || /" ?(before|after) each"/.test(subject.title);
    if (suite && isEach && (subject === suite || test?.parent === suite)) {
      if (event === "fail") this.runner.failures--;
      this.#plantedFailed ||= event === "fail" || event === "pending";
      if (event === "test end") session.planted(this.#plantedFailed);
      return false;
    }
    if (event === "start") this.begin();
    else if (event === "end") session.close();
    else if (event === "suite" && subject.file) session.enter(suiteId(subject, subject.file));
    else if (event === "suite end") session.enter("");
    else if (event === "test") session.start(this.idOf(subject));
    else if (event === "pass") this.#end(subject, (id) => session.pass(id));
    else if (event === "pending") this.#end(subject, (id) => session.skip(id, "", subject.fn));
    else if (event === "fail") this.#fail(subject, describe(error));
    return true;
  }

  #end(test, report) {
    if (test.type !== "test") return;
    this.#done.add(this.idOf(test));
    report(this.idOf(test));
  }

  #fail(subject, description) {
    const fail = (test) => this.#end(test, (id) => session.fail(id, description, test.fn));
    if (subject.type === "test") {
      fail(subject);
      if (!orders.mayRun()) this.runner.abort();
      return;
    }
    // A failed hook ends its suite, and an error outside any test ends the run.
    const suite = subject.parent ?? this.runner.suite;
    description.message = `in ${subject.title}: ${description.message}`;
    const current = subject.ctx?.currentTest;
    if (current?.state === "failed" && subject.title.includes("after each")) fail(current);
    const within = new Set();
    suite.eachTest((test) => within.add(test));
    const left = this.listed.filter((test) => within.has(test) && !this.#done.has(this.idOf(test)));
    left.forEach(fail);
    if (left.length > 0) return;
    session.problem(suite.file ? suiteId(suite, suite.file) : "", description);
  }

  /** A test that is retried is a copy of the first. */
  adoptRetry(test) {
    const first = test.retriedTest?.();
    if (first) this.#ids.set(test, this.idOf(first));
  }
}

function hookRunner(Mocha) {
  const { run } = Mocha.Runner.prototype;
  Mocha.Runner.prototype.run = function (...args) {
    // Any later run in this process is one that a test starts.
    Mocha.Runner.prototype.run = run;
    session ??= new Session();
    this.fullStackTrace = true; // Or paths would lose their start.
    const follower = new Follower(this, Mocha);
    const { emit } = this;
    this.emit = (event, subject, ...rest) => {
      if (subject?.type === "test") follower.adoptRetry(subject);
      return follower.handle(event, subject, ...rest) && emit.call(this, event, subject, ...rest);
    };
    if (this._opts?.delay ?? this._delay) this.suite.once("run", () => follower.prepare());
    else follower.prepare();
    return run.apply(this, args);
  };
}

function hookMocha(Mocha) {
  const { prototype } = Mocha;
  const { bail, loadFiles, loadFilesAsync, parallelMode } = prototype;
  const unhook = () => Object.assign(prototype, { bail, loadFiles, loadFilesAsync, parallelMode });
  // Both would hide some tests' results.
  prototype.bail = prototype.parallelMode = function () {
    this.options.bail = this.options.parallel = false;
    return this;
  };
  prototype.loadFiles = function (done) {
    unhook();
    loadingSteps(this, () => loadFiles.call(this)).forEach((step) => step());
    done?.();
  };
  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (...args) {
      unhook();
      this.lazyLoadFiles?.(true);
      for (const step of loadingSteps(this, () => loadFilesAsync.apply(this, args))) await step();
    };
  }
  hookRunner(Mocha);
  return Mocha;
}

module.exports = { hookMocha };
