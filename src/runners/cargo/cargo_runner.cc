#include "runners/cargo/cargo_runner.h"

namespace patchvet {

std::string DetectCargoTest(const RunnerChoice& /*choice*/, Toolchain& /*toolchain*/) { return ""; }
bool RunsCargoTest(const ShellCommand& /*command*/) { return false; }
absl::StatusOr<std::unique_ptr<TestRunner>> MakeCargoTestRunner(const RunnerChoice& /*choice*/,
                                                                const ShellCommand& /*command*/,
                                                                Toolchain& /*toolchain*/) {
  return Unavailable("`cargo test` is not supported");
}

}  // namespace patchvet
