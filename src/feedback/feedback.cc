#include "patchvet/feedback.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <fmt/core.h>

#include "base/finding.h"
#include "base/run_failure.h"
#include "base/text.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::Severity;
using v1::TestStatus;

constexpr size_t kMostNamesInAGroup = 3;

std::string_view Advice(Failure::Value failure) {
  switch (failure) {
    case Failure::EDIT:
      return "The edit could not be applied. Send it again, against the files as they are.";
    case Failure::SYNTAX:
      return "The patched code does not parse. Fix the syntax.";
    case Failure::LINT:
    case Failure::TYPE_CHECK:
      return "The patch adds findings of the project's own checkers. Fix them.";
    case Failure::DEPENDENCY:
      return "The patch needs a package that the project does not have. Use what it has.";
    case Failure::BUILD:
      return "The patched project does not build.";
    case Failure::EXCEPTION:
      return "The patched code raises an exception. Fix it where it is raised.";
    case Failure::ASSERTION:
      return "Tests do not pass with the patch. Change the code so that they do.";
    case Failure::CRASH:
      return "The test run died with the patch. The code must not crash or exit the process.";
    case Failure::TIMEOUT:
      return "The tests did not finish in time. Look for an endless loop, a wait or slow code.";
    case Failure::RESOURCE_LIMIT:
      return "The patched code uses more memory, disk or processes than it may.";
    case Failure::TAMPERING:
      return "The patch interferes with the tests. Change only the code that they test.";
    case Failure::SANDBOX_VIOLATION:
      return "The patched code makes a system call aimed at the sandbox. Do without it.";
    case Failure::UNPROVEN:
      return "The patch does not show that it does what it is meant to.";
    default:
      return "The patch breaks a rule of the project.";
  }
}

std::string Indented(std::string_view text, std::string_view indent) {
  std::string indented;
  for (const std::string_view line : Lines(text)) {
    if (!Trim(line).empty()) indented += fmt::format("\n{}{}", indent, line);
  }
  return indented;
}

std::string DescribeFinding(const v1::Finding& finding) {
  std::string text = finding.path();
  if (finding.line() != 0) text += fmt::format(":{}", finding.line());
  text += (text.empty() ? "" : ": ") + finding.message();
  if (Trim(finding.source_line()).empty()) return text;

  std::string line = finding.source_line();
  std::ranges::replace(line, '\t', ' ');  // So that the caret lines up.
  text += Indented(line, "    ");
  if (finding.column() != 0 && finding.column() <= CountCodePoints(line) + 1) {
    text += Indented("^", std::string(finding.column() + 3, ' '));
  }
  return text;
}

std::string DescribeGroup(const std::vector<const v1::TestResult*>& group, bool has_build_errors) {
  const v1::TestResult& first = *group.front();
  std::vector<std::string_view> names;
  for (size_t i = 0; i < std::min(group.size(), kMostNamesInAGroup); ++i) {
    names.push_back(group[i]->id());
  }
  std::string text = Join(names, ", ");
  if (group.size() > names.size()) text += fmt::format(" and {} more", group.size() - names.size());
  text += first.status() == TestStatus::SKIPPED ? " skipped, which is not a pass" : " failed";
  if (first.base_status() == TestStatus::PASSED) text += " (passed before the patch)";
  if (first.failure() == Failure::BUILD && has_build_errors) return text + ": it does not build.";
  text += ':';

  const bool raised = first.status() == TestStatus::FAILED && !first.exception().empty();
  const std::string message = Abbreviate(Trim(first.message()), 900);
  text += Indented(raised ? first.exception() + (message.empty() ? "" : ": ") + message : message,
                   "  ");
  for (const v1::Frame& frame : first.frames()) {
    text += fmt::format("\n  at {}:{}{}{}: {}", frame.path(), frame.line(),
                        frame.function().empty() ? "" : " in ", frame.function(),
                        Abbreviate(Trim(frame.source_line()), 160));
  }
  return text;
}

std::vector<std::string> DescribeBlockingTests(const v1::Verdict& verdict) {
  const std::set<std::string_view> blocking(verdict.tests().blocking().begin(),
                                            verdict.tests().blocking().end());
  std::vector<std::vector<const v1::TestResult*>> groups;
  std::map<std::string, size_t> group_of_cause;
  for (const v1::TestResult& result : verdict.tests().results()) {
    if (!blocking.contains(result.id())) continue;
    std::string cause = result.exception() + result.message();
    if (!result.frames().empty()) {
      cause +=
          fmt::format("{}:{}", result.frames().rbegin()->path(), result.frames().rbegin()->line());
    }
    const auto [entry, is_new] = group_of_cause.try_emplace(cause, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&result);
  }

  std::vector<std::string> texts;
  texts.reserve(groups.size());
  const bool has_build_errors =
      std::ranges::count(verdict.findings(), "build-error", &v1::Finding::rule) > 0;
  for (const bool main_reason : {true, false}) {
    for (const auto& group : groups) {
      if ((group.front()->failure() == verdict.failure()) == main_reason)
        texts.push_back(DescribeGroup(group, has_build_errors));
    }
  }
  return texts;
}

// EXCEPTION is also the failure of what ended badly without one.
std::string_view AdviceOnException(const v1::Tests& tests) {
  const std::set<std::string_view> blocking(tests.blocking().begin(), tests.blocking().end());
  bool raised = false;
  bool of_the_run = false;
  bool other = false;
  for (const v1::TestResult& result : tests.results()) {
    if (!blocking.contains(result.id())) continue;
    const bool is_traced = result.failure() == Failure::EXCEPTION &&
                           (!result.exception().empty() || !result.frames().empty());
    (IsOfTheWholeRun(result) ? of_the_run : is_traced ? raised : other) = true;
  }
  if (raised) return Advice(Failure::EXCEPTION);
  if (other || !of_the_run) return Advice(Failure::ASSERTION);
  return "No test fails, but with the patch the test command does, as over coverage or in a step "
         "around the tests. Mend what its output names.";
}

std::string Headline(const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  switch (verdict.outcome()) {
    case v1::Outcome::ACCEPTED:
      if (verdict.scope() == v1::Scope::STATIC) {
        return "Nothing speaks against the patch. No tests were run.";
      }
      return fmt::format(
          "The patch is accepted. Tests passing: {}, fixed: {}, failing as before: {}.",
          tests.passed(), tests.fixed_size(), tests.still_failing_size());
    case v1::Outcome::NEEDS_REVIEW:
      return "A person must review the patch, unless it can do without these:";
    case v1::Outcome::INCONCLUSIVE:
      return "No verdict could be reached. This is not the patch's fault.";
    default:
      return std::string(verdict.failure() == Failure::EXCEPTION ? AdviceOnException(tests)
                                                                 : Advice(verdict.failure()));
  }
}

}  // namespace

std::string ComposeDetails(const v1::Verdict& verdict, size_t budget) {
  std::vector<std::string> points;
  const auto add_findings = [&](Severity::Value severity, bool denials = false) {
    for (const v1::Finding& finding : verdict.findings()) {
      // Failed tests are told in full from their results.
      if (finding.severity() == severity && finding.rule() != "test-failed" &&
          (finding.rule() == "denied") == denials) {
        points.push_back(DescribeFinding(finding));
      }
    }
  };
  add_findings(Severity::ERROR);
  add_findings(Severity::WARNING, /*denials=*/true);  // They may explain the failures.
  std::ranges::move(DescribeBlockingTests(verdict), std::back_inserter(points));
  add_findings(Severity::REVIEW);
  add_findings(Severity::WARNING);
  if (verdict.outcome() != v1::Outcome::ACCEPTED) {
    for (const v1::ChangedCall& call : verdict.strength().calls())
      points.push_back("With the patch, " + DescribeCall(call));
  }

  std::string feedback;
  for (size_t i = 0; i < points.size(); ++i) {
    if (i > 0 && feedback.size() + points[i].size() > budget) {
      feedback += fmt::format("\n\n... and {} more.", points.size() - i);
      break;
    }
    feedback += (i > 0 ? "\n\n" : "") + Abbreviate(points[i], budget);
  }
  return feedback;
}

std::string ComposeFeedback(const v1::Verdict& verdict, size_t budget) {
  const std::string headline = Headline(verdict);
  const std::string details =
      ComposeDetails(verdict, budget - std::min(budget / 2, headline.size()));
  return details.empty() ? headline : headline + "\n\n" + details;
}

}  // namespace patchvet
