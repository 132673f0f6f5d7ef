// The one way to run a project's tests.
#pragma once

#include <memory>
#include <optional>

#include "base/trees.h"
#include "job/job.h"
#include "judge/results.h"

namespace patchvet {

struct Trial;

// The tests of one tree, with their runner chosen and their sandbox ready.
class TestSuite {
 public:
  // For `tree` with `changes` made. `job` and `tree` must outlive the result.
  static absl::StatusOr<std::unique_ptr<TestSuite>> Open(const Job& job, const Snapshot& tree,
                                                         ChangeSet changes, Toolchain toolchain);

  // Runs the tests that the job's request selects, once, and compares them with nothing.
  absl::StatusOr<Results> Run() const;

  // The results of `tree` as the judge will have them, by way of the same cache.
  absl::StatusOr<Results> MeasureBase(bool afresh = false) const;

  // What the judge needs to run them as often as it likes. It refers to both arguments.
  Trial TrialOf(const ChangeSet& changes, const ChangeSet& undo_given_tests) const;

  // Starts what a run will need, and nothing of the project.
  void WarmUp() const { runner_->WarmUp(*environment_, changes_); }

  const TestRunner& runner() const { return *runner_; }
  const TestEnvironment& environment() const { return *environment_; }

 private:
  TestSuite(const Job& job, const Snapshot& tree, ChangeSet changes)
      : job_(job), changes_(std::move(changes)), patched_(tree, changes_) {}

  const Job& job_;
  const ChangeSet changes_;
  const PatchedTree patched_;
  std::unique_ptr<TestRunner> runner_;
  std::optional<TestEnvironment> environment_;
};

}  // namespace patchvet
