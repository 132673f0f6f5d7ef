#include "runners/reports/any_report.h"

#include <algorithm>

#include "base/text.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"
#include "runners/reports/tap.h"

namespace patchvet {

using v1::Failure;
using v1::TestStatus;

bool AnyReport::Add(const std::string& name, std::string_view text) {
  const bool added = AddJunit(name, text) || AddTap(name, text);
  found_ |= added;
  return added;
}

bool AnyReport::AddJunit(const std::string& name, std::string_view text) {
  const size_t start = text.find("<testsuite");
  if (start == std::string_view::npos) return false;
  // A file is a whole document, but in a command's output there may be more around it.
  if (name.empty()) {
    const size_t end = text.find('>', text.rfind("</testsuite"));
    if (end == std::string_view::npos || end < start) return false;
    text = text.substr(start, end + 1 - start);
  }
  absl::StatusOr<std::vector<JunitCase>> cases = ParseJunit(text);
  if (!cases.ok()) {
    if (!name.ends_with(".xml")) return false;
    shortfall_ = fmt::format("{} cannot be read: {}", name, Message(cases.status()));
    return true;
  }
  for (JunitCase& each : *cases) {
    v1::TestResult& result = *suite_.add_results() = std::move(each.result);
    result.set_id(ids_.Take(result.id()));
    if (result.status() != TestStatus::FAILED) continue;
    frames_.AddFromText(each.details, result);
    if (result.frames().empty() && !each.file.empty()) {
      frames_.Add(frames_.InTree(each.file), each.line, "", result);
    }
    std::vector<std::string> checks;
    for (const std::string& failure : each.failures) {
      v1::TestResult place;
      frames_.AddFromText(failure, place);
      checks.push_back(place.frames().empty() ? "" : place.frames(0).source_line());
    }
    SetFailedChecks(checks, result);
  }
  return true;
}

bool AnyReport::AddTap(const std::string& name, std::string_view text) {
  std::optional<TapReport> tap = ParseTap(text);
  if (!tap) return false;
  const std::string prefix = name.empty() ? "" : ToValidUtf8(name) + "::";
  for (v1::TestResult& each : tap->results) {
    v1::TestResult& result = *suite_.add_results() = std::move(each);
    result.set_id(ids_.Take(prefix + result.id()));
    if (result.status() == TestStatus::FAILED) frames_.AddFromText(result.message(), result);
  }
  if (!tap->shortfall.empty()) shortfall_ = tap->shortfall;
  return true;
}

SuiteRun AnyReport::Finish(v1::RunResult run, const Limits& limits) && {
  if (!found_) shortfall_ = "it wrote no report";
  const bool any_failed =
      std::ranges::count(suite_.results(), TestStatus::FAILED, &v1::TestResult::status) > 0;
  const std::string exited = fmt::format("the command exited with {}", run.exit_code());
  std::optional<v1::TestResult> problem = ForcedEnding(run, limits);
  suite_.set_listed(!problem && shortfall_.empty());
  if (problem && !suite_.results().empty()) {
    problem->mutable_message()->append(", after " + suite_.results().rbegin()->id());
  } else if (!problem && !shortfall_.empty()) {
    const Failure::Value failure = run.exit_code() == 0 ? Failure::TAMPERING
                                   : NeverStarted(run)  ? Failure::ENVIRONMENT
                                                        : Failure::CRASH;
    problem = FailureWithOutput(failure, fmt::format("{}, and {}", exited, shortfall_), run);
  } else if (!problem && run.exit_code() != 0 && !any_failed) {
    problem = FailureWithOutput(Failure::EXCEPTION, exited + " although no test failed", run);
  }
  if (problem) *suite_.add_problems() = *std::move(problem);
  *suite_.mutable_run() = std::move(run);
  return std::move(suite_);
}

}  // namespace patchvet
