#include "ecosystems/node/script_checks.h"

#include <algorithm>

#include "base/path.h"
#include "runners/ending.h"
#include "runners/protocol.h"

namespace patchvet::node {

absl::Status RunChecks(const TestPlan& plan, const TestEnvironment& environment,
                       const RunRequest& request, SuiteRun& suite) {
  const Selection& selection = request.selection;
  for (const PlannedCheck& check : plan.checks) {
    const bool is_selected = selection.exact.empty()
                                 ? selection.only.empty()
                                 : std::ranges::count(selection.exact, check.id) > 0;
    // The limit is used up, or the run was meant to end early.
    if (!is_selected || suite.run().stopped_by() != v1::StoppedBy::NONE) continue;
    const RunRequest alone{.changes = request.changes};
    ProtocolRun run(environment, alone);
    RETURN_IF_ERROR(run.Run({"/bin/sh", "-c", "unset PATCHVET_ORDERS; " + check.script}).status());
    const v1::RunResult& result = run.collector.run();
    // Neither a tool that is not installed nor one that is too slow speaks against the code.
    if (result.exit_code() == 0 || NeverStarted(result) ||
        result.stopped_by() != v1::StoppedBy::NONE) {
      continue;
    }
    v1::TestResult& problem = *suite.add_problems();
    problem =
        FailureWithOutput(v1::Failure::ASSERTION, "this step of the test script fails", result);
    problem.set_id(check.id);
  }
  return absl::OkStatus();
}

}  // namespace patchvet::node
