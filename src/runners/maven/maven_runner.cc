#include "runners/maven/maven_runner.h"

namespace patchvet {

std::string DetectMaven(const RunnerChoice& /*choice*/, Toolchain& /*toolchain*/) { return ""; }
bool RunsMaven(const ShellCommand& /*command*/) { return false; }
absl::StatusOr<std::unique_ptr<TestRunner>> MakeMavenRunner(const RunnerChoice& /*choice*/,
                                                            const ShellCommand& /*command*/,
                                                            Toolchain& /*toolchain*/) {
  return Unavailable("`mvn test` is not supported");
}

}  // namespace patchvet
