// Sees the errors that nothing catches, whatever the runner or the project then makes of them.
"use strict";

const { currentStack, framesOf } = require("./patchvet_errors.cjs");

/** `runningTest` gives an id or "". `tell` gets that, and the error. */
function watchUnhandled(runningTest, tell) {
  // A test that listens for such errors itself expects them.
  const ofTests = new WeakSet();
  process.on("newListener", (_event, listener) => runningTest() && ofTests.add(listener));
  const note = (event, error) => {
    if (!process.listeners(event).some((it) => ofTests.has(it))) tell(runningTest(), error);
  };
  process.on("uncaughtExceptionMonitor", (error, origin) => note(origin, error));

  // Rejections have no monitor, and with a listener Node would take them as handled.
  const { emit } = process;
  process.emit = function (event, ...rest) {
    const byNode = event === "unhandledRejection" && framesOf(currentStack()).length === 0;
    if (byNode) note(event, rest[0]);
    return emit.call(this, event, ...rest);
  };
}

module.exports = { watchUnhandled };
