// Every suite that a patch can reach is judged by itself, and the findings are joined.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "job/given_tests.h"
#include "job/suite_reach.h"
#include "job/test_suite.h"
#include "judge/judge.h"
#include "verify/verdict.h"

namespace patchvet {

struct TestsResult : StageResult {
  std::vector<std::shared_ptr<const void>> held;  // What `suite` refers to.
  std::unique_ptr<TestSuite> suite;  // Null unless the judge ran. Of several, the first.
  bool found_no_tests = false;
  bool ran_patch_tests = false;
};

struct SuiteTask {
  const Job& job;  // Its folder, and its request's names of tests, are the suite's.
  const ChangeSet& patch;
  bool was_set_up = false;  // It is the job that FirstJob gave.
  Share share;
};

class Suites {
 public:
  using JudgeOne = std::function<TestsResult(const SuiteTask&)>;

  // The arguments must outlive this object.
  Suites(const Job& job, const GivenTests& tests, const ChangeSet& patch);

  // Whether the job as it is has the only suite.
  bool IsPlain() const { return map_.parts().empty(); }

  // The job of the suite that is judged first, for the caller to set up ahead.
  absl::StatusOr<Job> FirstJob();

  TestsResult Judge(const std::stop_token& stop, const JudgeOne& judge_one);

 private:
  using Part = SuiteMap::Part;

  void Arrange();
  void RouteNames();
  bool IsBystander(const Part& suite) const { return !reach_.touched.contains(&suite); }
  bool Owns(const Part& suite, std::string_view path) const;
  absl::StatusOr<Job> JobOf(const Part& suite, const v1::Request& request);
  ChangeSet PatchFor(const Part& suite) const;
  TestsResult JudgeSuite(const Part& suite, const std::stop_token& stop, const JudgeOne& judge_one);
  bool Revise(const Part& suite);
  bool HasRunPart(const Part& suite, const Part& part) const;
  v1::Verdict Describe(const Part& suite, v1::Verdict found, const absl::Status& excuse) const;
  bool IsOutOfReach(const std::string& path) const;
  void NoteUntestedCode(v1::Verdict& found) const;
  TestsResult Conclude();

  const Job& job_;
  const GivenTests& tests_;
  const ChangeSet& patch_;
  const std::string& project_;
  const ChangeSet spared_;
  const PatchedTree patched_;
  const std::vector<std::string> changed_;  // With the paths of the given tests.
  SuiteMap map_;
  SuiteReach reach_;
  std::vector<const Part*> order_;            // Those to run.
  std::map<const Part*, v1::Request> names_;  // Only the names of tests are set.
  std::map<const Part*, std::shared_ptr<Job::ImageState>> set_ups_;
  std::map<const Part*, TestsResult> results_;
  std::optional<const Part*> given_first_;  // Null for a plain job.
  v1::Verdict set_aside_;                   // The stages of the results that were dropped.
};

}  // namespace patchvet
