// From a job's settings and a toolchain to a sandbox, its layers and its policy.
#pragma once

#include <string>
#include <vector>

#include "job/job.h"

namespace patchvet {

enum class EnvironmentUse { kTests, kTools, kSetup, kRebuild };

struct EnvironmentOptions {
  EnvironmentUse use;
  const Snapshot* tree;  // Null for an empty workspace.
  const Toolchain& toolchain;
  std::vector<std::string> defaults;  // Variables that the user's own replace.
  std::vector<std::string> more_env;
};

absl::StatusOr<TestEnvironment> MakeEnvironment(const Job& job, const EnvironmentOptions& order);

}  // namespace patchvet
