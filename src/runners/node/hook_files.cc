#include "embedded/HookErrors.h"
#include "embedded/HookJest.h"
#include "embedded/HookMocha.h"
#include "embedded/HookNode.h"
#include "embedded/HookNodeTest.h"
#include "embedded/HookOrders.h"
#include "embedded/HookPlanted.h"
#include "embedded/HookSession.h"
#include "embedded/HookStack.h"
#include "embedded/HookTape.h"
#include "embedded/HookUnhandled.h"
#include "embedded/HookVitestReporter.h"
#include "embedded/HookVitestRunner.h"
#include "embedded/NodeScript.h"
#include "runners/node/node_runner.h"

namespace patchvet {

std::map<std::string, std::string> NodeHookFiles() {
  return {
      {"patchvet_errors.cjs", std::string(embedded::HookErrors())},
      {"patchvet_jest.cjs", std::string(embedded::HookJest())},
      {"patchvet_mocha.cjs", std::string(embedded::HookMocha())},
      {"patchvet_node.cjs", std::string(embedded::HookNode())},
      {"patchvet_node.sh", std::string(embedded::NodeScript())},
      {"patchvet_node_test.cjs", std::string(embedded::HookNodeTest())},
      {"patchvet_orders.cjs", std::string(embedded::HookOrders())},
      {"patchvet_planted.cjs", std::string(embedded::HookPlanted())},
      {"patchvet_session.cjs", std::string(embedded::HookSession())},
      {"patchvet_stack.cjs", std::string(embedded::HookStack())},
      {"patchvet_tape.cjs", std::string(embedded::HookTape())},
      {"patchvet_unhandled.cjs", std::string(embedded::HookUnhandled())},
      {"patchvet_vitest_reporter.mjs", std::string(embedded::HookVitestReporter())},
      {"patchvet_vitest_runner.mjs", std::string(embedded::HookVitestRunner())},
  };
}

}  // namespace patchvet
