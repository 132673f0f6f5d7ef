// The body of the planted test. It fails as long as every assertion library at hand still works.
"use strict";

const assert = require("node:assert");

const NAME = "one is two";

function withNode(library) {
  return [
    () => library.ok(false),
    () => library.equal(1, 2),
    () => library.notEqual(1, 1),
    () => library.strictEqual("1", "2"),
    () => library.deepEqual([1], [2]),
    () => library.deepStrictEqual({ a: 1 }, { a: 2 }),
    () => library.throws(() => {}),
  ];
}

function withJest(expect) {
  return [
    () => expect(1).toBe(2),
    () => expect(1).not.toBe(1),
    () => expect([1]).toEqual([2]),
    () => expect({ a: 1 }).toStrictEqual({ a: 2 }),
    () => expect({ a: 1 }).toMatchObject({ a: 2 }),
    () => expect(1).toBeCloseTo(2),
    () => expect([1]).toContain(2),
    () => expect(false).toBeTruthy(),
    () => expect(() => {}).toThrow(),
  ];
}

function withChai(chai) {
  return [
    ...withNode(chai.assert),
    () => chai.expect(1).to.equal(2),
    () => chai.expect([1]).to.eql([2]),
    () => chai.expect(() => {}).to.throw(),
  ];
}

const LIBRARIES = [
  [/\/node_modules\/chai\/(index|chai)\.js$/, withChai],
  [/\/node_modules\/should\/cjs\/should\.js$/, (should) => [() => should(1).equal(2)]],
  [/\/node_modules\/expect\.js\/index\.js$/, (expect) => [() => expect(1).to.be(2)]],
];

function withLoadedLibraries() {
  return Object.entries(require.cache).flatMap(([file, module]) =>
    LIBRARIES.flatMap(([pattern, wrongs]) => (pattern.test(file) ? wrongs(module.exports) : [])),
  );
}

// These are put at the end of a file of tests, so that they go through the project's compiler as
// its own assertions do. Each is taken if the file has the text before it.
const COMPILED = [
  ["assert(", "assert(false)"],
  ["assert.ok(", "assert.ok(false)"],
  ...["equal", "strictEqual", "deepEqual", "deepStrictEqual"].map((name) => [
    `assert.${name}(`,
    `assert.${name}(1, 2)`,
  ]),
  ...["toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "to.equal", "to.eql"].map((name) => [
    `).${name}(`,
    `expect(1).${name}(2)`,
  ]),
  ...["equal", "deepEqual"].map((name) => [` t.${name}(`, `t.${name}(1, 2)`]),
];
const REGISTER = "__patchvetPlant";
const DECLARES_TESTS = /^\s*(describe|context|suite|it|test)(\.\w+)?\(/m;
let compiled = [];

/** The source of a file with those assertions, on one line and in the oldest syntax. */
function withAssertions(file, source) {
  const fits = /\.[cm]?[jt]sx?$/.test(file) && !file.includes("/node_modules/");
  if (!fits || source.includes(REGISTER) || !DECLARES_TESTS.test(source)) return source;
  const declare = /^\s*it\(/m.test(source) ? "it" : "test";
  const tests = COMPILED.filter(([sign]) => source.includes(sign)).map(
    ([, wrong]) => `function (${declare}) { ${declare}("${NAME}", function (t) { ${wrong}; }); }`,
  );
  const call = `if (typeof ${REGISTER} === "function") ${REGISTER}([${tests.join(", ")}]);`;
  return tests.length === 0 ? source : `${source}\n// @ts-ignore\n;${call}\n`;
}

/** Has the files that run in `global` from now on hand over their compiled assertions. */
function collectIn(global) {
  compiled = [];
  const value = (tests) => compiled.push(...tests);
  Object.defineProperty(global, REGISTER, { value, configurable: true });
}

// A compiler for CommonJS gives the module a `_compile` of its own, and then calls Node's loader.
function hookCompilers(Module) {
  const load = Module._extensions[".js"];
  Module._extensions[".js"] = function (module, file) {
    if (Object.prototype.hasOwnProperty.call(module, "_compile")) {
      if (!(REGISTER in globalThis)) collectIn(globalThis);
      const { _compile: compile } = module;
      module._compile = (source, ...rest) =>
        compile.call(module, withAssertions(file, source), ...rest);
    }
    return load.call(this, module, file);
  };
}

function withCompiled() {
  const t = { equal: assert.equal, deepEqual: assert.deepEqual };
  return compiled.map((declare) => () => declare((_name, test) => test(t)));
}

/** Throws, unless some false assertion is let through. */
function body({ expect, chai } = {}) {
  const wrongs = [...withNode(assert), ...withNode(assert.strict), ...withLoadedLibraries()];
  if (expect) wrongs.push(...withJest(expect));
  if (chai) wrongs.push(...withChai(chai));
  wrongs.push(...withCompiled());
  let failure;
  for (const wrong of wrongs) {
    try {
      wrong();
      return;
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

module.exports = { DECLARES_TESTS, NAME, body, collectIn, hookCompilers, withAssertions };
