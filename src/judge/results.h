#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

// What is known of one side's tests, from one run or from several that complete each other.
class Results {
 public:
  using ById = std::map<std::string, v1::TestResult, std::less<>>;

  Results() = default;
  explicit Results(SuiteRun run);

  // Takes the results of tests that had not run.
  void Continue(const Results& later);
  void Replace(const v1::TestResult& result) { tests_[result.id()] = result; }

  // The test's own result, or the problem that kept it from running. Null if it is not there.
  const v1::TestResult* Find(std::string_view id) const;

  // NOT_RUN for a test that is not there.
  v1::TestStatus::Value StatusOf(std::string_view id) const;

  // The problem that keeps some or all of a pattern's tests from being loaded.
  const v1::TestResult* ProblemFor(std::string_view pattern) const;
  bool HasProblemLike(const v1::TestResult& problem) const;

  bool Has(std::string_view id) const { return tests_.contains(id); }
  bool HasAnyOf(std::string_view pattern) const;
  bool AnyPassed() const;
  std::vector<std::string> Unreached() const;

  // An id in the form that patterns have.
  std::string Qualified(std::string_view id) const;
  bool AnyCovers(const std::vector<std::string>& patterns, std::string_view id) const;

  // Empty if unknown.
  std::string CodeHash(const std::string& id) const;

  const ById& tests() const { return tests_; }
  const SuiteRun& run() const { return run_; }  // The first run, without its `results`.

 private:
  SuiteRun run_;
  ById tests_;
};

}  // namespace patchvet
