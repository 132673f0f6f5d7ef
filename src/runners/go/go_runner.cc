#include "runners/go/go_runner.h"

namespace patchvet {

std::string DetectGoTest(const RunnerChoice& /*choice*/, Toolchain& /*toolchain*/) { return ""; }
bool RunsGoTest(const ShellCommand& /*command*/) { return false; }
absl::StatusOr<std::unique_ptr<TestRunner>> MakeGoTestRunner(const RunnerChoice& /*choice*/,
                                                             const ShellCommand& /*command*/,
                                                             Toolchain& /*toolchain*/) {
  return Unavailable("`go test` is not supported");
}

}  // namespace patchvet
