// Looks for a plan under which the set-up and the base's tests work. The detected plan comes first,
// and costs nothing more. Only runs of the base steer the search.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "job/test_suite.h"

namespace patchvet {

// The outcome of a search, as the cache keeps it.
struct PlanRecord {
  // Lines that say what was tried in vain, after a line end.
  std::string Failures() const;

  Plan plan;
  std::vector<std::string> reasons;   // Of the remedies that made the plan.
  std::vector<std::string> failures;  // Each a remedy that did not help, and why.
  std::string trouble;                // The signature of what it was to mend.
  double seconds = 0;                 // 0 if it comes from the cache.
  int64_t holds_until = 0;            // In Unix time, where chance may have had a part in it.

  void Fields(auto& visit) { visit(plan, reasons, failures, trouble, holds_until); }
};

// Told of each try before it starts.
using OnPlanTry = std::function<void(std::string_view stage)>;

struct SetUpJob {
  std::shared_ptr<const Job> job;
  absl::Status status;
  PlanRecord record;
};

// Calls `set_up`, which calls Job::SetUp, and tries remedies if that fails.
SetUpJob SetUpByPlan(const Job& job, const OnPlanTry& on_try = {},
                     const std::function<absl::Status(const Job&)>& set_up = {});

// For one suite of a job whose set-up works.
class TestPlanning {
 public:
  // As for TestSuite::Open.
  TestPlanning(const Job& job, const Snapshot& tree, ChangeSet changes, OnPlanTry on_try = {});

  // Under the plan that is remembered, or else the job's. If that has no runner, it searches.
  absl::StatusOr<std::unique_ptr<TestSuite>> Open();

  // Takes the results of the suite that Open gave. True if it has then found a better plan, and the
  // suite must be opened again. It searches only once.
  absl::StatusOr<bool> Improve(const Results& base);

  // Open, a run of the base, and Improve.
  absl::StatusOr<std::pair<std::unique_ptr<TestSuite>, Results>> Settle();

  // It must outlive the suite.
  const std::shared_ptr<const Job>& job() const { return job_; }
  const PlanRecord& record() const { return record_; }

 private:
  absl::StatusOr<std::unique_ptr<TestSuite>> OpenAsPlanned() const;
  bool Adopt(PlanRecord record);

  std::shared_ptr<const Job> first_;
  std::shared_ptr<const Job> job_;
  const Snapshot& tree_;
  ChangeSet changes_;
  OnPlanTry on_try_;
  std::string command_;
  std::string memory_;  // The name of the record in the cache.
  bool settled_ = false;
  PlanRecord record_;
};

}  // namespace patchvet
