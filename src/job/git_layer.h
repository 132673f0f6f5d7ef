#pragma once

#include <string_view>

#include "runners/test_environment.h"

namespace patchvet {

// The real .git is never shown: its tags, reflog and objects could give away a later fix. Where
// `command` or the tests and scripts of the base or of `patch` name git, this gives `environment` a
// repository whose one commit has each run's files, and the tag of the base's version. If that
// cannot be made, runs go without.
absl::Status AddGitIfNeeded(TestEnvironment& environment, std::string_view command,
                            const ChangeSet& patch = {});

}  // namespace patchvet
