// A scratch copy of a project, for agents that work by tools. index.d.ts describes each method.
"use strict";

const { Handle } = require("./handle");
const { asText, ask, askAboutPatch, parse, run } = require("./jobs");
const { obtain } = require("./library");
const { asBytes } = require("./requests");

/** @import * as Api from "./index" */

/** @type {WeakMap<object, Handle>} */
const handles = new WeakMap();

/** @param {string} path */
const pathOf = (path) => asBytes(path, "a path");
const nothing = () => {};

/**
 * Nothing is copied, so this needs no task.
 * @param {Handle} source
 * @param {Handle} parent
 */
function branchOf(source, parent) {
  source.checkOpen();
  return new Handle("workspace", obtain("workspace_branch", source.pointer), parent);
}

/** @implements {Api.Snapshot} */
class Snapshot {
  #handle;
  #engine;

  /**
   * @param {Handle} handle
   * @param {Handle} engine
   */
  constructor(handle, engine) {
    handles.set(this, (this.#handle = handle));
    this.#engine = engine;
  }

  async branch() {
    return new Workspace(branchOf(this.#handle, this.#engine), this.#engine);
  }

  close() {
    return this.#handle.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/** @implements {Api.Workspace} */
class Workspace extends Snapshot {
  #handle;
  #engine;

  /**
   * @param {Handle} handle
   * @param {Handle} engine
   */
  constructor(handle, engine) {
    super(handle, engine);
    this.#handle = handle;
    this.#engine = engine;
  }

  /** @type {Api.Workspace["run"]} */
  run(command, options = {}) {
    return run(this.#handle, command, options);
  }

  /** @type {Api.Workspace["apply"]} */
  apply(options) {
    return askAboutPatch(this.#handle, "apply", options);
  }

  /** @type {Api.Workspace["read"]} */
  async read(path) {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await this.readBytes(path));
  }

  /** @type {Api.Workspace["readBytes"]} */
  async readBytes(path) {
    return this.#handle.call("read", [pathOf(path)], {}, ({ bytes }) => bytes);
  }

  /** @type {Api.Workspace["write"]} */
  async write(path, content, { executable, signal } = {}) {
    const mode = executable === undefined ? -1 : Number(executable);
    return this.#handle.call("write", [pathOf(path), asBytes(content, "a file's content"), mode], { signal }, nothing);
  }

  /** @type {Api.Workspace["remove"]} */
  async remove(path, { signal } = {}) {
    return this.#handle.call("remove", [pathOf(path)], { signal }, nothing);
  }

  /** @type {Api.Workspace["list"]} */
  async list(path = ".", { recursive = false } = {}) {
    return (await this.#handle.call("list", [pathOf(path), Number(recursive)], {}, parse)).entries;
  }

  diff() {
    return this.#handle.call("diff", [], {}, asText);
  }

  /** @type {Api.Workspace["verify"]} */
  verify(options = {}) {
    return ask(this.#handle, "verify", "Verdict", options, [], ["gates"]);
  }

  /** @type {Api.Workspace["check"]} */
  check(options = {}) {
    return ask(this.#handle, "check", "Verdict", options, [], ["gates"]);
  }

  async snapshot() {
    return new Snapshot(branchOf(this.#handle, this.#handle), this.#engine);
  }

  /** @type {Api.Workspace["restore"]} */
  async restore(snapshot, { signal } = {}) {
    const source = handles.get(snapshot);
    if (!source) throw new TypeError("only a snapshot or a workspace can be restored");
    return this.#handle.call("restore", [source], { signal }, nothing);
  }
}

module.exports = { Workspace };
