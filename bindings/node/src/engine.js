// index.d.ts describes each method.
"use strict";

const { withBuffers } = require("./buffers");
const { Handle } = require("./handle");
const { asText, ask, askAboutPatch, run, split } = require("./jobs");
const { obtain } = require("./library");
const { asBytes, encode } = require("./requests");
const { Workspace } = require("./workspace");

/** @import * as Api from "./index" */

// A field that tells each from those after it.
const RENDERED = { Report: "overall", Replay: "same", Run: "id", RunSummaries: "runs" };

/** @implements {Api.Engine} */
class Engine {
  #handle;

  /** @param {Api.Given<Api.EngineOptions>} options */
  constructor(options = {}) {
    this.#handle = new Handle("engine", obtain("engine_new", encode(options).toString()));
  }

  close() {
    return this.#handle.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /** @type {Api.Engine["verify"]} */
  async verify(options = {}) {
    return askAboutPatch(this.#handle, "verify", withBuffers(options));
  }

  /** @type {Api.Engine["verifyMany"]} */
  async verifyMany({ patches, ...options }) {
    if (!Array.isArray(patches)) throw new TypeError("`patches` is an array; for one, use verify");
    const texts = patches.map((patch) => asBytes(patch, "a patch"));
    return (await ask(this.#handle, "verify_many", "Verdicts", options, texts, ["gates"])).verdicts;
  }

  /** @type {Api.Engine["check"]} */
  async check(options = {}) {
    return askAboutPatch(this.#handle, "check", withBuffers(options));
  }

  /** @type {Api.Engine["apply"]} */
  apply(options) {
    return askAboutPatch(this.#handle, "apply", options);
  }

  /** @type {Api.Engine["run"]} */
  run(command, options = {}) {
    return run(this.#handle, command, options);
  }

  /** @type {Api.Engine["solve"]} */
  solve(options) {
    return ask(this.#handle, "solve", "Solution", options, [], ["generator", "gates"]);
  }

  /** @type {Api.Engine["workspace"]} */
  async workspace(options = {}) {
    const [hooks, request] = split(options);
    return this.#handle.call("workspace_new", [request], hooks, ({ workspace }) => {
      return new Workspace(new Handle("workspace", /** @type {bigint} */ (workspace), this.#handle), this.#handle);
    });
  }

  /** @type {Api.Engine["backtest"]} */
  backtest(options = {}) {
    return ask(this.#handle, "backtest", "Backtest", options);
  }

  /** @type {Api.Engine["doctor"]} */
  doctor(options = {}) {
    return ask(this.#handle, "doctor", "Diagnosis", options);
  }

  /** @type {Api.Engine["trust"]} */
  trust(options = {}) {
    return ask(this.#handle, "trust", "Grant", options);
  }

  /** @type {Api.Engine["cache"]} */
  cache(options = {}) {
    return ask(this.#handle, "cache", "CacheReport", options);
  }

  /** @type {Api.Engine["getRun"]} */
  getRun(run = "last") {
    return ask(this.#handle, "get_run", "Run", { run });
  }

  /** @type {Api.Engine["listRuns"]} */
  async listRuns(filter = {}) {
    return (await ask(this.#handle, "list_runs", "RunSummaries", filter)).runs;
  }

  /** @type {Api.Engine["addRuns"]} */
  async addRuns(runs) {
    await this.#handle.call("add_runs", [encode({ runs })], {}, () => {});
  }

  /** @type {Api.Engine["recordReview"]} */
  recordReview(run, review) {
    return ask(this.#handle, "record_review", "RunSummary", { run, review });
  }

  /** @type {Api.Engine["linkPullRequest"]} */
  async linkPullRequest(run, url) {
    await this.#handle.call("link_pull_request", [asBytes(run, "a run"), asBytes(url, "a URL")], {}, () => {});
  }

  /** @type {Api.Engine["report"]} */
  report(options = {}) {
    return ask(this.#handle, "report", "Report", options);
  }

  /** @type {Api.Engine["dashboard"]} */
  async dashboard(options = {}) {
    const [hooks, request] = split(options);
    return this.#handle.call("dashboard", [request], hooks, asText);
  }

  /** @type {Api.Engine["render"]} */
  async render(result, format = "text") {
    const message = Array.isArray(result) ? { runs: result } : result;
    const type = Object.entries(RENDERED).find(([, field]) => field in message)?.[0];
    if (!type) throw new TypeError("only a report, a run, a replay or a list of runs can be rendered");
    const given = [Buffer.from(type), encode(message), asBytes(format, "a format")];
    return this.#handle.call("render", given, {}, asText);
  }

  /** @type {Api.Engine["replay"]} */
  replay(options) {
    return ask(this.#handle, "replay", "Replay", options);
  }

  /** @type {Api.Engine["pruneRuns"]} */
  pruneRuns(options) {
    return ask(this.#handle, "prune_runs", "Pruning", options);
  }

  /** @type {Api.Engine["dispatch"]} */
  dispatch(options) {
    return ask(this.#handle, "dispatch", "Dispatch", options);
  }

  /** @type {Api.Engine["evaluate"]} */
  evaluate(options) {
    return ask(this.#handle, "evaluate", "EvalSummary", options, [], ["generator"]);
  }

  /** @type {Api.Engine["rewards"]} */
  rewards(options) {
    return ask(this.#handle, "rewards", "Rewards", options);
  }

  /** @type {Api.Engine["promote"]} */
  promote(options) {
    return ask(this.#handle, "promote", "Promotion", options);
  }

  /** @type {Api.Engine["splitDataset"]} */
  splitDataset(options) {
    return ask(this.#handle, "split_dataset", "DatasetSplit", options);
  }

  /** @type {Api.Engine["compare"]} */
  compare(options) {
    return ask(this.#handle, "compare", "Comparison", options);
  }
}

module.exports = { Engine };
