// Takes the place of `bun test`, and runs it. Bun's runner is native code that cannot be hooked, so
// the results come from its JUnit report. Only the details of failures come from what it prints.
"use strict";

const { spawn } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { stripVTControlCharacters: plain } = require("node:util");
const { describe, frameOf } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const { send: sendAs } = require("./patchvet_session.cjs");

const worker = `bun-${process.pid}`;
const send = (event, fields) => sendAs(worker, { event, ...fields });
const report = `${path.dirname(orders.pipe)}/${worker}.xml`;

const OVERRIDDEN = /^--(bail|coverage|watch|update-snapshots|reporter|dots|parallel|only-f)|^-u$/;
const TAKES_VALUE = /^--(coverage-\w+|reporter(-outfile)?)$/;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const LONGEST_OUTPUT = 64 << 20;

function ownArguments(given) {
  const isValue = (word, before = "") =>
    TAKES_VALUE.test(before) || (before === "--bail" && /^\d+$/.test(word));
  return given.filter((word, i) => !OVERRIDDEN.test(word) && !isValue(word, given[i - 1]));
}

// It may match more than is selected.
function nameFilter() {
  if (orders.listOnly) return ["-t", "^\\b$"];
  if (orders.selected.length === 0 || !orders.selected.every((id) => id.includes("::"))) return [];
  const patternOf = (id) =>
    id
      .split("::")
      .at(-1)
      .replace(/ #\d+$/, "")
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replaceAll(" ", "\\s+");
  const pattern = orders.selected.map(patternOf).join("|");
  return pattern.length < 50000 ? ["-t", pattern] : [];
}

function attributesOf(tag) {
  const decode = (text) =>
    text.replace(/&(#?)(\w+);/g, (all, isNumber, name) =>
      isNumber ? String.fromCodePoint(Number(`0${name}`)) : (ENTITIES[name] ?? all),
    );
  const pairs = [...tag.matchAll(/(\w+)="([^"]*)"/g)];
  return Object.fromEntries(pairs.map(([, name, value]) => [name, decode(value)]));
}

/** Each test case's attributes, with its `file`, its `suites`, and a `failure` or `skipped`. */
function readCases(xml) {
  const cases = [];
  const open = [];
  for (const [tag, closes, name] of xml.matchAll(/<(\/?)(\w+)[^>]*>/g)) {
    if (name === "testsuite") {
      if (closes) open.pop();
      else if (!tag.endsWith("/>")) open.push(attributesOf(tag).name);
    } else if (closes) {
      continue;
    } else if (name === "testcase") {
      const test = { ...attributesOf(tag), file: open[0], suites: open.slice(1) };
      // Older releases do not nest their suites.
      if (open.length === 1 && test.classname) test.suites = [test.classname];
      cases.push(test);
    } else if (name === "failure" || name === "skipped") {
      cases.at(-1)[name] = attributesOf(tag);
    }
  }
  return cases;
}

/** The text of each error, by file: of its tests in their order, and of those outside any test. */
function readErrors(output) {
  const files = new Map();
  let file = { tests: [], outside: [] };
  let text = "";
  let rules = 0;
  for (const line of plain(output).split("\n")) {
    const header = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/.exec(line);
    if (header && existsSync(header[1])) {
      if (!files.has(header[1])) files.set(header[1], { tests: [], outside: [] });
      file = files.get(header[1]);
    } else if (line === "# Unhandled error between tests") {
      rules = 2;
    } else if (rules > 0 && /^-{20,}$/.test(line)) {
      if (--rules === 0) file.outside.push(text);
    } else if (line.startsWith("(fail) ")) {
      file.tests.push(text);
    } else if (!/^\((pass|skip|todo)\) /.test(line)) {
      text += `${line}\n`;
      continue;
    }
    text = "";
  }
  return files;
}

function describePrinted(text = "", { type, message: reported } = {}) {
  if (type === "TimeoutError") return { kind: "timeout", message: "the test timed out" };
  const [, printedName, printed] = /^(\w*[eE]rror): ([^]*?)(?=^\s+at |$(?![^]))/m.exec(text) ?? [];
  const message = printed ?? reported ?? "the test failed";
  const name = /^expect\(/.test(message) ? "AssertionError" : (printedName ?? type ?? "Error");
  return describe({ name: name.replace(/^e/, "E"), message, stack: text });
}

// The report does not tell a test that passes from one that fails as it is marked to.
function isMarkedAsFailing({ file, line }) {
  const source = existsSync(file) ? readFileSync(file, "utf8") : "";
  return source.includes(".failing") && /\b(it|test)\.failing\b/.test(source.split("\n")[line - 1]);
}

function resultOf(test, printed) {
  if (test.skipped) return { status: "skipped", message: "skipped" };
  if (!isMarkedAsFailing(test)) {
    if (!test.failure) return { status: "passed" };
    const description = describePrinted(printed, test.failure);
    // Bun drops the frame of a function that ends with a call.
    const place = test.line && frameOf(path.resolve(test.file), test.line);
    if (place && !description.frames?.length) description.frames = [place];
    return { status: "failed", ...description };
  }
  return test.failure
    ? { status: "failed", exception: "xpass", kind: "assertion", message: "passed, but is marked" }
    : { status: "skipped", exception: "xfail", message: "marked as expected to fail" };
}

/** Returns whether anything failed. */
function sendResults(cases, errors) {
  const unique = orders.uniqueIds();
  const idOfFile = (file) => orders.fileId(path.resolve(file));
  let failed = false;
  for (const [file, { outside }] of errors) {
    if (outside.length > 0) send("problem", { id: idOfFile(file), ...describePrinted(outside[0]) });
    failed ||= outside.length > 0;
  }
  for (const test of cases) {
    const ofFile = errors.get(test.file);
    const isOutside = test.name === "(unhandled error)" && !test.line;
    if (isOutside && ofFile?.outside.length > 0) continue;
    const result = resultOf(test, test.failure && !isOutside ? ofFile?.tests.shift() : "");
    const suite = test.suites.reduce(orders.childId, idOfFile(test.file));
    failed ||= Boolean(test.failure);
    // That is how a hook is reported.
    if (test.failure && (isOutside || test.name === "(unnamed)")) {
      send("problem", { id: suite, ...result });
      continue;
    }
    const id = unique(orders.childId(suite, test.name));
    if (!orders.wants(id)) continue;
    send("listed", { ids: [id] });
    if (!orders.listOnly) send("result", { id, seconds: Number(test.time ?? 0), ...result });
  }
  return failed;
}

function finish(code, signal, output) {
  const hasReport = existsSync(report);
  const foundNothing = /matched 0 tests|Ran 0 tests|No tests found|did not match any/.test(output);
  const errors = readErrors(output);
  const loadFailed = [...errors.values()].some(({ outside }) => outside.length > 0);
  // Without `end`, the file that was entered last gets the blame.
  if (signal) return process.kill(process.pid, signal);
  if (!hasReport && !foundNothing && !loadFailed) return process.exit(code);
  const failed = sendResults(hasReport ? readCases(readFileSync(report, "utf8")) : [], errors);
  send("end");
  return process.exit(orders.selects && !failed ? 0 : code);
}

const env = { ...process.env, PATCHVET_BUN_WORKER: worker, NO_COLOR: "1" };
orders.hideFromChildren(env);
const added = ["--preload", require.resolve("./patchvet_bun_preload.cjs"), ...nameFilter()];
added.push("--reporter=junit", `--reporter-outfile=${report}`);
send("enter", { id: "" });
const bun = spawn(process.execPath, [...ownArguments(process.argv.slice(2)), ...added], {
  env,
  stdio: ["inherit", "inherit", "pipe"],
});
let output = "";
bun.stderr.setEncoding("utf8").on("data", (text) => {
  process.stderr.write(text);
  if (output.length < LONGEST_OUTPUT) output += text;
});
bun.on("close", (code, signal) => finish(code, signal, output));
