#include "judge/run_findings.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/test_text.h"
#include "judge/withheld.h"
#include "project/file_conventions.h"
#include "syntax/definitions.h"
#include "syntax/parser.h"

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

bool IsForSomePlatforms(const FileChange& change) {
  return Finds(ConventionsOf(change.path).tests.platform_constraint,
               fmt::format("{}\n{}", BaseName(change.path), change.after->content));
}

// By each function's full name, the lines on which a file defines it.
using Functions = std::map<std::string, std::vector<uint32_t>>;

Functions FunctionsOf(std::string_view path, const File& file) {
  Functions functions;
  const syntax::Language* language = syntax::LanguageOf(path, file.content);
  if (language == nullptr) return functions;
  const auto tree = syntax::Parser::Shared()->Parse(*language, file.content);
  if (!tree.ok()) return functions;
  for (const syntax::Definition& each : syntax::FindDefinitions(**tree, path)) {
    if (!each.is_type) functions[each.name].push_back((*tree)->lines().LineOf(each.node.start()));
  }
  return functions;
}

void NoteFunctionsWithoutResults(const Record& record, const FileChange& change, Notes& notes) {
  constexpr size_t kPrefix = std::string_view("test").size();
  if (FindChange(record.patch.tests, change.path) == nullptr) return;
  std::set<std::string_view> reported;
  std::map<std::string_view, std::set<std::string_view>> own;  // Ids without parameters, by name.
  for (const auto& [id, result] : record.whole.results.tests()) {
    reported.insert(OwnName(id));
    if (record.FileOf(id) != change.path) continue;
    own[OwnName(id)].insert(std::string_view(id).substr(0, id.find('[')));
  }
  if (own.empty()) return;
  std::optional<Functions> before;
  for (const auto& [full_name, lines] : FunctionsOf(change.path, *change.after)) {
    const std::string_view name = OwnName(full_name);
    const bool is_hidden =
        lines.size() > 1 && own.contains(name) && own[name].size() < lines.size();
    // It is named as all the file's tests are, and nothing calls it.
    const auto starts_alike = [&](const auto& test) {
      return test.first.substr(0, kPrefix) == name.substr(0, kPrefix);
    };
    const bool is_passed_over = !reported.contains(name) &&
                                std::ranges::all_of(own, starts_alike) &&
                                CountWord(change.after->content, name) == lines.size();
    if (!is_hidden && !is_passed_over) continue;
    if (!before) before = FunctionsOf(change.path, change.before.value_or(File{}));
    if ((*before)[full_name].size() >= lines.size()) continue;
    if (is_hidden) {
      notes.Review("test-not-collected", change.path,
                   fmt::format("{} is defined again on line {}, so only one of them runs",
                               full_name, lines.back()),
                   lines.front());
    } else {
      // The project's settings may leave it out, as they do slow tests.
      notes.ReviewUnlessProven("test-not-collected", change.path,
                               fmt::format("`{}` does not run the new test {}",
                                           record.suite.trial().runner.CommandLine(), full_name));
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

void NoteHowItRan(const Record& record, Notes& notes) {
  const SuiteRun& run = record.whole.results.run();
  for (const std::string& note : run.notes()) {
    notes.Add({.rule = "test-run", .severity = Severity::NOTE, .message = note});
  }
  for (const std::string& path : run.unbuilt()) {
    const FileChange* change = FindChange(record.patch.source, path);
    if (change == nullptr || !change->after || !record.suite.trial().share.owns(path)) continue;
    const std::string message = fmt::format("`{}` does not build this file, so no test ran it",
                                            record.suite.trial().runner.CommandLine());
    if (IsForSomePlatforms(*change)) {
      notes.ReviewUnlessProven("untested-change", path, message);
    } else {
      notes.Review("untested-change", path, message);
    }
  }
  for (const std::string& path : run.unbuildable()) {
    if (FindChange(record.patch.source, path) == nullptr || !record.suite.trial().share.owns(path))
      continue;
    notes.ReviewUnlessProven("untested-change", path,
                             "no build here takes in this change, so no test ran it");
  }
}

// A skip that depends on the host may be honest; a bare marker proves nothing.
void NoteNewSkip(const Record& record, Notes& notes, const std::string& id,
                 const v1::TestResult& skip) {
  const std::string message =
      fmt::format("the new test {} did not pass here ({})", id, Abbreviate(skip.message(), 300));
  if (!skip.exception().empty() || IsGiven(record.suite.trial(), record.whole.results, id))
    return notes.Review("test-skipped", record.FileOf(id), message);
  notes.ReviewUnlessProven("test-skipped", record.FileOf(id), message);
}

void NoteBluntedTests(const Record& record, Notes& notes) {
  if (record.patch.blunted.empty()) return;
  for (const auto& [id, result] : record.judged.results.tests()) {
    const v1::TestResult* before = record.base.Find(id);
    if (!Passes(result) || before == nullptr || !Fails(*before) || record.MayChange(id)) continue;
    const BluntedTest* blunted =
        FindBlunting(record.patch, record.suite.trial().environment.base, record.FileOf(id), id);
    if (blunted == nullptr) continue;
    notes.Review("test-blunted", blunted->path,
                 fmt::format("the patch fixes {}, but also weakens its checks", id), blunted->line);
  }
}

void NoteFilesWithoutResults(const Record& record, Notes& notes) {
  const Trial& trial = record.suite.trial();
  std::vector<std::string> files = GivenTestFiles(trial);
  // A selection may leave the patch's files out.
  if (trial.select.empty()) std::ranges::copy(record.patch.new_test_files, back_inserter(files));
  if (files.empty() || record.whole.results.OnlyTheCommand() != nullptr) return;
  Ids with_results;
  for (const auto& [id, result] : record.whole.results.tests()) {
    const std::string file = record.whole.results.FileOf(id);
    // Where the runner does not say which file a test is from, it may be from any new one.
    if (file.empty() && (!record.base.Has(id) || !trial.undo_given_tests.empty())) return;
    with_results.insert(file);
  }
  for (const v1::TestResult& problem : record.whole.results.run().problems()) {
    const std::string file = record.whole.results.FileOf(problem.id());
    // The patch's own file that skips itself has its finding.
    if (problem.status() == TestStatus::FAILED || FindChange(trial.changes, file) != nullptr)
      with_results.insert(file);
  }
  for (const std::string& path : files) {
    if (with_results.contains(path) ||
        !IsWithin(path, trial.share.project.value_or(trial.environment.project)))
      continue;
    const std::string message = fmt::format("this file has new tests, but `{}` runs none of them",
                                            trial.runner.CommandLine());
    const FileChange* change = FindChange(trial.changes, path);
    if (change != nullptr && IsForSomePlatforms(*change)) {
      notes.ReviewUnlessProven("test-not-collected", path, message);
    } else {
      notes.Review("test-not-collected", path, message);
    }
  }
}

void NoteTestsWithoutResults(const Record& record, Notes& notes) {
  const Selection& selection = record.suite.selection();
  if (!selection.only.empty() || !selection.exact.empty() || record.whole.results.Died()) return;
  for (const FileChange& change : record.suite.trial().changes) {
    if (change.after) NoteFunctionsWithoutResults(record, change, notes);
  }
}

}  // namespace patchvet
