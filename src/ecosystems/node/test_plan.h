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
inline constexpr std::string_view kBunTest = "bun:test";

// A script that sets NODE_OPTIONS is made to start its value with this variable's.
inline constexpr std::string_view kPreloadVariable = "PATCHVET_PRELOAD";

struct PlannedStep {
  std::string folder;  // From the tree's root.
  ShellWords variables;
  ShellWords words;
  std::string runner;  // The one with hooks that it starts: a package's name, or one above.

  bool operator==(const PlannedStep&) const = default;
};

// A step or script that runs no tests, and that no gate replaces.
struct PlannedCheck {
  std::string id;
  std::string script;  // As below, after the builds that come before it.
};

struct TestPlan {
  std::string script;  // For /bin/sh, in the project's folder. Empty if nothing is left to run.
  std::vector<PlannedStep> steps;
  std::vector<PlannedCheck> checks;  // They are in neither of those.
  std::set<std::string> packages;    // The folders whose scripts it holds.

  bool Uses(std::string_view runner) const;
  bool HasRunner() const;
};

// Audits, and what the gates run, are left out. One runner's failure does not stop the next.
TestPlan PlanTests(std::string_view command, const FileTree& tree, const std::string& project);

// The same for a command that builds, without its checks and what only serves a developer's
// checkout. Empty if nothing is left.
std::string PlanBuild(std::string_view command, const FileTree& tree, const std::string& project);

}  // namespace patchvet::node
