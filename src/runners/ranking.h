// Which of a mixed repository's ecosystems holds its main suite.
#pragma once

#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "project/ecosystem.h"

namespace patchvet {

// All that have runners, the likeliest first: by the number of test files below `project`, which
// count for more where the ecosystem's manifest is in that very folder.
std::vector<const Ecosystem*> RankSuites(const FileTree& tree, std::string_view project);

}  // namespace patchvet
