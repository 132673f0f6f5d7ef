// Every Node process of a run starts with this, by NODE_OPTIONS. It hooks whichever test runner
// the process turns out to load, so wrappers and package managers in between do not matter.
"use strict";

const Module = require("node:module");
const { realpathSync } = require("node:fs");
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

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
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
  process.argv.push("--run", "--bail=0", "--coverage.enabled=false");
  process.argv.push("--reporter=default", `--reporter=${reporter}`);
}

if (isMainThread && process.env.PATCHVET_ORDERS) {
  const script = mainScript();
  hookModules();
  if (require("./patchvet_orders.cjs").plant) require("./patchvet_planted.cjs").hookCompilers(Module);
  if (/\/node_modules\/vitest\/(vitest\.mjs|dist\/cli[^/]*\.m?js)$/.test(script)) {
    addVitestArguments();
  } else if (/\/node_modules\/tape\/bin\/tape$/.test(script)) {
    require("./patchvet_tape.cjs").hookProgram(script);
  } else if (!script.includes("/node_modules/")) {
    require("./patchvet_node_test.cjs").watchForTests(script);
  }
}
