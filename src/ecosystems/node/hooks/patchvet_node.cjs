// Every Node process of a run starts with this, by NODE_OPTIONS. It hooks whichever test runner
// the process turns out to load, so wrappers and package managers in between do not matter.
"use strict";

const Module = require("node:module");
const { realpathSync } = require("node:fs");
const { dirname } = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

// A runner's module, and the file and function that get its exports and return the ones to use.
const HOOKS = [
  [/\/@jest\/core\/build\/(index|jest)\.js$/, "jest", "hookCore"],
  [/\/(jest-circus\/(build\/)?runner|jest-jasmine2\/build\/index)\.js$/, "jest", "hookFramework"],
  [/\/mocha\/lib\/mocha\.c?js$/, "mocha", "hookMocha"],
  [/\/tape\/lib\/results\.js$/, "tape", "hookResults"],
  [/\/tape\/bin\/import-or-require\.js$/, "tape", "hookLoader"],
];

function hookModules() {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename, ...rest) {
    const loaded = load.call(this, filename, ...rest);
    for (const [pattern, runner, name] of filename.includes("/node_modules/") ? HOOKS : []) {
      if (!pattern.test(filename)) continue;
      this.exports = require(`./patchvet_${runner}.cjs`)[name](this.exports, this);
    }
    return loaded;
  };
}

function realPath(file) {
  try {
    return realpathSync(file);
  } catch {
    return "";
  }
}

// A script that starts this very Node by its path would pass by the `node` of patchvet_node.sh.
function hookChildren() {
  const bin = `${dirname(process.env.PATCHVET_ORDERS)}/node-bin`;
  const through = (file) =>
    file === process.execPath && process.env.PATH?.includes(bin) ? `${bin}/node` : file;
  const children = require("node:child_process");
  const { spawn } = children.ChildProcess.prototype;
  children.ChildProcess.prototype.spawn = function (options) {
    return spawn.call(this, { ...options, file: through(options.file) });
  };
  for (const name of ["spawnSync", "execFileSync"]) {
    const start = children[name];
    children[name] = (file, ...rest) => start(through(file), ...rest);
  }
}

// Vitest is made of ES modules, which cannot be replaced, so it is given a reporter instead.
function addVitestArguments() {
  const overridden = /^--(reporter|bail|coverage|no-coverage|watch|run|update|ui)\b|^-[uw]$/;
  const given = process.argv.splice(2);
  for (let i = 0; i < given.length; i++) {
    if (given[i] === "--reporter" || given[i] === "--bail") i++;
    else if (!overridden.test(given[i]) && given[i] !== "--") process.argv.push(given[i]);
  }
  // Vite refuses to read a file outside the project, but leaves a data URL to Node.
  const file = pathToFileURL(require.resolve("./patchvet_vitest_reporter.mjs"));
  const source = Buffer.from(`export { default } from "${file}";`).toString("base64");
  const reporter = `data:text/javascript;base64,${source}`;
  process.argv.push("--run", "--bail=0", "--no-coverage");
  process.argv.push("--reporter=default", `--reporter=${reporter}`);
}

if (isMainThread && process.env.PATCHVET_ORDERS && !process.versions.bun) {
  const orders = require("./patchvet_orders.cjs");
  const script = realPath(process.argv[1]);
  hookModules();
  if (orders.plant) require("./patchvet_planted.cjs").hookCompilers(Module);
  if (realPath(process.env.PATCHVET_NODE) === process.execPath) hookChildren();
  if (/\/node_modules\/vitest\/(vitest\.mjs|dist\/cli[^/]*\.m?js)$/.test(script)) {
    addVitestArguments();
  } else if (/\/node_modules\/tape\/bin\/tape$/.test(script)) {
    require("./patchvet_tape.cjs").hookProgram(script);
  } else if (!script.includes("/node_modules/")) {
    require("./patchvet_node_test.cjs").watchForTests(script);
  }
}
