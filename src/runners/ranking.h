// Which of a mixed repository's ecosystems holds its main suite.
#pragma once

#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

enum class SuiteLanguage { kGo, kRust, kJava, kJavaScript, kPython, kNative };

// All of them, the likeliest first: by the number of test files below `project`, which count for
// more where the ecosystem's manifest is in that very folder.
std::vector<SuiteLanguage> RankSuites(const FileTree& tree, std::string_view project);

}  // namespace patchvet
