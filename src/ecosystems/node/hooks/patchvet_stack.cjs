// A thread that, shortly before the time limit, reports where the main thread is spinning.
"use strict";

const inspector = require("node:inspector");
const { SourceMap } = require("node:module");
const { workerData: eventsSent } = require("node:worker_threads");
const { frameOf } = require("./patchvet_errors.cjs");
const { stackAt } = require("./patchvet_orders.cjs");
const { send } = require("./patchvet_session.cjs");

const INTERVAL_MS = 300;
const scripts = new Map();

// Jest, Vitest and tsx run transformed code, which has its source map inline.
function sourceLine({ sourceMapURL }, { lineNumber, columnNumber }) {
  const encoded = /^data:.*?base64,(.*)/.exec(sourceMapURL ?? "")?.[1];
  const map = encoded && new SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()));
  return (map?.findEntry?.(lineNumber, columnNumber).originalLine ?? lineNumber) + 1;
}

function report(callFrames) {
  const frames = callFrames.slice(0, 40).map(({ location, functionName }) => {
    const script = scripts.get(location.scriptId);
    return script && frameOf(script.url, sourceLine(script, location), functionName);
  });
  send(`${process.pid}.0`, { event: "stack", frames: frames.filter(Boolean).reverse() });
}

function sample() {
  const session = new inspector.Session();
  session.connectToMainThread();
  session.on("Debugger.scriptParsed", ({ params }) => {
    if (!/\/node_modules\/|^node:/.test(params.url)) scripts.set(params.scriptId, params);
  });
  session.on("Debugger.paused", ({ params }) => {
    session.post("Debugger.resume");
    report(params.callFrames);
  });
  session.post("Debugger.enable", () => session.post("Debugger.pause"));
  setInterval(() => session.post("Debugger.pause"), INTERVAL_MS);
}

// A debugger slows the tests down, so it is left out for as long as they make progress.
function sampleOnceStuck() {
  const before = Atomics.load(eventsSent, 0);
  const check = () => (Atomics.load(eventsSent, 0) === before ? sample() : sampleOnceStuck());
  setTimeout(check, INTERVAL_MS);
}

// A stack is a nicety: no fault here may end the tests' process.
process.on("uncaughtException", () => process.exit());
setTimeout(sampleOnceStuck, Math.max(stackAt - INTERVAL_MS - Date.now(), 0));
