#pragma once

#include <string_view>

#include "runners/test_environment.h"

namespace patchvet {

// The real .git is never shown: its tags, reflog and objects could give away a later fix. Where
// `command` or the project's tests and scripts name git, this gives `environment` a repository
// whose one commit is the base. If that cannot be made, runs go without.
absl::Status AddGitIfNeeded(TestEnvironment& environment, std::string_view command);

}  // namespace patchvet
