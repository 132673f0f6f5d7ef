// What this run is to do: which tests, under which ids.
"use strict";

const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const folder = path.dirname(process.env.PATCHVET_ORDERS);
const orders = JSON.parse(readFileSync(process.env.PATCHVET_ORDERS, "utf8"));
const workspace = process.env.PATCHVET_WORKSPACE;
const project = path.join(workspace, orders.project);

const stopMarker = path.join(folder, "stop");
const tolerated = orders.tolerated && new Set(orders.tolerated);
const avoided = new Set(orders.avoid);
const patterns = orders.only.length > 0 ? [...orders.only, ...orders.required] : [];

// The exact tests, and every suite and file that holds one.
const withParents = (id) => id.split("::").map((_, i, parts) => parts.slice(0, i + 1).join("::"));
const exact = new Set(orders.exact.flatMap(withParents));
// The id of a problem stands for all that is in its suite, its file or the run.
const whole = new Set(orders.exact);

function covers(outer, inner) {
  const rest = inner.slice(outer.length);
  return outer === "" || (inner.startsWith(outer) && /^($|::|\/|\[)/.test(rest));
}

/** Whether a file, suite or test is selected, or holds something that is. */
function wants(id) {
  if (avoided.has(id)) return false;
  if (exact.size > 0) return exact.has(id) || ["", ...withParents(id)].some((it) => whole.has(it));
  return patterns.length === 0 || patterns.some((it) => covers(it, id) || covers(id, it));
}

/** False where tests are only to be listed, as they are once a run has failed fast. */
function mayRun() {
  return !orders.list_only && !(tolerated && existsSync(stopMarker));
}

function noteFailure(id) {
  if (tolerated && !tolerated.has(id)) writeFileSync(stopMarker, "");
}

const fileId = (file) => path.relative(project, file);

function childId(parent, name) {
  // The workspace's path may differ from run to run.
  const words = String(name).replaceAll(`${workspace}/`, "").replace(/\s+/g, " ").trim();
  return `${parent}::${words.slice(0, 1000)}`;
}

/** Returns a function that numbers repeats: "a", "a #2". */
function uniqueIds() {
  const uses = new Map();
  return (id) => {
    uses.set(id, (uses.get(id) ?? 0) + 1);
    return uses.get(id) === 1 ? id : `${id} #${uses.get(id)}`;
  };
}

/** A runner that the tests start is theirs, and must not report here. */
function hideFromChildren(env = process.env) {
  const others = (env.NODE_OPTIONS ?? "").replace(/--require[ =]\S*patchvet_node\.cjs"?/g, "");
  if (others.trim()) env.NODE_OPTIONS = others.trim();
  else delete env.NODE_OPTIONS;
  if (env.PATH) env.PATH = env.PATH.replace(`${folder}/node-bin:`, "");
}

/** Runners start a worker for each of the host's cores, which the memory limit may not hold. */
function limitWorkers() {
  const { availableParallelism, cpus } = os;
  if (cpus().length <= orders.workers) return;
  os.cpus = () => cpus().slice(0, orders.workers);
  if (availableParallelism) {
    os.availableParallelism = () => Math.min(availableParallelism(), orders.workers);
  }
}

module.exports = {
  avoids: (id) => avoided.has(id),
  childId,
  fileId,
  hideFromChildren,
  limitWorkers,
  listOnly: orders.list_only,
  mayRun,
  nodeTest: orders.node_test,
  noteFailure,
  pipe: path.join(folder, "report"),
  plant: orders.canary,
  project,
  selected: exact.size > 0 ? orders.exact : patterns,
  selects: exact.size > 0 || patterns.length > 0 || avoided.size > 0,
  stackAt: orders.stack_at,
  uniqueIds,
  wants,
  workspace,
};
