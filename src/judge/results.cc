#include "judge/results.h"

#include <algorithm>

#include "base/path.h"

namespace patchvet {

using v1::TestStatus;

Results::Results(SuiteRun run) : run_(std::move(run)) {
  for (v1::TestResult& result : *run_.mutable_results()) {
    std::string id = result.id();
    tests_.emplace(std::move(id), std::move(result));
  }
  run_.clear_results();
}

void Results::Continue(const Results& later) {
  for (auto& [id, result] : tests_) {
    const auto found = later.tests_.find(id);
    if (result.status() == TestStatus::NOT_RUN && found != later.tests_.end()) {
      result = found->second;
    }
  }
  run_.mutable_code_hashes()->insert(later.run_.code_hashes().begin(),
                                     later.run_.code_hashes().end());
  run_.mutable_imported_elsewhere()->MergeFrom(later.run_.imported_elsewhere());
}

const v1::TestResult* Results::Find(std::string_view id) const {
  if (const auto found = tests_.find(id); found != tests_.end()) return &found->second;
  for (const v1::TestResult& problem : run_.problems()) {
    if (problem.id().empty() ? !run_.listed() || tests_.empty() : PatternCovers(problem.id(), id)) {
      return &problem;
    }
  }
  return nullptr;
}

TestStatus::Value Results::StatusOf(std::string_view id) const {
  const v1::TestResult* result = Find(id);
  return result != nullptr ? result->status() : TestStatus::NOT_RUN;
}

const v1::TestResult* Results::ProblemFor(std::string_view pattern) const {
  for (const v1::TestResult& problem : run_.problems()) {
    const std::string place = Qualified(problem.id());
    if (problem.id().empty() ? !run_.listed() || tests_.empty()
                             : PatternCovers(place, pattern) || PatternCovers(pattern, place)) {
      return &problem;
    }
  }
  return nullptr;
}

bool Results::HasProblemLike(const v1::TestResult& problem) const {
  return std::ranges::any_of(run_.problems(), [&](const v1::TestResult& own) {
    // If this side never got that far, it cannot have loaded the file either.
    if (!problem.id().empty()) {
      return (own.id() == problem.id() && own.status() == problem.status()) || !run_.listed();
    }
    return own.id().empty() && own.failure() == problem.failure();
  });
}

bool Results::HasAnyOf(std::string_view pattern) const {
  return std::ranges::any_of(
      tests_, [&](const auto& test) { return PatternCovers(pattern, Qualified(test.first)); });
}

bool Results::AnyPassed() const {
  return std::ranges::any_of(
      tests_, [](const auto& test) { return test.second.status() == TestStatus::PASSED; });
}

std::vector<std::string> Results::Unreached() const {
  std::vector<std::string> ids;
  for (const auto& [id, result] : tests_) {
    if (result.status() == TestStatus::NOT_RUN) ids.push_back(id);
  }
  return ids;
}

std::string Results::Qualified(std::string_view id) const { return JoinPath(run_.id_root(), id); }

bool Results::AnyCovers(const std::vector<std::string>& patterns, std::string_view id) const {
  if (patterns.empty()) return false;
  const std::string test = Qualified(id);
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return PatternCovers(pattern, test); });
}

std::string Results::CodeHash(const std::string& id) const {
  const auto found = run_.code_hashes().find(id);
  return found != run_.code_hashes().end() ? found->second : "";
}

}  // namespace patchvet
