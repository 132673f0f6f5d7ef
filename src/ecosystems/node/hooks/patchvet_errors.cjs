// Turns whatever a test throws into the fields of an event.
"use strict";

const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect, stripVTControlCharacters: plain } = require("node:util");
const { workspace } = require("./patchvet_orders.cjs");

const LONGEST_MESSAGE = 4000;
const MOST_FRAMES = 12;
const FRAME = /^\s*at (?:async )?(?:(.*?) \()?((?:file:\/\/)?\/.*?):(\d+):\d+\)?$/;
// How Node heads a syntax error, and how Babel and esbuild place theirs.
const PLACES = [
  /^((?:file:\/\/)?\/.*):(\d+)\n/,
  /(\/.*?): .* \((\d+):\d+\)$/m,
  /^(\/.*?):(\d+):\d+: /m,
];
const TIMED_OUT = /^(thrown: ")?(Exceeded timeout of|Timeout of \d+ms|(Test|Hook|test) timed out)/;
const NOT_FOUND =
  /(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?([^'"\s]+)/;

/** A frame as events have it, if the file is the project's own. */
function frameOf(file, line, name = "") {
  const absolute = file.startsWith("file:") ? fileURLToPath(file) : file;
  if (!absolute.startsWith(`${workspace}/`) || absolute.includes("/node_modules/")) return null;
  const shown = name.includes("<anonymous>") || name.includes("/") ? "" : name;
  return [path.relative(workspace, absolute), Number(line), shown];
}

/** Outermost first. */
function framesOf(stack) {
  const frames = [];
  for (const line of stack.split("\n")) {
    const [, name, file, number] = (line.length < 2000 && FRAME.exec(line)) || [];
    const frame = file && frameOf(file, number, name);
    if (frame && String(frame) !== String(frames.at(-1))) frames.push(frame);
  }
  return frames.slice(0, MOST_FRAMES).reverse();
}

function shorten(text) {
  const half = LONGEST_MESSAGE / 2;
  const short = text.replaceAll(`file://${workspace}/`, "").replaceAll(`${workspace}/`, "").trim();
  return short.length <= 2 * half ? short : `${short.slice(0, half)} ... ${short.slice(-half)}`;
}

function show(value) {
  return inspect(value, { depth: 6, breakLength: 100, maxStringLength: 800 }).slice(0, 1500);
}

// Node's and Jest's own messages show the values, but Chai's and Vitest's cut them short.
function valuesOf(error) {
  const shown = error.generatedMessage || error.matcherResult || error.showDiff === false;
  if (shown || (error.expected === undefined && error.actual === undefined)) return "";
  const text = error.valuesAreText ? String : show;
  return `\nexpected: ${text(error.expected)}\nactual: ${text(error.actual)}`;
}

function kindOf(error, name, message) {
  if (TIMED_OUT.test(message)) return "timeout";
  if (error.code === "ENOSPC" || error.code === "EFBIG") return "limit";
  if (/\berror:? TS\d+/.test(message)) return "build";
  const asserts = /Assert/.test(name) || error.code === "ERR_ASSERTION";
  if (asserts || /^(expect[(.]|Snapshot )/.test(message)) return "assertion";
  return /^@?\w/.test(NOT_FOUND.exec(message)?.[1] ?? "") ? "dependency" : "exception";
}

function describeObject(error, ownStack) {
  const message = plain(String(error.message ?? show(error)));
  const stack = plain(String(ownStack ?? error.stack ?? ""));
  const ownName = error.name ?? /^\w*Error\b/.exec(stack) ?? "";
  const name = error.matcherResult ? "AssertionError" : String(ownName);
  const frames = framesOf(stack);
  for (const pattern of name === "SyntaxError" || frames.length === 0 ? PLACES : []) {
    const [, file, line] = pattern.exec(stack.slice(0, 2000)) ?? [];
    const frame = file && frameOf(file, line);
    if (frame) frames.push(frame);
  }
  return {
    kind: kindOf(error, name, message),
    exception: name,
    message: shorten(message + valuesOf(error)),
    frames,
  };
}

/** `stack` is for a thrown value that has none of its own. */
function describe(thrown, stack) {
  try {
    const isObject = typeof thrown === "object" && thrown !== null;
    const text = () => (typeof thrown === "string" ? thrown : show(thrown));
    const error = isObject ? thrown : { message: text() };
    return describeObject(error, error.stack ? undefined : stack);
  } catch {
    return { kind: "exception", message: "an error that cannot be read" };
  }
}

/** The first of a test's failures, with the place of each in the test's own file. */
function withChecks(descriptions) {
  const placeOf = ({ frames = [] }) => frames.filter(([file]) => file === frames[0][0]).at(-1);
  return { ...descriptions[0], checks: descriptions.map((it) => placeOf(it) ?? []) };
}

/** The present stack, whatever the project has done to the limit on its length. */
function currentStack() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 100;
  const { stack } = new Error();
  Error.stackTraceLimit = limit;
  return String(stack);
}

/** Why the process is ending, when called from process.exit or one of its listeners. */
function describeExit(code) {
  const stack = currentStack();
  const frames = framesOf(stack);
  if (frames.length === 0 && !/\bat (process|Object)\.exit /.test(stack)) {
    return { kind: "exception", message: "it never ended, and Node had nothing left to wait for" };
  }
  return { kind: "exit", exit_code: Number(code), message: `process.exit(${code})`, frames };
}

module.exports = { currentStack, describe, describeExit, frameOf, framesOf, show, withChecks };
