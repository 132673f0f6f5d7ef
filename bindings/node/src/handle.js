// An engine or workspace of the library: its calls, and when it is freed.
"use strict";

const os = require("node:os");

const { PatchvetError, cancelled } = require("./errors");
const { library } = require("./library");
const { Task, stopAllTasks } = require("./task");

// Each call that is under way holds a thread, descriptors and perhaps a sandbox.
const MOST_AT_ONCE = Math.max(16, 2 * os.availableParallelism());

/** @type {Set<Handle>} */
const open = new Set();

/** The library's threads must not run on while the process takes itself apart. */
function freeAll() {
  stopAllTasks();
  for (const { kind, pointer } of [...open].reverse()) library()[`${kind}_free`](pointer);
  open.clear();
}

/** Lets so many calls in at once, in the order in which they came. */
class Turns {
  #free = MOST_AT_ONCE;
  /** @type {Set<() => void>} */
  #waiting = new Set();

  /** @param {AbortSignal} signal Gives up the place in the line. */
  async take(signal) {
    if (this.#free > 0) return void --this.#free;
    await new Promise((resolve, reject) => {
      const enter = () => resolve(undefined);
      this.#waiting.add(enter);
      signal.addEventListener("abort", () => this.#waiting.delete(enter) && reject(signal.reason));
    });
  }

  give() {
    const [next] = this.#waiting;
    if (this.#waiting.delete(next)) next();
    else ++this.#free;
  }
}

class Handle {
  /** @type {Map<AbortController, Promise<unknown>>} */
  #calls = new Map();
  /** @type {Set<Handle>} */
  #children = new Set();
  /** @type {Promise<void> | undefined} */
  #closing;
  #parent;
  /** @type {Turns} */
  #turns;

  /**
   * @param {"engine" | "workspace"} kind
   * @param {bigint} pointer
   * @param {Handle} [parent] To close that is to close this.
   */
  constructor(kind, pointer, parent) {
    this.kind = kind;
    this.pointer = pointer;
    this.#parent = parent;
    this.#turns = parent ? parent.#turns : new Turns();
    if (parent) parent.#children.add(this);
    if (!process.listeners("exit").includes(freeAll)) process.on("exit", freeAll);
    open.add(this);
  }

  checkOpen() {
    if (this.#closing || !open.has(this)) throw new PatchvetError("INVALID_ARGUMENT", `the ${this.kind} is closed`);
  }

  /**
   * Calls the function `name` with this handle and `given`. The handles stay until `finish` has run.
   * @template Result
   * @param {string} name
   * @param {(Uint8Array | number | Handle)[]} given
   * @param {import("./task").Hooks} hooks
   * @param {(answer: import("./task").Answer) => Result} finish
   * @returns {Promise<Result>}
   */
  async call(name, given, hooks, finish) {
    const handles = [this, ...given.filter((argument) => argument instanceof Handle)];
    for (const handle of handles) handle.checkOpen();
    const { signal } = hooks;
    if (signal?.aborted) throw cancelled(signal);
    const stop = new AbortController();
    const abort = () => stop.abort(cancelled(signal));
    if (signal) listen(signal, abort);
    const prefixed = this.kind === "engine" ? name : `workspace_${name}`;
    const ended = this.#perform(prefixed, [this, ...given], hooks, stop.signal).then(finish);
    for (const handle of handles) handle.#calls.set(stop, ended);
    try {
      return await ended;
    } finally {
      if (signal) listeners.get(signal)?.delete(abort);
      for (const handle of handles) handle.#calls.delete(stop);
    }
  }

  /**
   * @param {string} name
   * @param {import("./task").Argument[]} given
   * @param {import("./task").Hooks} hooks
   * @param {AbortSignal} signal
   */
  async #perform(name, given, hooks, signal) {
    // A generator or gate may make calls of its own, which must not queue behind the one that awaits them.
    const turns = hooks.generator || hooks.gates ? undefined : this.#turns;
    await turns?.take(signal);
    try {
      if (!open.has(this)) throw cancelled(); // The process is ending.
      return await new Task(name, given, { ...hooks, signal }).perform();
    } finally {
      turns?.give();
    }
  }

  /** Cancels the calls that are under way, and settles when nothing is left. */
  close() {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    const closeChildren = () => Promise.all([...this.#children].map((child) => child.close()));
    const calls = [...this.#calls];
    for (const [stop] of calls) stop.abort(cancelled());
    await Promise.allSettled([closeChildren(), ...calls.map(([, ended]) => ended)]);
    await closeChildren(); // One of those calls may have made another.
    if (open.delete(this)) await new Task(`${this.kind}_free`, [this]).perform();
    if (this.#parent) this.#parent.#children.delete(this);
  }
}

/** @type {WeakMap<AbortSignal, Set<() => void>>} */
const listeners = new WeakMap();

/**
 * One signal may serve many calls, and Node warns of a leak past ten listeners.
 * @param {AbortSignal} signal
 * @param {() => void} listener
 */
function listen(signal, listener) {
  if (!listeners.has(signal)) {
    signal.addEventListener("abort", () => listeners.get(signal)?.forEach((each) => each()));
    listeners.set(signal, new Set());
  }
  listeners.get(signal)?.add(listener);
}

module.exports = { Handle };
