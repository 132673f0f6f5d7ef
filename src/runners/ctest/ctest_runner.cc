#include "runners/ctest/ctest_runner.h"

namespace patchvet {

std::string DetectCTest(const RunnerChoice& /*choice*/, Toolchain& /*toolchain*/) { return ""; }
bool RunsCTest(const ShellCommand& /*command*/) { return false; }
absl::StatusOr<std::unique_ptr<TestRunner>> MakeCTestRunner(const RunnerChoice& /*choice*/,
                                                            const ShellCommand& /*command*/,
                                                            Toolchain& /*toolchain*/) {
  return Unavailable("`ctest` is not supported");
}

}  // namespace patchvet
