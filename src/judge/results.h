#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

using Ids = std::set<std::string, std::less<>>;

// From the id that a test has now to the one that it had.
using Renamed = std::map<std::string, std::string, std::less<>>;

// How ids relate to the tree.
struct IdSpace {
  std::string root;     // Where the tree is mounted.
  std::string project;  // The folder within it.
  bool paths = true;    // Each id starts with the path of its file.
  std::string command;  // The id of the one test of a command that reports none.
};

// Whether `name` is the id, or a run of its parts: a package, a class, a bare test name.
bool NameCovers(std::string_view name, std::string_view id);

// What is known of one side's tests, from one run or from several that complete each other.
class Results {
 public:
  using ById = std::map<std::string, v1::TestResult, std::less<>>;

  Results() = default;
  Results(SuiteRun run, IdSpace space);

  // Drops what the runner ran beyond `selection`.
  void Restrict(const Selection& selection);

  // Takes the results of tests that had not run.
  void Continue(const Results& later);
  void Replace(const v1::TestResult& result) { tests_[result.id()] = result; }
  void Rename(const Renamed& ids);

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
  // The result of the command as a whole, if that is all there is.
  const v1::TestResult* OnlyTheCommand() const;
  // Whether a crash or a limit ended a run, which may then not have named all its tests.
  bool Died() const;
  std::vector<std::string> Unreached() const;

  // The file that defines a test, from the tree's root. Empty if unknown.
  std::string FileOf(std::string_view id) const;
  bool Covers(std::string_view pattern, std::string_view id) const;
  // Whether `pattern` is that very test, and not a group that holds it.
  bool IsNamedBy(std::string_view pattern, std::string_view id) const;
  bool AnyCovers(const std::vector<std::string>& patterns, std::string_view id) const;

  // Empty if unknown.
  std::string CodeHash(const std::string& id) const;

  const ById& tests() const { return tests_; }
  const std::vector<std::string>& order() const { return order_; }  // The first run's ids.
  const SuiteRun& run() const { return run_; }  // The first run, without its `results`.

 private:
  std::string Qualified(std::string_view id) const;
  bool Hides(const v1::TestResult& problem, std::string_view id) const;
  bool MayHide(const v1::TestResult& problem, std::string_view pattern) const;

  IdSpace space_;
  SuiteRun run_;
  ById tests_;
  std::vector<std::string> order_;
};

}  // namespace patchvet
