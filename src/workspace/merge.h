#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "patchvet/sandbox.h"

namespace patchvet::scratch {

// Fills the empty folder `target` with one layer that does what the first `depth` of `folders` do.
// Files are linked, not copied.
absl::Status MergeLayers(const std::vector<std::string>& folders, size_t depth,
                         const std::string& target, Sandbox::User owner);

}  // namespace patchvet::scratch
