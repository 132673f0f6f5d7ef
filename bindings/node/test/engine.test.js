"use strict";

const assert = require("node:assert/strict");
const { execFile } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { after, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { promisify } = require("node:util");
const { Worker } = require("node:worker_threads");

const { Engine, PatchvetError, PromptTooLongError, toDiagnostic, toDiagnostics, version } = require("..");
const { readEvents } = require("../src/events");
const { RIGHT, WRONG, endless, eventually, makeProject, scratch } = require("./support");

const PACKAGE = path.dirname(__dirname);
const engine = new Engine();
const repo = makeProject();
const failing = ["tests/test_search.py"];
after(() => engine.close());

test("the package has the library's version, and named exports for `import`", async () => {
  assert.equal(version(), require("../package.json").version);
  const declared = fs.readFileSync(path.join(PACKAGE, "src/index.d.ts"), "utf8");
  const names = [...declared.matchAll(/^export (?:class|function) (\w+)/gm)].map((found) => found[1]);
  const imported = await import(pathToFileURL(path.join(PACKAGE, "src/index.js")));
  assert.deepEqual(names.filter((name) => imported[name]).sort(), Object.keys(require("..")).sort());
});

test("verdicts come in order, with progress from several threads", async () => {
  const events = [];
  const patches = [RIGHT, Buffer.from(WRONG), ""];
  const verdicts = await engine.verifyMany({ repo, patches, require: failing, onProgress: (event) => events.push(event) });
  assert.deepEqual(
    verdicts.map(({ outcome, failure }) => [outcome, failure === "EDIT"]),
    [["ACCEPTED", false], ["REJECTED", false], ["REJECTED", true]],
  );
  assert.deepEqual(new Set(events.map((event) => event.patch)), new Set([0, 1, 2]));
  assert.ok(events.some((event) => event.test.startsWith("tests/test_search.py::")));
});

test("a gate may be async, and a broken one lets nothing pass", async () => {
  const frozen = async ({ files }) => files.map(({ path, added_lines }) => ({ path, line: added_lines[0].number }));
  const verdict = await engine.check({ repo, patch: RIGHT, gates: { silent: () => [], frozen } });
  assert.equal(verdict.failure, "POLICY");
  assert.deepEqual(verdict.findings.map(({ rule, path }) => [rule, path]), [["frozen", "search.py"]]);
  await assert.rejects(engine.check({ repo, patch: RIGHT, gates: { broken() {} } }), /an array of findings/);
});

test("a gate hears that its call was cancelled", async () => {
  const controller = new AbortController();
  let withdrawn;
  const slow = ({ signal }) => {
    withdrawn = signal;
    controller.abort();
    return new Promise(() => {});
  };
  const { signal } = controller;
  await assert.rejects(engine.verify({ repo, patch: RIGHT, gates: { slow }, signal }), { name: "AbortError" });
  assert.ok(withdrawn.aborted);
});

test("a bad request is a rejected promise that names its cause", async () => {
  const invalid = (message) => ({ constructor: PatchvetError, code: "INVALID_ARGUMENT", message });
  await assert.rejects(engine.verify({ repo, patch: RIGHT, requier: [] }), invalid(/requier/));
  await assert.rejects(engine.verify({ repo: "/no/such", patch: RIGHT }), invalid(/\/no\/such/));
  await assert.rejects(engine.check({ repo, buffers: [{ uri: "untitled:1", text: "" }] }), invalid(/no buffer/));
  await assert.rejects(engine.verify({ repo, patch: null }), TypeError);
  await assert.rejects(engine.verify({ repo, on_progress() {} }), /on_progress/);
  await assert.rejects(engine.run("ls", { repo }), TypeError);
  assert.throws(() => new Engine({ cache_size: "much" }), invalid(/much/));
});

test("bytes pass through a command unchanged", async () => {
  const stdin = Buffer.alloc(3 << 20, Buffer.from([0, 255, 10, 13, 200]));
  const chunks = [];
  const onOutput = (stream, bytes) => stream === "stdout" && chunks.push(bytes);
  const options = { repo: pathToFileURL(repo), stdin, onOutput, timeout: 60, env: { A: "é" } };
  const result = await engine.run(["sh", "-c", "cat; echo $A >&2"], options);
  assert.equal(result.stderr, "é\n");
  assert.ok(Buffer.concat(chunks).equals(stdin));
});

test("long calls leave the loop and libuv's threads free, and one signal stops them all", async () => {
  const { command, count } = endless();
  const stop = new AbortController();
  let started = 0;
  // More than libuv has threads, than koffi has slots, and than are let in at once.
  const calls = Array.from({ length: 300 }, () =>
    engine.run(command, { repo, signal: stop.signal, onOutput: () => ++started }).catch((error) => error),
  );
  await eventually(() => started >= 16);
  assert.match(await fs.promises.readFile(path.join(repo, "search.py"), "utf8"), /def search/);
  stop.abort("enough");
  for (const error of await Promise.all(calls)) assert.deepEqual([error.name, error.cause], ["AbortError", "enough"]);
  assert.equal(count(), 0);
  await assert.rejects(engine.check({ repo, patch: RIGHT, signal: stop.signal }), { name: "AbortError" });
});

test("calls past the limit wait their turn", async () => {
  const runs = Array.from({ length: 40 }, (_, index) => engine.run(["echo", `${index}`], { repo }));
  (await Promise.all(runs)).forEach((result, index) => assert.equal(result.stdout, `${index}\n`));
});

test("what a callback throws ends the call", async () => {
  const { command, count } = endless();
  const thrown = new RangeError("mine");
  const fail = () => {
    throw thrown;
  };
  for (const onOutput of [fail, async () => fail()]) {
    await assert.rejects(engine.run(command, { repo, onOutput }), (error) => error === thrown);
  }
  assert.equal(count(), 0);
});

test("closing stops calls and workspaces, and refuses new ones", async () => {
  const { command, count } = endless();
  const own = new Engine();
  const workspace = await own.workspace({ repo });
  await assert.rejects(workspace.run(command, { onOutput: () => own.close() }), { code: "CANCELLED" });
  await own.close();
  assert.equal(count(), 0);
  await assert.rejects(workspace.diff(), /closed/);
  await assert.rejects(own.cache(), /closed/);
});

test("generators are awaited side by side, and may call the engine", async () => {
  const waiting = [];
  let refusals = 0;
  const generator = async ({ candidate, attempt, messages }) => {
    if (candidate === 1 && refusals++ === 0) throw new PromptTooLongError("too long");
    if (attempt === 1) waiting.push(candidate);
    await eventually(() => waiting.length === 2);
    assert.equal((await engine.check({ repo, patch: RIGHT })).outcome, "ACCEPTED");
    return messages.at(-2).role === "assistant" ? { text: RIGHT, output_tokens: 7 } : WRONG;
  };
  const solution = await engine.solve({ repo, task: "Fix the search", require: failing, candidates: 2, generator });
  assert.equal(solution.outcome, "ACCEPTED");
  assert.equal(solution.attempts.at(-1).reply.output_tokens, 7);
});

test("a generator that is not wanted any more is told so", async () => {
  const stop = new AbortController();
  const task = { repo, task: "Fix the search", require: failing };
  let told;
  const generator = ({ signal }) => {
    told = signal;
    stop.abort();
    return new Promise(() => {});
  };
  await assert.rejects(engine.solve({ ...task, generator, signal: stop.signal }), { name: "AbortError" });
  assert.ok(told.aborted);
  await assert.rejects(engine.solve({ ...task, generator: () => 42 }), TypeError);
});

test("a workspace keeps files, branches and goes back", async () => {
  const workspace = await engine.workspace({ repo, require: failing });
  const start = await workspace.snapshot();
  await workspace.write("bin/tool", Buffer.from("#!/bin/sh\nprintf '\\377' > made"), { executable: true });
  await workspace.write("empty", "");
  await workspace.run(["bin/tool"]);
  assert.deepEqual([...(await workspace.readBytes("made"))], [255]);
  assert.equal(await workspace.read("empty"), "");
  assert.deepEqual((await workspace.list("bin")).map((entry) => [entry.path, entry.executable]), [["bin/tool", true]]);
  await workspace.remove("made");
  await assert.rejects(workspace.read("made"), { code: "NOT_FOUND" });
  await assert.rejects(workspace.read("empty\0more"), /NUL/);

  const branch = await start.branch();
  await branch.apply({ patch: RIGHT });
  await workspace.restore(branch);
  await branch.close();
  assert.doesNotMatch(await workspace.diff(), /bin\/tool/);
  assert.equal((await workspace.check()).scope, "STATIC");
  assert.equal((await workspace.verify()).evidence, "PROVEN");
  await workspace.close();
});

test("unsaved buffers are the patch, and their findings point at UTF-16 columns", async () => {
  const uri = pathToFileURL(path.join(repo, "search.py")).href;
  const saved = fs.readFileSync(path.join(repo, "search.py"), "utf8");
  const line = 'words = ["😀😀é", $]';
  const text = `${saved}${line}\n`.replaceAll("\n", "\r\n");
  const others = [{ uri: "untitled:1", text: "(" }, { path: "../outside.py", text: "(" }, { path: "new.py", text: "a = '\ud800'\n" }];
  const buffers = [{ uri, getText: () => text }, ...others];
  const [broken, clean, ...rest] = toDiagnostics(await engine.check({ repo, buffers }), { repo, buffers });
  assert.equal(broken.uri, uri);
  assert.deepEqual(broken.diagnostics[0].range.start, { line: saved.split("\n").length - 1, character: line.indexOf("$") });
  assert.equal(broken.diagnostics[0].severity, 1);
  assert.deepEqual([clean.diagnostics, rest], [[], []]);
  assert.equal(fs.readFileSync(path.join(repo, "search.py"), "utf8"), saved);

  const same = { repo, buffers: [{ uri, text: saved }] };
  assert.deepEqual(toDiagnostics(await engine.check(same), same), [{ uri, diagnostics: [] }]);
});

test("a test that an unsaved buffer breaks is a diagnostic where it failed", async () => {
  const saved = fs.readFileSync(path.join(repo, "search.py"), "utf8");
  const open = { repo, buffers: [{ path: "search.py", text: saved.replace("words[0]", "words[1]") }] };
  const [{ diagnostics }] = toDiagnostics(await engine.verify(open), open);
  assert.deepEqual(diagnostics[0].range, { start: { line: 6, character: 4 }, end: { line: 6, character: 20 } });
  assert.match(diagnostics[0].message, /^tests\/test_search.py::test_\w+: IndexError/);
});

test("recorded runs are reviewed, rendered, replayed, dispatched and promoted", async (context) => {
  const own = new Engine({ store: path.join(scratch, "runs.db") });
  context.after(() => own.close());
  assert.equal((await own.report()).overall.costs.cost_per_accepted.count, 0);
  const { run_id: run } = await own.verify({ repo, patch: RIGHT, require: failing });
  await own.linkPullRequest(run, "https://example.com/pull/1");
  assert.equal((await own.recordReview("https://example.com/pull/1", { decision: "MERGED" })).id, run);
  const replay = await own.replay({ run });
  const results = [await own.report(), replay, await own.getRun(), await own.listRuns()];
  for (const result of results) assert.deepEqual(Object.keys(JSON.parse(await own.render(result, "json"))), Object.keys(Array.isArray(result) ? { runs: 0 } : result));
  assert.ok(replay.same && (await own.dashboard()).includes(run));
  assert.match((await own.dispatch({ run, dry_run: true, title: "Ignore case" })).message, /^Ignore case/);
  assert.equal((await own.promote({ run, task: "Ignore case" })).task.source_run, run);
  assert.equal((await own.pruneRuns({ all: true })).removed_runs, 1);
  await assert.rejects(own.getRun(run), { code: "NOT_FOUND" });
  await assert.rejects(own.linkPullRequest(run, "https://a\0b"), /NUL/);

  await own.addRuns([{ id: "elsewhere", verdict: { outcome: "REJECTED" } }]);
  assert.deepEqual((await own.getRun("elsewhere")).verdict.tests.broken, []);
  await assert.rejects(own.backtest({ repo, base: "absent" }), /no revision/);
  assert.deepEqual([(await own.trust({ repo })).asks, (await own.doctor({ repo })).probes.length > 0], [[], true]);
});

test("data sets are split, graded and compared", async () => {
  const [dataset, a, b] = ["tasks.jsonl", "a", "b"].map((name) => path.join(scratch, name));
  const task = { task_id: "T/0", prompt: 'def one():\n    "One."\n', entry_point: "one", test: "def check(f):\n    assert f() == 1\n" };
  fs.writeFileSync(dataset, JSON.stringify({ ...task, set: "held-out" }));
  assert.deepEqual((await engine.splitDataset({ dataset })).held_out, ["T/0"]);
  for (const [passed, out] of [a, b].entries()) {
    const generator = () => "```python\ndef one():\n    return " + passed + "\n```\n";
    assert.equal((await engine.evaluate({ dataset, out, generator, request: { attempts: 1 } })).passed, passed);
  }
  assert.deepEqual((await engine.compare({ a, b })).held_out.won, ["T/0"]);
  const samples = [0, 1].map((value) => ({ text: `    return ${value}\n` }));
  const { rewards } = await engine.rewards({ tasks: [JSON.stringify(task)], samples });
  assert.deepEqual(rewards.map((reward) => reward.value), [0, 1]);
});

test("any span of code points becomes the same span of UTF-16", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 500; ++round) {
    const points = Array.from({ length: 1 + below(12) }, () => ["a", "é", "😀", "\t", "中", "\u0301"][below(6)]);
    const from = below(points.length);
    const to = from + below(points.length - from + 1);
    const line = ["", "\uFEFF"][below(2)] + points.join("");
    const finding = { line: 1, end_line: 1, column: from + 1, end_column: to + 1, source_line: line };
    const { start, end } = toDiagnostic(finding, below(2) ? `${line}\r\n` : undefined).range;
    assert.equal(line.slice(start.character, end.character), points.slice(from, to).join(""));
  }
  const whole = toDiagnostic({ line: 2, end_line: 2, column: 0, end_column: 0 }, "a\n  b😀\n").range;
  assert.deepEqual(whole, { start: { line: 1, character: 2 }, end: { line: 1, character: 5 } });
});

test("events are read whole, however the socket cuts them", async () => {
  const texts = ["", "one", "", "x".repeat(40), ""];
  const head = (text, number) => Buffer.from(new Uint32Array([4, number, text.length]).buffer);
  const stream = Buffer.concat(texts.flatMap((text, number) => [head(text, number), Buffer.from(text)]));
  for (let size = 1; size <= stream.length; ++size) {
    const chunks = Array.from({ length: Math.ceil(stream.length / size) }, (_, at) => stream.subarray(at * size, (at + 1) * size));
    const read = [];
    for await (const { number, bytes } of readEvents(chunks)) read[number] = bytes.toString();
    assert.deepEqual(read, texts);
  }
});

test("a process ends cleanly with its engine open, or in the middle of a call", async () => {
  const { command, count } = endless();
  const start = `const engine = new (require(${JSON.stringify(PACKAGE)}).Engine)(), repo = ${JSON.stringify(repo)};`;
  const node = (code) => promisify(execFile)(process.execPath, ["-e", start + code]);
  assert.equal((await node(`engine.workspace({ repo }).then(() => console.log("open"))`)).stdout, "open\n");
  const exit = `engine.run(${JSON.stringify(command)}, { repo, onOutput: () => process.exit(7) })`;
  await assert.rejects(node(exit), { code: 7, stderr: "" });
  assert.equal(count(), 0);

  const report = `engine.run(["echo", "hi"], { repo }).then((result) => require("worker_threads").parentPort.postMessage(result.stdout))`;
  const worker = new Worker(start + report, { eval: true });
  const [said, ended] = ["message", "exit"].map((name) => require("node:events").once(worker, name));
  assert.deepEqual([await said, await ended], [["hi\n"], [0]]);
});
