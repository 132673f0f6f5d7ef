// Runs within `bun test`: says which file is under way, empties those that are not selected, and
// runs the canary test once all the project's code has loaded.
"use strict";

/* global Bun */
const { afterAll, expect } = require("bun:test");
const { readFileSync } = require("node:fs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { send } = require("./patchvet_session.cjs");

const worker = process.env.PATCHVET_BUN_WORKER;

function load({ path: file }) {
  const id = orders.fileId(file);
  // One file of tests may import another.
  const isEntry = file === Bun.main;
  if (isEntry && !orders.wants(id)) return { contents: "", loader: "js" };
  if (isEntry) send(worker, { event: "enter", id });
  const loader = /tsx$/.test(file) ? "tsx" : /ts$/.test(file) ? "ts" : "jsx";
  return { contents: readFileSync(file, "utf8"), loader };
}

Bun.plugin({
  name: "patchvet",
  setup: (build) => build.onLoad({ filter: /[._](test|spec)\.[cm]?[jt]sx?$/ }, load),
});

if (orders.plant) {
  afterAll(() => {
    let status = "passed";
    try {
      planted.body({ expect });
    } catch {
      status = "failed";
    }
    send(worker, { event: "canary", status });
  });
}
