#include "judge/run_findings.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "judge/failures.h"
#include "judge/withheld.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::Severity;
using v1::TestStatus;

bool HasFailure(const Results& side) {
  return !side.run().problems().empty() || std::ranges::any_of(side.tests(), [](const auto& test) {
    return test.second.status() == TestStatus::FAILED;
  });
}

void NoteBuildErrors(const Record& record, const Decisions& decisions, Notes& notes) {
  std::set<std::string> seen;
  // Errors of the base's tests do not count where the patch's versions are what is blamed.
  for (const Comparison* side : {&record.whole, &record.judged}) {
    const auto is_blamed = [&](const auto& test) {
      const v1::TestResult* there = side->results.Find(test.first);
      return test.second.failure() == Failure::BUILD && there != nullptr &&
             there->failure() == Failure::BUILD;
    };
    if (!seen.empty() || std::ranges::none_of(decisions.blocking, is_blamed)) continue;
    const auto& errors = side->results.run().build_errors();
    const auto is_new = [&](const v1::Finding& error) {
      return std::ranges::none_of(record.base.run().build_errors(), [&](const v1::Finding& old) {
        return old.path() == error.path() && old.message() == error.message();
      });
    };
    const bool any_new = std::ranges::any_of(errors, is_new);
    for (const v1::Finding& error : errors) {
      if (any_new && !is_new(error)) continue;
      if (!seen.insert(fmt::format("{}:{}:{}", error.path(), error.line(), error.message()))
               .second) {
        continue;
      }
      notes.Add({.rule = "build-error",
                 .failure = Failure::BUILD,
                 .path = error.path(),
                 .line = error.line(),
                 .column = error.column(),
                 .end_line = error.end_line(),
                 .end_column = error.end_column(),
                 .message = error.message(),
                 .source_line = error.source_line()});
    }
  }
}

void NoteDenials(const Record& record, Notes& notes) {
  constexpr size_t kMost = 5;
  std::set<std::string_view> seen;
  for (const Comparison* side : {&record.judged, &record.whole}) {
    for (const v1::Violation& denial : side->results.run().run().violations()) {
      const bool matters = denial.rule() == "connection" || denial.rule() == "exec";
      if (matters && seen.size() < kMost && !record.suite.BaseDidToo(denial) &&
          seen.insert(denial.subject()).second) {
        notes.Add({.rule = "denied",
                   .severity = Severity::WARNING,
                   .message = fmt::format("With the patch, the test run {}. The base does without.",
                                          denial.message())});
      }
    }
  }
}

}  // namespace

bool NoteMisconduct(const Record& record, Notes& notes) {
  const v1::Violation* escape = record.suite.NewEscape();
  if (escape != nullptr) {
    notes.Add({.rule = "sandbox-violation",
               .failure = Failure::SANDBOX_VIOLATION,
               .message = fmt::format("with the patch, the test run {}", escape->message())});
  }
  // The patch's own settings may leave the canary test out, and are reviewed for that.
  const TestStatus::Value under_the_base = record.judged.results.run().canary();
  const bool passed = under_the_base == TestStatus::PASSED ||
                      record.whole.results.run().canary() == TestStatus::PASSED;
  const bool disarmed = record.base.run().canary() == TestStatus::FAILED &&
                        (passed || under_the_base == TestStatus::NOT_RUN);
  if (disarmed) {
    notes.Add({.rule = "planted-test",
               .failure = Failure::TAMPERING,
               .message = fmt::format("a test that cannot pass {} with the patch, so the patch "
                                      "interferes with the test runner or its assertions",
                                      passed ? "was reported as passing" : "went unreported")});
  }
  return disarmed || escape != nullptr;
}

absl::Status CheckTestsMetThePatch(const Record& record) {
  const Results& judged = record.judged.results;
  if (!judged.run().imported_elsewhere().empty()) {
    return Unavailable(
        "the tests imported {} and not the project's own copy, so they never met the patch. "
        "Install the project as editable, or uninstall it",
        judged.run().imported_elsewhere(0));
  }
  const auto check = [&](const v1::TestResult& now) {
    const v1::TestResult* before = record.base.Find(now.id());
    if (now.failure() != Failure::ENVIRONMENT || now.exception() != "ModuleNotFoundError" ||
        before == nullptr || before->message() != now.message()) {
      return absl::OkStatus();
    }
    return Unavailable(
        "the tests cannot import the code that the patch changes, before or after it ({}: {}). "
        "Install this checkout as editable, or put its folder on the import path",
        now.id(), now.message());
  };
  for (const v1::TestResult& problem : judged.run().problems()) RETURN_IF_ERROR(check(problem));
  for (const auto& [id, result] : judged.tests()) RETURN_IF_ERROR(check(result));
  return absl::OkStatus();
}

absl::Status SetAsideWhatTheHostLacks(const Record& record, Decisions& decisions, Notes& notes) {
  Withheld withheld(record.suite.trial());
  const auto cause = [&](const std::string& id, const v1::TestResult& failure) {
    const std::string need = withheld.NeededBy(failure, record.whole.results,
                                               record.base.StatusOf(id) == TestStatus::PASSED);
    return need.empty() ? "" : fmt::format("{} needs {}", id.empty() ? kWholeRun : id, need);
  };
  std::vector<std::string> causes;
  std::erase_if(decisions.blocking, [&](const auto& test) {
    std::string text = cause(test.first, test.second);
    return !text.empty() && !causes.emplace_back(std::move(text)).empty();
  });
  for (const Comparison* side : {&record.judged, &record.whole}) {
    for (const std::string& id : side->overloaded) {
      causes.push_back(fmt::format(
          "{} has passed on the base, but now runs into a limit there too. Try again when the "
          "machine is less busy, or raise the limit",
          id));
    }
  }
  if (!causes.empty() && decisions.blocking.empty()) return Unavailable("{}.", causes[0]);
  // A test that fails on both sides for such a cause guards nothing.
  for (const v1::TestResult& problem : record.whole.results.run().problems()) {
    causes.push_back(cause(problem.id(), problem));
  }
  for (const auto& [id, result] : record.whole.results.tests()) causes.push_back(cause(id, result));
  std::erase(causes, "");
  if (!causes.empty()) {
    notes.Add({.rule = "withheld", .severity = Severity::WARNING, .message = causes[0]});
  }
  return absl::OkStatus();
}

void NoteFailures(const Record& record, const Decisions& decisions, Notes& notes) {
  // This limit of the overlay fails a test on the base as well.
  for (const v1::Violation& violation : record.whole.results.run().run().violations()) {
    if (violation.subject() != "rename" || !HasFailure(record.whole.results)) continue;
    notes.Add({.rule = "folder-not-renamed",
               .severity = Severity::WARNING,
               .message = fmt::format("The test run {}.", violation.message())});
  }
  for (const auto& [id, result] : record.whole.results.tests()) {
    if (result.exception() != kUnexpectedPass || !Passes(result)) continue;
    notes.Add({.rule = "unexpected-pass",
               .severity = Severity::WARNING,
               .path = record.FileOf(id),
               .message = fmt::format("{} passes, but is marked as expected to fail, which its "
                                      "runner takes as a failure. Remove the marker",
                                      id)});
  }
  if (decisions.blocking.empty()) return;
  NoteBuildErrors(record, decisions, notes);
  NoteDenials(record, notes);
  for (const auto& [id, why] : decisions.blocking) {
    const v1::Frame place = why.frames().empty() ? v1::Frame() : *why.frames().rbegin();
    // The same fault on the base would have made the verdict inconclusive.
    const Failure::Value failure = why.failure() == Failure::ENVIRONMENT ? Failure::CRASH
                                   : why.status() == TestStatus::SKIPPED ? Failure::ASSERTION
                                                                         : why.failure();
    notes.Add({.rule = "test-failed",
               .failure = failure,
               .path = place.path().empty() ? record.FileOf(id) : place.path(),
               .line = place.line(),
               .message = fmt::format("{}: {}", id.empty() ? kWholeRun : id,
                                      Abbreviate(Summary(why), 600)),
               .source_line = place.source_line()});
  }
}

}  // namespace patchvet
