// A test command, with the package scripts that it calls written out.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet::node {

// They keep their quotes, so that parts of a script can be left out.
using ShellWords = std::vector<std::string>;

inline constexpr std::string_view kNodeTest = "node:test";

// A script that sets NODE_OPTIONS is made to start its value with this variable's.
inline constexpr std::string_view kPreloadVariable = "PATCHVET_PRELOAD";

struct PlannedStep {
  std::string folder;  // From the tree's root.
  ShellWords variables;
  ShellWords words;
  std::string runner;  // The one with hooks that it starts: a package's name, or kNodeTest.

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
