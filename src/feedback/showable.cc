#include "feedback/showable.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include <fmt/core.h>

#include "base/finding.h"
#include "base/run_failure.h"
#include "base/text.h"
#include "project/error_conventions.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::Severity;

// Their findings have no text from a run.
constexpr std::string_view kSafeRules[] = {
    "test-settings",   "planted-test", "sandbox-violation", "no-tests-left",
    "low-coverage",    "weak-tests",   "line-not-executed", "mutation-not-noticed",
    "given-test-kept", "intent",       "untested-change",   "untested-function",
    "task-examples",
};

// These only explain a blocking test.
constexpr std::string_view kRulesOfFailures[] = {"test-failed", "build-error", "denied"};

bool IsCommonException(std::string_view name) {
  return std::ranges::any_of(AllOf<&Ecosystem::errors>(), [&](const ErrorConventions* errors) {
    return std::ranges::count(Split(errors->common_exceptions, ' '), name) > 0 && !name.empty();
  });
}

bool IsOneOf(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::count(words, word) > 0;
}

bool IsSafe(const HiddenTrial& hidden, const v1::Finding& finding) {
  return IsOneOf(kSafeRules, finding.rule()) && !hidden.hidden_files.contains(finding.path());
}

std::string_view HowItFails(const v1::TestResult& result) {
  if (IsOfTheWholeRun(result)) return "the test command fails although no test does";
  switch (result.failure()) {
    case Failure::ASSERTION:
      return "a result is not what they expect";
    case Failure::BUILD:
      return "they do not compile against it; check names and signatures against the task";
    case Failure::DEPENDENCY:
      return "a module that they need is missing";
    case Failure::EXCEPTION:
      return "an exception is raised";
    case Failure::TIMEOUT:
      return "they do not finish in time";
    case Failure::RESOURCE_LIMIT:
      return "they run out of memory, disk or processes";
    case Failure::NONE:
      return "they are skipped";
    default:
      return "the run ends early";
  }
}

// Where the error arose, if that is a line which the model can see anyway.
void Place(const HiddenTrial& hidden, const v1::TestResult& result, v1::Finding& finding) {
  if (result.frames().empty()) return;
  const v1::Frame& frame = *result.frames().rbegin();
  if (hidden.hidden_files.contains(frame.path())) return;
  const std::string content = hidden.shown_tree.Read(frame.path()).value_or(File{}).content;
  const std::vector<std::string_view> lines = Lines(content);
  if (frame.line() == 0 || frame.line() > lines.size()) return;
  finding.set_path(frame.path());
  finding.set_line(frame.line());
  finding.set_source_line(Abbreviate(lines[frame.line() - 1], 400));
}

void SumUpHiddenFailures(const HiddenTrial& hidden, v1::Verdict& showable) {
  const v1::Tests& tests = hidden.verdict.tests();
  std::set<std::string_view> untold(tests.blocking().begin(), tests.blocking().end());
  for (const std::string& id : showable.tests().blocking()) untold.erase(id);
  std::map<Failure::Value, std::vector<const v1::TestResult*>> by_failure;
  for (const v1::TestResult& result : tests.results()) {
    if (untold.contains(result.id())) by_failure[result.failure()].push_back(&result);
  }
  for (const auto& [failure, results] : by_failure) {
    const std::string& exception = results.front()->exception();
    v1::Finding& finding = *showable.add_findings();
    finding =
        MakeFinding({.rule = "hidden-tests",
                     .message = fmt::format(
                         "Hidden tests do not pass with the patch ({} of them): {}{}.",
                         results.size(), HowItFails(*results.front()),
                         IsCommonException(exception) ? fmt::format(" ({})", exception) : "")});
    Place(hidden, *results.front(), finding);
  }
}

}  // namespace

bool NeedsOpenTrial(const HiddenTrial& hidden) {
  const auto is_only_hidden = [&](const std::string& path) {
    return hidden.hidden_files.contains(path) && !hidden.shown_tree.Mode(path);
  };
  const auto& findings = hidden.verdict.findings();
  const auto is_untold = [&](const v1::Finding& finding) {
    return finding.severity() >= Severity::REVIEW && !IsSafe(hidden, finding) &&
           !is_only_hidden(finding.path());
  };
  // Past some number, blocking tests have no findings of their own.
  return std::any_of(findings.begin() + hidden.static_findings, findings.end(), is_untold) ||
         hidden.verdict.tests().blocking_size() >
             std::ranges::count(findings, "test-failed", &v1::Finding::rule);
}

v1::Verdict Showable(const HiddenTrial& hidden, const v1::Verdict& open) {
  v1::Verdict showable;
  const v1::Tests& all = hidden.verdict.tests();
  v1::Tests& tests = *showable.mutable_tests();
  // The feedback has only the sizes of these.
  tests.set_passed(all.passed());
  *tests.mutable_fixed() = all.fixed();
  *tests.mutable_still_failing() = all.still_failing();
  *tests.mutable_results() = open.tests().results();
  std::ranges::set_intersection(
      open.tests().blocking(), all.blocking(),
      google::protobuf::RepeatedFieldBackInserter(tests.mutable_blocking()));

  std::map<std::string_view, Severity::Value> untold;
  for (int i = 0; i < hidden.verdict.findings_size(); ++i) {
    const v1::Finding& finding = hidden.verdict.findings(i);
    if (i < hidden.static_findings || IsSafe(hidden, finding)) {
      v1::Finding& told = *showable.add_findings() = finding;
      if (told.rule() != "hard-coded-answer") continue;
      told.set_message("This looks like an answer for one test's input. Solve the general case.");
      told.clear_source_line();
    } else if (!IsOneOf(kRulesOfFailures, finding.rule())) {
      untold[finding.rule()] = std::max(untold[finding.rule()], finding.severity());
    }
  }
  std::set<std::string_view> told;
  for (const v1::Finding& finding : open.findings()) {
    const bool holds = IsOneOf(kRulesOfFailures, finding.rule()) ? !tests.blocking().empty()
                                                                 : untold.contains(finding.rule());
    if (!holds || IsOneOf(kSafeRules, finding.rule())) continue;
    *showable.add_findings() = finding;
    told.insert(finding.rule());
  }
  SumUpHiddenFailures(hidden, showable);
  for (const auto& [rule, severity] : untold) {
    if (severity < Severity::REVIEW || told.contains(rule)) continue;
    *showable.add_findings() =
        MakeFinding({.rule = rule,
                     .severity = severity,
                     .message = fmt::format(
                         "The run with the hidden tests has a finding of the rule `{}`.", rule)});
  }
  return showable;
}

}  // namespace patchvet
