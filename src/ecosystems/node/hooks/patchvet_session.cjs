// Writes the events of the test protocol.
"use strict";

const { createHash } = require("node:crypto");
const { constants, openSync, readFileSync, writeSync } = require("node:fs");
const { Worker, isMainThread, threadId } = require("node:worker_threads");
const { describe, describeExit } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const { watchUnhandled } = require("./patchvet_unhandled.cjs");

// Bound now, because tests replace such things with mocks.
const { stringify } = JSON;
const now = process.hrtime.bigint;
const { cpuUsage, pid } = process;

// A write of up to PIPE_BUF bytes is never mixed with those of other processes.
const PIPE_BUF = 4096;
const PART = /[^]{1,950}/gu;
const open = new Set();
const eventsSent = new Int32Array(new SharedArrayBuffer(4));
let pipe;
let sessions = 0;

function send(worker, event) {
  pipe ??= openSync(orders.pipe, constants.O_WRONLY);
  eventsSent[0]++;
  const line = stringify({ worker, ...event }, wellFormed);
  const texts = Buffer.byteLength(line) < PIPE_BUF ? [] : line.match(PART);
  if (texts.length === 0) writeSync(pipe, `${line}\n`);
  texts.forEach((text, i) => {
    writeSync(pipe, `${stringify({ event: "part", worker, text, more: i + 1 < texts.length })}\n`);
  });
}

// Without lone surrogates, which JSON readers refuse.
function wellFormed(_key, value) {
  return typeof value === "string" ? Buffer.from(value).toString() : value;
}

// Free of layout, so that a renamed test is known again.
function codeHash(body) {
  if (typeof body !== "function") return "";
  const code = Function.prototype.toString.call(body).replace(/\s+/g, "");
  return createHash("sha1").update(code).digest("hex").slice(0, 12);
}

// Of this process and the children that it has waited for. Threads would share the figure.
function cpuSeconds() {
  if (!isMainThread) return 0;
  const { user, system } = cpuUsage();
  try {
    const fields = readFileSync("/proc/self/stat", "latin1").split(") ").at(-1).split(" ");
    return (user + system) / 1e6 + (Number(fields[13]) + Number(fields[14])) / 100;
  } catch {
    return 0; // The test has used up its descriptors, or runs under Node's permission model.
  }
}

function watchProcess() {
  watchUnhandled(
    () => [...open].map((session) => session.running).find(Boolean) ?? "",
    (id, error) => send(`${pid}.${threadId}.0`, { event: "unhandled", id, ...describe(error) }),
  );
  const tell = (cause) => open.forEach((session) => session.send("cause", cause));
  let uncaught = false;
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught = true;
    tell(describe(error));
  });
  process.prependListener("exit", (code) => {
    const cause = describeExit(code);
    if (cause.kind === "exit" || !uncaught) tell(cause);
  });
  if (orders.stackAt > 0 && isMainThread) {
    const options = { execArgv: [], workerData: eventsSent };
    new Worker(require.resolve("./patchvet_stack.cjs"), options).unref();
  }
}

/** One stretch of work. If it is never closed, the run died in it. */
class Session {
  #worker = `${pid}.${threadId}.${++sessions}`;
  #started = new Map();
  failures = 0;

  /** `place` is the id of a file, or empty for a runner as a whole. */
  constructor(place = "") {
    if (sessions === 1) watchProcess();
    this.enter(place);
  }

  send(event, fields) {
    send(this.#worker, { event, ...fields });
  }

  /** The file or suite to blame if the run dies outside a test. */
  enter(id) {
    open.add(this);
    this.send("enter", { id });
  }

  list(ids) {
    if (ids.length > 0) this.send("listed", { ids });
  }

  start(id) {
    this.send("start", { id });
    this.#started.set(id, { time: now(), cpu: cpuSeconds() });
  }

  /** The test that started last and has not ended. */
  get running() {
    return [...this.#started.keys()].at(-1);
  }

  pass(id) {
    this.#result(id, { status: "passed" });
  }

  /** `marker` is "skip" or "xfail", unless a condition may have decided. */
  skip(id, reason, body, marker = "") {
    const message = typeof reason === "string" && reason ? reason : "skipped";
    this.#result(id, { status: "skipped", exception: marker, message, code: codeHash(body) });
  }

  /** `description` is as `describe` gives it. */
  fail(id, description, body) {
    this.failures++;
    orders.noteFailure(id);
    this.#result(id, { ...description, status: "failed", code: codeHash(body) });
  }

  /** For a test that is marked as expected to fail, where the runner takes a pass as a failure. */
  expectedToFail(id, didFail) {
    if (didFail) return this.skip(id, "marked as expected to fail", undefined, "xfail");
    const message = "passed, but is marked as expected to fail";
    return this.fail(id, { kind: "assertion", exception: "xpass", message });
  }

  /** For one that is marked as to do and has run, where the runner takes either outcome. */
  toDo(id, didFail, body) {
    return didFail ? this.skip(id, "marked as to do", body, "xfail") : this.pass(id);
  }

  /** A failure of a file or suite, outside its tests. */
  problem(id, description) {
    this.failures++;
    this.send("problem", { id, ...description });
  }

  planted(didFail) {
    this.send("canary", { status: didFail ? "failed" : "passed" });
  }

  close() {
    open.delete(this);
    this.send("end");
  }

  /**
   * Calls `load`, which may return a promise. A file that throws or ends the process is a problem
   * of its own, and hides no other's tests.
   */
  loadFile(file, load) {
    const id = orders.fileId(file);
    const exit = process.exit;
    let loading = true;
    let exited;
    const refuseExit = (code) => {
      if (!loading) return exit.call(process, code);
      exited ??= { ...describeExit(code ?? process.exitCode ?? 0), kind: "exit" };
      throw new Error(exited.message);
    };
    const end = (...errors) => {
      loading = false;
      if (process.exit === refuseExit) process.exit = exit;
      if (exited || errors.length > 0) this.problem(id, exited ?? describe(errors[0]));
      this.enter("");
      return !exited && errors.length === 0;
    };
    this.enter(id);
    process.exit = refuseExit;
    try {
      const loaded = load();
      return loaded instanceof Promise ? loaded.then(() => end(), end) : end();
    } catch (error) {
      return end(error);
    }
  }

  /** Where tests are only listed, no hook may run either. */
  endIfOnlyListing() {
    if (!orders.listOnly) return;
    this.close();
    process.exit(0);
  }

  #result(id, fields) {
    const started = this.#started.get(id);
    this.#started.delete(id);
    const times = started && {
      seconds: Number(now() - started.time) / 1e9,
      cpu_seconds: started.cpu && Math.max(cpuSeconds() - started.cpu, 0),
    };
    this.send("result", { id, ...times, ...fields });
  }
}

module.exports = { Session, send };
