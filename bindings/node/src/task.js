// One call into the library, on a thread of the library's own.
"use strict";

const net = require("node:net");

const { PatchvetError, PromptTooLongError, libraryError } = require("./errors");
const { Kind, readEvents } = require("./events");
const { library, obtain } = require("./library");
const { encode } = require("./requests");

/**
 * @typedef {import("./index").Hooks & import("./index").OutputHook & import("./index").GeneratorHook &
 *   import("./index").GateHook} Hooks
 * @typedef {Uint8Array | number | {kind: "engine" | "workspace", pointer: bigint}} Argument
 * @typedef {{bytes: Buffer, workspace: bigint | null}} Answer
 */

/** @type {Set<Task>} */
const running = new Set();

class Task {
  #pointer;
  #hooks;
  /** @type {unknown[]} What the callbacks threw. */
  #thrown = [];
  /** @type {Map<number, AbortController>} */
  #questions = new Map();

  /**
   * @param {string} name The C function's, without "patchvet_".
   * @param {Argument[]} given
   * @param {Hooks} hooks Its signal is this call's alone, and the reason is what the call fails with.
   */
  constructor(name, given, hooks = {}) {
    this.#hooks = hooks;
    const c = library();
    this.#pointer = c.task_new(name);
    for (const argument of given) {
      if (typeof argument === "number") c.task_add_int(this.#pointer, argument);
      else if (argument instanceof Uint8Array) c.task_add_bytes(this.#pointer, argument, argument.length);
      else c[`task_add_${argument.kind}`](this.#pointer, argument.pointer);
    }
    for (const gate of Object.keys(hooks.gates ?? {})) c.task_add_gate(this.#pointer, gate);
  }

  cancel() {
    library().task_cancel(this.#pointer);
  }

  /** Before the end of the task, this cancels it and blocks until it has stopped. */
  free() {
    running.delete(this);
    library().task_free(this.#pointer);
    this.#pointer = null;
    for (const question of this.#questions.values()) question.abort();
  }

  /** @returns {Promise<Answer>} */
  async perform() {
    const { signal, onProgress, onOutput, generator } = this.#hooks;
    const wanted =
      (onProgress ? Kind.PROGRESS : 0) | (onOutput ? Kind.OUTPUT : 0) | (generator ? Kind.QUESTION : 0);
    running.add(this);
    try {
      signal?.addEventListener("abort", () => this.cancel());
      signal?.throwIfAborted();
      const fd = obtain("task_start", this.#pointer, wanted);
      for await (const event of readEvents(new net.Socket({ fd, readable: true, writable: false }))) {
        if (event.kind === Kind.RESULT || event.kind === Kind.ERROR) return this.#end(event);
        this.#take(event);
      }
      throw new PatchvetError("INTERNAL", "the task ended without a result");
    } finally {
      this.free();
    }
  }

  /** @param {{kind: number, number: number, bytes: Buffer}} event */
  #end({ kind, number, bytes }) {
    if (this.#thrown.length > 0) throw this.#thrown[0];
    if (kind === Kind.RESULT) return { bytes, workspace: library().task_take_workspace(this.#pointer) };
    const error = libraryError(number, bytes.toString());
    if (error.code === "CANCELLED") this.#hooks.signal?.throwIfAborted();
    throw error;
  }

  /** @param {{kind: number, number: number, bytes: Buffer}} event */
  #take({ kind, number, bytes }) {
    if (kind === Kind.WITHDRAWN) this.#questions.get(number)?.abort();
    if (this.#thrown.length > 0) return;
    const { onProgress, onOutput } = this.#hooks;
    if (kind === Kind.QUESTION) void this.#answer(number, bytes, (request) => this.#generate(request));
    if (kind === Kind.GATE) void this.#answer(number, bytes, (request) => this.#askGate(request));
    if (kind === Kind.PROGRESS) this.#notify(() => onProgress?.(JSON.parse(bytes.toString())));
    if (kind === Kind.OUTPUT) this.#notify(() => onOutput?.(number === 1 ? "stdout" : "stderr", bytes));
  }

  /**
   * Its promise is not waited for: it could be waiting for this very call.
   * @param {() => unknown} callback
   */
  #notify(callback) {
    try {
      Promise.resolve(callback()).catch((error) => {
        if (!running.has(this)) throw error;
        this.#fail(error);
      });
    } catch (error) {
      this.#fail(error);
    }
  }

  /**
   * @param {number} number
   * @param {Buffer} question
   * @param {(request: any) => Promise<object>} ask
   */
  async #answer(number, question, ask) {
    const withdrawal = new AbortController();
    this.#questions.set(number, withdrawal);
    try {
      const reply = await ask({ ...JSON.parse(question.toString()), signal: withdrawal.signal });
      library().task_reply(this.#pointer, number, encode(reply).toString());
    } catch (error) {
      if (error instanceof PromptTooLongError) library().task_refuse(this.#pointer, number, error.message, 1);
      else if (!withdrawal.signal.aborted) this.#fail(error);
    } finally {
      this.#questions.delete(number);
    }
  }

  /** @param {Parameters<import("./index").Generator>[0]} request */
  async #generate(request) {
    const said = await this.#hooks.generator?.(request);
    const reply = typeof said === "string" ? { text: said } : said;
    if (typeof reply?.text !== "string") throw new TypeError("a generator gives a string, or an object with `text`");
    return reply;
  }

  /** @param {Parameters<import("./index").Gate>[0]} request */
  async #askGate(request) {
    const findings = await this.#hooks.gates?.[request.gate](request);
    if (!Array.isArray(findings)) throw new TypeError("a gate gives an array of findings");
    return { findings };
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#thrown.push(error);
    this.cancel();
  }
}

/** For the end of the process, when no event can be waited for. */
function stopAllTasks() {
  for (const task of running) task.cancel();
  for (const task of running) task.free();
}

module.exports = { Task, stopAllTasks };
