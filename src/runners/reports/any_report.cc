#include "runners/reports/any_report.h"

#include "base/text.h"
#include "runners/ending.h"
#include "runners/reports/junit.h"
#include "runners/reports/result_details.h"
#include "runners/reports/tap.h"

namespace patchvet {

using v1::Failure;
using v1::TestStatus;

void AnyReport::AddFrames(std::string_view text, v1::TestResult& result) {
  collector_.places().AddFramesFromText(text, collector_.environment().project, result);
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
  SourcePlaces& places = collector_.places();
  for (JunitCase& each : *cases) {
    v1::TestResult& result = each.result;
    result.set_id(ids_.Take(result.id()));
    AddFrames(each.details, result);
    if (result.status() == TestStatus::FAILED && result.frames().empty() && !each.file.empty()) {
      const auto file = places.FileInTree(each.file, collector_.environment().project);
      places.AddFrame({file.value_or(""), each.line}, "", result);
    }
    std::vector<std::string> checks;
    for (const std::string& failure : each.failures) {
      v1::TestResult place;
      AddFrames(failure, place);
      checks.push_back(place.frames().empty() ? "" : place.frames(0).source_line());
    }
    SetFailedChecks(checks, result);
    collector_.Record(std::move(result));
  }
  return true;
}

bool AnyReport::AddTap(const std::string& name, std::string_view text) {
  std::optional<TapReport> tap = ParseTap(text);
  if (!tap) return false;
  const std::string prefix = name.empty() ? "" : ToValidUtf8(name) + "::";
  for (v1::TestResult& result : tap->results) {
    result.set_id(ids_.Take(prefix + result.id()));
    if (result.status() == TestStatus::FAILED) AddFrames(result.message(), result);
    collector_.Record(std::move(result));
  }
  if (!tap->shortfall.empty()) shortfall_ = tap->shortfall;
  return true;
}

void AnyReport::Finish() {
  if (!found_) shortfall_ = "it wrote no report";
  SuiteRun& suite = collector_.suite();
  const v1::RunResult& run = suite.run();
  std::optional<v1::TestResult> problem = ForcedEnding(run, collector_.limits());
  if (problem && !suite.results().empty()) {
    problem->mutable_message()->append(", after " + suite.results().rbegin()->id());
  } else if (!problem && !shortfall_.empty()) {
    const Failure::Value failure = run.exit_code() == 0 ? Failure::TAMPERING
                                   : NeverStarted(run)  ? Failure::ENVIRONMENT
                                                        : Failure::CRASH;
    problem = FailureWithOutput(
        failure, fmt::format("the command exited with {}, and {}", run.exit_code(), shortfall_),
        run);
  }
  suite.set_listed(!problem);
  if (problem) collector_.AddProblem("", *std::move(problem));
}

}  // namespace patchvet
