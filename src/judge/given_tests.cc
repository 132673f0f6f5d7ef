#include "judge/given_tests.h"

#include <algorithm>
#include <ranges>

#include <re2/re2.h>

#include "base/trees.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "project/classifier.h"
#include "project/test_code.h"
#include "runners/captures.h"

namespace patchvet {
namespace {

bool MustPass(const Trial& trial) {
  return trial.require.empty() && !trial.share.others_have_required &&
         !trial.undo_given_tests.empty();
}

// The given tests may shift the lines of older ones.
std::string FailureOf(const Results& side, const std::string& id) {
  static const LazyRE2 kLine = {R"((:|line )\d+)"};
  return ReplaceMatches(SignatureOf(*side.Find(id)), *kLine, "");
}

}  // namespace

bool IsGiven(const Trial& trial, const Results& side, const std::string& id) {
  if (!MustPass(trial)) return false;
  const FileChange* change = FindChange(trial.undo_given_tests, side.FileOf(id));
  return change != nullptr && ChangesTest(*change, id);
}

std::vector<std::string> GivenTestFiles(const Trial& trial) {
  std::vector<std::string> files;
  if (!MustPass(trial)) return files;
  Classifier kinds(trial.environment.base, trial.environment.base, trial.environment.project);
  for (const FileChange& undo : trial.undo_given_tests) {
    if (undo.before && trial.share.owns(undo.path) &&
        DefinesTests(undo.path, undo.before->content) &&
        kinds.HoldsOwnTests(undo.path, trial.undo_given_tests)) {
      files.push_back(undo.path);
    }
  }
  return files;
}

absl::StatusOr<Ids> FindGivenFailures(Suite& suite, const Results& base, const Results& patched,
                                      const Ids& left_out) {
  const Trial& trial = suite.trial();
  Ids given;
  if (!MustPass(trial)) return given;
  Results::ById open;
  const auto sort_in = [&](const v1::TestResult& result) {
    if (result.status() != v1::TestStatus::FAILED || left_out.contains(result.id())) return;
    const std::string file = patched.FileOf(result.id());
    if (!file.empty() && !trial.share.owns(file)) return;
    if (IsGiven(trial, patched, result.id())) {
      given.insert(result.id());
    } else {
      open[result.id()] = result;
    }
  };
  std::ranges::for_each(patched.run().problems(), sort_in);
  const bool has_problems = !open.empty();
  for (const auto& [id, result] : patched.tests()) sort_in(result);

  // An old test may fail only in its place in the suite, or with other values each time.
  std::map<std::string, std::string> earlier;
  for (const bool alone : {!has_problems, false}) {
    if (open.empty()) break;
    Suite::Run run{.stage = "base without the given tests",
                   .changes = &trial.undo_given_tests,
                   .selection = suite.DefaultSelection()};
    if (alone) run.selection = Exactly(std::views::keys(open));
    ASSIGN_OR_RETURN(const Results original, suite.Measure(run));
    std::erase_if(open, [&](const auto& test) {
      const auto& [id, now] = test;
      if (!patched.Has(id)) return original.HasProblemLike(now);
      if (!original.Has(id) || original.StatusOf(id) != v1::TestStatus::FAILED) return false;
      const std::string failure = FailureOf(original, id);
      // A command that is one test and fails anyway leaves no test that passes, and so no verdict.
      return !base.Has(id) || patched.OnlyTheCommand() != nullptr ||
             FailureOf(base, id) == failure ||
             earlier.try_emplace(id, failure).first->second != failure;
    });
  }
  for (const auto& [id, result] : open) given.insert(id);
  return given;
}

}  // namespace patchvet
