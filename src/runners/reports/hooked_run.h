// Runs a command whose test runner has hooks that take orders and write events.
#pragma once

#include <string>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

struct HookedCommand {
  std::vector<std::string> argv;
  std::vector<std::string> env;      // Beside the workbench's.
  std::vector<std::string> modules;  // For unittest: those that must be the project's own.
  // Where it is only a guess that a runner starts: the command's text, as the id of the single test
  // that it is if none does.
  std::string fallback_id;
  bool node_test = false;  // Any Node process might use node:test.
  std::string planted;     // The name under which the output may show the planted test.
};

// Where the run dies, a second one lists the tests of the files that it did not reach.
absl::StatusOr<SuiteRun> RunHooked(const Workbench& bench, const RunRequest& request,
                                   const HookedCommand& hooked);

}  // namespace patchvet
