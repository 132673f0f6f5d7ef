#pragma once

#include <set>
#include <string>

#include "runners/test_environment.h"

namespace patchvet {

// A run's writes to the host's .venv or node_modules are thrown away. For them to last, this puts
// a copy of each of `folders` on `environment` as a layer, which is cached until a file in it
// changes. Returns those that it copied: a folder that is too large or unreadable is left as it is.
absl::StatusOr<std::set<std::string>> AddDependencyCopies(const std::set<std::string>& folders,
                                                          TestEnvironment& environment);

}  // namespace patchvet
