#include "judge/given_tests.h"

#include <algorithm>
#include <ranges>

#include "base/trees.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "project/classifier.h"
#include "project/test_code.h"

namespace patchvet {
namespace {

bool MustPass(const Trial& trial) {
  return trial.require.empty() && !trial.undo_given_tests.empty();
}

}  // namespace

bool IsGiven(const Trial& trial, const Results& side, const std::string& id) {
  if (!MustPass(trial)) return false;
  const FileChange* change = FindChange(trial.undo_given_tests, side.FileOf(id));
  return side.OnlyTheCommand() != nullptr || (change != nullptr && ChangesTest(*change, id));
}

std::vector<std::string> GivenTestFiles(const Trial& trial) {
  std::vector<std::string> files;
  if (!MustPass(trial)) return files;
  Classifier kinds(trial.bench.base, trial.bench.base, trial.bench.project);
  for (const FileChange& undo : trial.undo_given_tests) {
    if (undo.before && DefinesTests(undo.path, undo.before->content) &&
        kinds.HoldsOwnTests(undo.path, trial.undo_given_tests)) {
      files.push_back(undo.path);
    }
  }
  return files;
}

absl::StatusOr<Ids> FindGivenFailures(Suite& suite, const Results& patched, const Ids& left_out) {
  const Trial& trial = suite.trial();
  Ids given;
  if (!MustPass(trial)) return given;
  Results::ById open;
  const auto sort_in = [&](const v1::TestResult& result) {
    if (result.status() != v1::TestStatus::FAILED || left_out.contains(result.id())) return;
    if (IsGiven(trial, patched, result.id())) {
      given.insert(result.id());
    } else {
      open[result.id()] = result;
    }
  };
  std::ranges::for_each(patched.run().problems(), sort_in);
  const bool has_problems = !open.empty();
  for (const auto& [id, result] : patched.tests()) sort_in(result);

  // An old test may fail only in its place in the suite.
  for (const bool alone : {true, false}) {
    if (open.empty() || (alone && has_problems)) continue;
    Suite::Run run{.stage = "base without the given tests",
                   .changes = &trial.undo_given_tests,
                   .selection = suite.UsualSelection()};
    if (alone) run.selection = Exactly(std::views::keys(open));
    ASSIGN_OR_RETURN(const Results original, suite.Measure(run));
    std::erase_if(open, [&](const auto& test) {
      const auto& [id, now] = test;
      if (!patched.Has(id)) return original.HasProblemLike(now);
      return original.Has(id) && !Passes(*original.Find(id)) &&
             original.Find(id)->failed_subtests_size() >= now.failed_subtests_size();
    });
  }
  for (const auto& [id, result] : open) given.insert(id);
  return given;
}

}  // namespace patchvet
