// Loads libpatchvet and declares its functions.
//
// Jobs are not among them. Through koffi, each would hold one of libuv's four threads, on a stack of
// 128 KiB. They go through the library's tasks instead, which have threads of their own.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { PatchvetError, libraryError } = require("./errors");

const NAME = "libpatchvet.so.1";
const PROTOTYPES = {
  version: "const char* ()",
  engine_new: "void* (const char*, _Out_ void**)",
  engine_free: "void (void*)",
  workspace_branch: "void* (void*, _Out_ void**)",
  workspace_free: "void (void*)",
  task_new: "void* (const char*)",
  task_add_engine: "void (void*, void*)",
  task_add_workspace: "void (void*, void*)",
  task_add_bytes: "void (void*, const void*, size_t)",
  task_add_int: "void (void*, int)",
  task_add_gate: "void (void*, const char*)",
  task_start: "void* (void*, int, _Out_ int*)",
  task_cancel: "void (void*)",
  task_reply: "void (void*, uint32_t, const char*)",
  task_refuse: "void (void*, uint32_t, const char*, int)",
  task_take_workspace: "void* (void*)",
  task_free: "void (void*)",
  error_code: "int (void*)",
  error_message: "const char* (void*)",
  error_free: "void (void*)",
};

/** @typedef {Record<keyof PROTOTYPES, (...given: any[]) => any>} Library */

/** @type {Library | undefined} */
let loaded;

/** PATCHVET_LIBRARY; else in the package, in its source tree's build, or installed. */
function locate() {
  const folder = path.dirname(__dirname);
  const places = [path.join(folder, "native", "lib", NAME)];
  // In a checkout, `native` is only what the last `npm pack` left.
  if (folder.endsWith("/bindings/node")) places.unshift(path.join(folder, "../../build/lib", NAME));
  return process.env.PATCHVET_LIBRARY || (places.find((place) => fs.existsSync(place)) ?? NAME);
}

/** @returns {Library} */
function library() {
  if (loaded) return loaded;
  const koffi = require("koffi");
  try {
    const handle = koffi.load(locate());
    const functions = Object.entries(PROTOTYPES).map(([name, prototype]) => [
      name,
      handle.func(prototype.replace("(", `patchvet_${name}(`)),
    ]);
    return (loaded = /** @type {Library} */ (Object.fromEntries(functions)));
  } catch (cause) {
    const advice = "build it with scripts/build, or set PATCHVET_LIBRARY to its path";
    throw new PatchvetError("UNAVAILABLE", `cannot load libpatchvet (${cause}); ${advice}`, { cause });
  }
}

/**
 * Calls a function that returns an error and gives its result last, and returns that result.
 * @param {keyof Library} name
 * @param {unknown[]} given
 * @returns {any}
 */
function obtain(name, ...given) {
  const out = [name === "task_start" ? -1 : null];
  const error = library()[name](...given, out);
  if (!error) return out[0];
  const thrown = libraryError(library().error_code(error), library().error_message(error));
  library().error_free(error);
  throw thrown;
}

module.exports = { library, obtain };
