#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "judge/judge.h"
#include "judge/results.h"

namespace patchvet {

using Ids = std::set<std::string, std::less<>>;

// How often a run that died may be taken up again. A hang costs a whole time limit each time.
class ResumeBudget {
 public:
  bool Remains() const { return left_ > 0; }
  void Spend(const Results& run) {
    left_ -= run.run().run().stopped_by() == v1::StoppedBy::NONE ? 1 : 25;
  }

 private:
  int left_ = 200;
};

// Runs a trial's tests, and records each run as a stage of the verdict.
class Suite {
 public:
  struct Run {
    std::string stage;
    const ChangeSet* changes = nullptr;  // Null for the base, whose results are cached.
    std::optional<Selection> selection;  // Default: the trial's.
    int attempt = 0;                     // Tells a repeat on the base from the run before it.
    std::optional<std::chrono::milliseconds> timeout;
    std::optional<std::vector<std::string>> fail_fast_except;
    bool limits_are_the_patchs_fault = false;  // The base keeps within them.
    bool afresh = false;                       // Replaces what is cached of the base.
    bool keep_products = false;
  };

  Suite(const Trial& trial, Selection selection, v1::Verdict& verdict);

  absl::StatusOr<Results> Measure(const Run& run);

  // Which of `failed`, all failures of `first`, pass when run again. A test counts as really
  // failing if it fails twice more: alone, or else in its place in the suite.
  absl::StatusOr<Results::ById> FindFlaky(Run run, const Results& first, const Ids& failed);

  const Selection& selection() const { return selection_; }
  // Without the required tests, where the whole suite is run.
  Selection UsualSelection() const { return selection_.only.empty() ? Selection() : selection_; }

  // Whether any result so far came from the cache.
  bool HasRecalled() const { return recalled_; }

 private:
  absl::StatusOr<SuiteRun> Execute(const Run& run);
  absl::StatusOr<SuiteRun> RecallOrExecute(const Run& run);
  std::string KeyOf(const Selection& selection, int attempt) const;

  const Trial& trial_;
  Selection selection_;
  v1::Verdict& verdict_;
  std::string products_;
  bool recalled_ = false;
};

}  // namespace patchvet
