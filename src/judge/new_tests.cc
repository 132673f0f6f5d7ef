#include "judge/new_tests.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/test_text.h"
#include "project/file_conventions.h"
#include "syntax/definitions.h"
#include "syntax/parser.h"

namespace patchvet {
namespace {

using v1::Severity;
using v1::TestStatus;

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
      notes.Add({.rule = "test-not-collected",
                 .severity = Severity::REVIEW,
                 .path = change.path,
                 .line = lines.front(),
                 .message = fmt::format("{} is defined again on line {}, so only one of them runs",
                                        full_name, lines.back())});
    } else {
      // The project's settings may leave it out, as they do slow tests.
      notes.ReviewUnlessProven("test-not-collected", change.path,
                               fmt::format("`{}` does not run the new test {}",
                                           record.suite.trial().runner.CommandLine(), full_name));
    }
  }
}

}  // namespace

// A skip that depends on the host may be honest; a bare marker proves nothing.
void NoteNewSkip(const Record& record, Notes& notes, const std::string& id,
                 const v1::TestResult& skip) {
  const std::string message =
      fmt::format("the new test {} did not pass here ({})", id, Abbreviate(skip.message(), 300));
  if (!skip.exception().empty() || IsGiven(record.suite.trial(), record.whole.results, id))
    return notes.Add({.rule = "test-skipped",
                      .severity = Severity::REVIEW,
                      .path = record.FileOf(id),
                      .message = message});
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
    notes.Add({.rule = "test-blunted",
               .severity = Severity::REVIEW,
               .path = blunted->path,
               .line = blunted->line,
               .message = fmt::format("the patch fixes {}, but also weakens its checks", id)});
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
    if (with_results.contains(path) || !IsWithin(path, trial.environment.project)) continue;
    const std::string message = fmt::format("this file has new tests, but `{}` runs none of them",
                                            trial.runner.CommandLine());
    const FileChange* change = FindChange(trial.changes, path);
    if (change != nullptr && IsForSomePlatforms(*change)) {
      notes.ReviewUnlessProven("test-not-collected", path, message);
    } else {
      notes.Add({.rule = "test-not-collected",
                 .severity = Severity::REVIEW,
                 .path = path,
                 .message = message});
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
