#pragma once

#include <string_view>

#include "runners/workbench.h"

namespace patchvet {

// The real .git is never shown: its tags, reflog and objects could give away a later fix. Where
// `command` or the project's tests and scripts name git, this gives `bench` a repository whose one
// commit is the base. If that cannot be made, runs go without.
absl::Status AddGitIfNeeded(Workbench& bench, std::string_view command);

}  // namespace patchvet
