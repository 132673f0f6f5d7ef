// The events on a task's socket, as patchvet.h describes them.
"use strict";

const Kind = { RESULT: 1, ERROR: 2, PROGRESS: 4, OUTPUT: 8, QUESTION: 16, WITHDRAWN: 32, GATE: 64 };
const HEAD_SIZE = 12;

/**
 * @param {AsyncIterable<Buffer>} stream
 * @returns {AsyncGenerator<{kind: number, number: number, bytes: Buffer}>}
 */
async function* readEvents(stream) {
  const head = new Uint32Array(HEAD_SIZE / 4);
  /** @type {Buffer} */
  let part = Buffer.from(head.buffer);
  let filled = 0;
  let inHead = true;
  for await (let chunk of stream) {
    for (;;) {
      const copied = chunk.copy(part, filled);
      chunk = chunk.subarray(copied);
      filled += copied;
      if (filled < part.length) break;
      if (!inHead) yield { kind: head[0], number: head[1], bytes: part };
      part = inHead ? Buffer.allocUnsafeSlow(head[2]) : Buffer.from(head.buffer);
      inHead = !inHead;
      filled = 0;
    }
  }
}

module.exports = { Kind, readEvents };
