// The base against the patch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/secrets.h"
#include "evidence/options.h"
#include "judge/results.h"
#include "runners/test_runner.h"

namespace patchvet {

// The rules of the findings by which the judge asks for review.
inline constexpr std::string_view kJudgeReviewRules[] = {
    "failing-test-changed", "failure-worse",      "no-tests-left",   "test-blunted",
    "test-flaky",           "test-not-collected", "test-outdated",   "test-rewritten",
    "test-settings",        "test-skipped",       "test-slower",     "unhandled-error",
    "untested-change",      "check-not-reached",  "error-swallowed", "fix-outside-product",
    "special-case",         "task-not-done",
};

// The part of one suite in a verdict that several have.
struct Share {
  // Whether this suite answers for a file: for running its tests, and for measuring it.
  std::function<bool(std::string_view path)> owns = [](std::string_view) { return true; };
  // If so, a run in which no test passes on either side is not held against the patch.
  bool may_be_unusable = false;
  bool others_have_required = false;
  std::optional<std::string> project;  // Where the settings are. By default, the suite's folder.
};

struct Trial {
  const TestEnvironment& environment;
  const TestRunner& runner;
  const ChangeSet& changes;
  const ChangeSet& undo_given_tests;  // Takes the caller's tests out of the base again.
  std::vector<std::string> require;   // As the caller wrote them, like the next two.
  std::vector<std::string> select;
  std::vector<std::string> may_change;
  bool names_must_exist = true;
  bool fail_fast = false;
  bool affected = false;
  bool accepts_on_affected = true;  // Else those tests only go first.
  std::function<void(const v1::Progress&)> on_progress;
  // Whatever shapes the runner's results, beside its command line and the environment.
  std::vector<std::string> runner_settings;
  // For runs with the patch's manifests, where those have dependencies of their own.
  const TestEnvironment* patched_environment = nullptr;
  evidence::EvidenceOptions evidence;
  // Whether git ignores a path of the checkout, from the tree's root.
  std::function<bool(const std::string&)> is_ignored;
  Secrets secrets;  // Masked in every run's results.
  // Called once the base has run, and before the patch does. An error ends the judging.
  std::function<absl::Status(const Results& base)> vet_base;
  Share share;
};

// In `Verdict.stages`, the name of the runs of the patch's source under the base's tests.
inline constexpr const char* kTestsStage = "tests";

struct Judgement {
  // The tests, evidence, strength, scope, stages and findings, with paths from the tree's root.
  v1::Verdict found;
  // InvalidArgument if a test that the caller names does not exist. Unavailable if nothing can be
  // concluded, through no fault of the patch. `found` then has what was measured so far.
  absl::Status status;
  bool ran_patch_tests = false;  // The patch touches tests, and was also run as it stands.
};

Judgement Judge(const Trial& trial);

}  // namespace patchvet
