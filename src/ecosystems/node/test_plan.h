// A test command, with the package scripts that it calls written out.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/node/shell_words.h"
#include "patchvet/files.h"

namespace patchvet::node {

// A script that sets NODE_OPTIONS is made to start its value with this variable's.
inline constexpr std::string_view kPreloadVariable = "PATCHVET_PRELOAD";

struct PlannedStep {
  std::string folder;  // From the tree's root.
  ShellWords variables;
  ShellWords words;
  std::string runner;  // As RunnerOf gives it.

  bool operator==(const PlannedStep&) const = default;
};

struct TestPlan {
  std::string script;  // For /bin/sh, in the project's folder. Empty if nothing is left to run.
  std::vector<PlannedStep> steps;
  std::set<std::string> packages;  // The folders whose scripts it holds.

  bool Uses(std::string_view runner) const;
  bool HasRunner() const;
};

// Linters and audits in the scripts are left out. One runner's failure does not stop the next.
TestPlan PlanTests(std::string_view command, const FileTree& tree, const std::string& project);

}  // namespace patchvet::node
