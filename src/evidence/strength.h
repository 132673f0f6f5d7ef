// How well the tests hold a patch. docs/reference/verdicts.md describes it.
#pragma once

#include <functional>
#include <string>

#include "evidence/options.h"
#include "runners/test_runner.h"

namespace patchvet::evidence {

struct StrengthInput {
  const TestEnvironment& environment;
  const TestRunner& runner;
  const ChangeSet& changes;  // The whole patch, with its tests.
  Selection selection;
  std::string build_output;  // As in RunRequest.
  EvidenceOptions evidence_options;
  std::function<void(const v1::Progress&)> on_progress;
  std::function<bool(std::string_view path)> measures;  // Other suites measure the other files.
};

// Adds the strength, with its stages and findings, to a verdict that has its tests. Paths start at
// the tree's root. It does nothing unless it is asked to, nor if the verdict has an error.
absl::Status MeasureStrength(const StrengthInput& inquiry, v1::Verdict& verdict);

}  // namespace patchvet::evidence
