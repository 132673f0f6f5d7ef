// Follows Vitest's main process, and has its workers use patchvet_vitest_runner.mjs.
import { createRequire } from "node:module";
import path from "node:path";

const require = createRequire(import.meta.url);
const { describe } = require("./patchvet_errors.cjs");
const orders = require("./patchvet_orders.cjs");
const planted = require("./patchvet_planted.cjs");
const { Session } = require("./patchvet_session.cjs");

const runner = require.resolve("./patchvet_vitest_runner.mjs");

function keepSelectedFiles(project) {
  const glob = project.globTestFiles.bind(project);
  const keep = (files) => files.filter((file) => orders.wants(orders.fileId(file)));
  project.globTestFiles = async (...args) => {
    const found = await glob(...args);
    if (Array.isArray(found)) return keep(found);
    return Object.fromEntries(Object.entries(found).map(([kind, files]) => [kind, keep(files)]));
  };
}

// Since Vite 6, each environment has a container of its own.
function plantBeforePlugins(server) {
  for (const { pluginContainer: container } of Object.values(server.environments ?? [server])) {
    const transform = container.transform.bind(container);
    container.transform = (code, id, ...rest) =>
      transform(planted.withAssertions(id, code), id, ...rest);
  }
}

export default class Reporter {
  #session;
  #config;

  onInit(vitest) {
    this.#session = new Session();
    this.#config = vitest.config;
    orders.hideFromChildren();
    orders.limitWorkers();
    if (orders.selects) vitest.config.passWithNoTests = true;
    for (const project of vitest.projects) {
      const { config } = project;
      config.env = { ...config.env, PATCHVET_OWN_RUNNER: config.runner ?? "" };
      Object.assign(config, { runner, bail: 0 });
      const server = project.vite ?? project.server;
      server.config.server.fs.allow.push(path.dirname(runner));
      if (orders.plant) plantBeforePlugins(server);
      keepSelectedFiles(project);
    }
    // Where nothing is found, some versions call no other method.
    process.prependListener("exit", () => this.#started || this.#finish([]));
  }

  #started = false;

  onPathsCollected(paths) {
    this.#started ||= paths.length > 0;
  }

  onTestRunStart(specifications) {
    this.onPathsCollected(specifications);
  }

  onFinished(_files, errors) {
    this.#finish(errors ?? []);
  }

  onTestRunEnd(_modules, errors) {
    this.#finish(errors);
  }

  #finish(errors) {
    // Those that fail nothing have been told by the worker that met them.
    const count = this.#session && !this.#config.dangerouslyIgnoreUnhandledErrors;
    for (const error of count ? errors : []) {
      const description = describe(error);
      // A worker that died has a session of its own to tell of it.
      if (/Worker (exited|forks emitted)|Channel closed/.test(description.message)) continue;
      const file = error.VITEST_TEST_PATH;
      this.#session.problem(file ? orders.fileId(file) : "", description);
    }
    this.#session?.close();
    this.#session = undefined;
  }
}
