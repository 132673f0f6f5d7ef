// Which of a mixed repository's ecosystems holds its main suite.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "runners/test_runner.h"

namespace patchvet {

// All that have runners, the likeliest first: by the number of test files below `project`, which
// count for more where the ecosystem's manifest is in that very folder.
std::vector<const Ecosystem*> RankSuites(const FileTree& tree, std::string_view project);

// Whether a folder's name says that its tests are not the project's.
bool IsForeignFolder(std::string_view name);

struct DetectedCommand {
  std::string command;  // Empty if there is none.
  const RunnerKind* kind = nullptr;
};

// The default command of the choice's ecosystem, or else of the likeliest that has one.
DetectedCommand DetectCommand(const RunnerChoice& choice, Toolchain& toolchain);

}  // namespace patchvet
