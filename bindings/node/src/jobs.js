// The shapes of calls that engines and workspaces share.
"use strict";

const { cancelled } = require("./errors");
const { asBytes, encode } = require("./requests");
const { complete } = require("./results");

/** @typedef {import("./handle").Handle} Handle */

/**
 * Takes the hooks out of what a call was given.
 * @param {any} options
 * @param {("onOutput" | "generator" | "gates")[]} more
 * @returns {[import("./task").Hooks, Buffer]}
 */
function split(options, ...more) {
  if (typeof options !== "object" || options === null) throw new TypeError("a request is an object");
  const request = { ...options };
  const hooks = Object.fromEntries(["signal", "onProgress", ...more].map((name) => [name, request[name]]));
  for (const name in hooks) delete request[name];
  return [hooks, encode(request)];
}

/** @param {import("./task").Answer} answer */
const parse = ({ bytes }) => JSON.parse(bytes.toString());

/** @param {import("./task").Answer} answer */
const asText = ({ bytes }) => bytes.toString();

/**
 * A function that takes a request and gives JSON.
 * @param {Handle} handle
 * @param {string} name
 * @param {string} type The message that it gives.
 * @param {object} options
 * @param {Buffer[]} operands
 * @param {("onOutput" | "generator" | "gates")[]} more
 * @returns {Promise<any>}
 */
async function ask(handle, name, type, options, operands = [], more = []) {
  const [hooks, request] = split(options, ...more);
  return handle.call(name, [request, ...operands], hooks, (answer) => complete(type, parse(answer)));
}

/**
 * @param {Handle} handle
 * @param {string} name
 * @param {{patch?: string | Uint8Array}} options
 * @returns {Promise<import("./schema").Verdict>}
 */
async function askAboutPatch(handle, name, { patch, ...options }) {
  const operands = patch === undefined ? [] : [asBytes(patch, "a patch")];
  return ask(handle, name, "Verdict", options, operands, name === "apply" ? [] : ["gates"]);
}

/**
 * @param {Handle} handle
 * @param {readonly string[]} command
 * @param {import("./index").RunOptions} options
 * @returns {Promise<import("./schema").RunResult>}
 */
async function run(handle, command, { stdin, ...options }) {
  if (!Array.isArray(command)) throw new TypeError('a command is an array, such as ["sh", "-c", "..."]');
  const input = stdin === undefined ? [] : [asBytes(stdin, "`stdin`")];
  const result = await ask(handle, "run", "RunResult", { ...options, command }, input, ["onOutput"]);
  if (result.stopped_by === "CANCELLED") throw cancelled(options.signal);
  return result;
}

module.exports = { asText, ask, askAboutPatch, parse, run, split };
