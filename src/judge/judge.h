// The base against the patch.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

struct Trial {
  const Workbench& bench;
  const TestRunner& runner;
  const ChangeSet& changes;
  const ChangeSet& undo_given_tests;  // Takes the caller's tests out of the base again.
  std::vector<std::string> require;   // As the caller wrote them.
  std::vector<std::string> select;
  bool fail_fast = false;
  std::function<void(const v1::Progress&)> on_progress;
  // For runs with the patch's manifests, where those have dependencies of their own.
  const Workbench* patched_bench = nullptr;
};

// Runs the tests, and adds what they show to `verdict`: the tests, evidence, scope, stages and
// findings, with paths from the tree's root. The outcome follows from the findings.
// InvalidArgument if a required or selected test does not exist. Unavailable if nothing can be
// concluded, through no fault of the patch.
absl::Status Judge(const Trial& trial, v1::Verdict& verdict);

}  // namespace patchvet
