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

/** Throws, unless some false assertion is let through. */
function body({ expect, chai } = {}) {
  const wrongs = [...withNode(assert), ...withNode(assert.strict), ...withLoadedLibraries()];
  if (expect) wrongs.push(...withJest(expect));
  if (chai) wrongs.push(...withChai(chai));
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

module.exports = { NAME, body };
