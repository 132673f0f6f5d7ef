#include "job/plan_attempt.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "job/setup_advice.h"
#include "judge/failures.h"

namespace patchvet {
namespace {

constexpr size_t kMostMessages = 60;
constexpr size_t kLongestSummary = 200;

// Problems first, since they explain the rest.
std::vector<const v1::TestResult*> FailuresIn(const Results& base) {
  std::vector<const v1::TestResult*> failures;
  for (const v1::TestResult& problem : base.run().problems()) {
    if (problem.status() == v1::TestStatus::FAILED) failures.push_back(&problem);
  }
  for (const auto& [id, result] : base.tests()) {
    if (result.status() == v1::TestStatus::FAILED) failures.push_back(&result);
  }
  return failures;
}

bool LacksSomething(const v1::TestResult* result) {
  return result->failure() == v1::Failure::ENVIRONMENT ||
         result->failure() == v1::Failure::DEPENDENCY;
}

// The last line that speaks of an error, or else the last one.
std::string TellingLine(std::string_view text) {
  static const LazyRE2 kError = {"(?i)error|cannot|could not|not found|no such|no matching"};
  const std::vector<std::string_view> lines = Lines(Trim(text));
  if (lines.empty()) return "";
  const auto found = std::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    return RE2::PartialMatch(line, *kError);
  });
  return Abbreviate(Trim(found != lines.rend() ? *found : lines.back()), kLongestSummary);
}

}  // namespace

PlanAttempt PlanAttempt::OfError(Trouble::Kind kind, const absl::Status& status) {
  PlanAttempt attempt{.trouble = kind, .output = std::string(Message(status))};
  attempt.summary = Abbreviate(SplitOnce(attempt.output, "\n").first, kLongestSummary);
  if (std::optional<FailedSetup> setup = FailedSetupIn(status)) {
    attempt.summary = "the set-up failed: " + TellingLine(setup->output);
    attempt.command = std::move(setup->command);
    attempt.output = std::move(setup->output);
  }
  attempt.signature = WithoutNoise(attempt.summary);
  return attempt;
}

PlanAttempt PlanAttempt::OfRun(std::string command, Results base) {
  PlanAttempt attempt{.command = std::move(command), .results = std::move(base)};
  const Results& results = attempt.results;
  for (const auto& [id, result] : results.tests()) attempt.passed += Passes(result) ? 1 : 0;
  const std::vector<const v1::TestResult*> failures = FailuresIn(results);
  attempt.failed = failures.size();
  if (attempt.passed > 0 && failures.empty()) return attempt;

  attempt.trouble = attempt.passed > 0 ? Trouble::Kind::kSomeFail : Trouble::Kind::kNoPass;
  std::set<std::string> told;
  for (const v1::TestResult* failure : failures) {
    if (told.size() == kMostMessages) break;
    const std::string message = Summary(*failure);
    if (!told.insert(message).second) continue;
    attempt.output += Abbreviate(message, 4000) + '\n';
    attempt.signature += WithoutNoise(TellingLine(message));
  }
  for (const v1::Finding& error : results.run().build_errors())
    attempt.output += fmt::format("{}:{}: {}\n", error.path(), error.line(), error.message());
  attempt.output += results.run().run().stdout() + results.run().run().stderr();
  attempt.output = WithoutColours(std::move(attempt.output));
  attempt.summary = !failures.empty()         ? TellingLine(WithoutColours(Summary(*failures[0])))
                    : results.tests().empty() ? "it found no tests"
                                              : "every test is skipped";
  return attempt;
}

std::set<std::string> PlanAttempt::UnloadedFiles() const {
  std::set<std::string> files;
  for (const v1::TestResult& problem : results.run().problems()) {
    if (problem.status() != v1::TestStatus::FAILED || problem.failure() == v1::Failure::BUILD ||
        IsDeath(problem)) {
      continue;
    }
    if (std::string file = results.FileOf(problem.id()); !file.empty())
      files.insert(std::move(file));
  }
  return files;
}

bool PlanAttempt::FailsHonestly() const {
  const auto is_honest = [&](const v1::TestResult* failure) {
    return (failure == results.OnlyTheCommand() && !LacksSomething(failure)) ||
           failure->failure() == v1::Failure::ASSERTION ||
           failure->failure() == v1::Failure::SYNTAX || IsDeath(*failure) ||
           (failure->failure() == v1::Failure::BUILD && !results.run().build_errors().empty());
  };
  return failed > 0 && std::ranges::all_of(FailuresIn(results), is_honest);
}

bool PlanAttempt::LacksNothing() const {
  return results.run().problems().empty() &&
         std::ranges::none_of(FailuresIn(results), LacksSomething);
}

bool PlanAttempt::TakesOverFrom(const PlanAttempt& earlier) const {
  const Results& before = earlier.results;
  const std::vector<const v1::TestResult*> failures = FailuresIn(before);
  // A bare exit code says too little to stand in for tests that are known.
  if (results.OnlyTheCommand() != nullptr) {
    return (before.tests().empty() || before.OnlyTheCommand() != nullptr) &&
           std::ranges::all_of(failures, [&](const v1::TestResult* failure) {
             return LacksSomething(failure) && before.FileOf(failure->id()).empty();
           });
  }
  if (earlier.passed == 0 && std::ranges::all_of(failures, LacksSomething)) return true;
  std::set<std::string> failed_files;
  for (const v1::TestResult* failure : failures) failed_files.insert(before.FileOf(failure->id()));
  failed_files.erase("");
  const bool mends = std::ranges::any_of(results.tests(), [&](const auto& test) {
    return Passes(test.second) && (before.StatusOf(test.first) == v1::TestStatus::FAILED ||
                                   failed_files.contains(results.FileOf(test.first)));
  });
  const bool keeps_ids = std::ranges::all_of(before.tests(), [&](const auto& test) {
    return !Passes(test.second) || results.Has(test.first);
  });
  return mends && (keeps_ids || passed > 2 * earlier.passed);
}

size_t PlanAttempt::PassesLostSince(const PlanAttempt& earlier) const {
  std::set<std::string> working_files = {""};
  for (const auto& [id, result] : results.tests()) {
    if (Passes(result)) working_files.insert(results.FileOf(id));
  }
  const auto is_lost = [&](const auto& test) {
    const auto& [id, result] = test;
    return Passes(result) &&
           (results.Has(id) ? !Passes(*results.Find(id))
                            : !working_files.contains(earlier.results.FileOf(id)));
  };
  return static_cast<size_t>(std::ranges::count_if(earlier.results.tests(), is_lost));
}

}  // namespace patchvet
