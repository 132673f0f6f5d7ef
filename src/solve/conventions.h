// What a project expects of new code, read from its manifests and from the code near a task.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "solve/ranking.h"

namespace patchvet::solve {

struct Conventions {
  std::vector<std::string> rules;  // The language and its version, errors, documentation, types.
  std::vector<std::string> test_rules;  // The kinds of test that the project has tools for.
  std::string test_place;               // Completes "write the tests in ...".
  std::string instructions;             // Each AGENTS.md that bears on the files.
};

Conventions ReadConventions(const FileTree& tree, std::string_view project,
                            const std::vector<RankedFile>& files, std::string_view task);

}  // namespace patchvet::solve
