#include "judge/judge.h"

#include <algorithm>

#include "base/path.h"
#include "base/settings.h"
#include "base/trees.h"
#include "judge/hearing.h"
#include "judge/patterns.h"
#include "judge/ruling.h"

namespace patchvet {
namespace {

using v1::TestStatus;

struct SplitPatch {
  ChangeSet source;
  ChangeSet tests;  // With the settings.
  std::vector<std::string> settings;
};

// Whether a file stands where `changes` need a folder, or the other way round.
bool Clashes(const FileChange& change, const ChangeSet& others) {
  return std::ranges::any_of(others, [&](const FileChange& other) {
    return IsWithin(other.path, change.path) || IsWithin(change.path, other.path);
  });
}

// Whatever their names, but not source files that have tests within them.
std::set<std::string> FilesWithTests(const Results& base) {
  std::set<std::string> files;
  for (const auto& [id, result] : base.tests()) {
    if (!base.run().examples().contains(id)) {
      files.insert(base.Qualified(id.substr(0, id.find("::"))));
    }
  }
  return files;
}

SplitPatch SplitByRole(const Trial& trial, const Results& base) {
  const std::set<std::string> with_tests = FilesWithTests(base);
  const std::string own_settings = JoinPath(trial.bench.project, kSettingsFileName);
  SplitPatch patch;
  for (const FileChange& change : trial.changes) {
    FileRole role = trial.runner.RoleOf(change, trial.bench.base);
    if (change.path == own_settings) role = FileRole::kSettings;
    if (role == FileRole::kSource && with_tests.contains(JoinPath(trial.bench.root, change.path))) {
      role = FileRole::kTests;
    }
    (role == FileRole::kSource ? patch.source : patch.tests).push_back(change);
    if (role == FileRole::kSettings) patch.settings.push_back(change.path);
  }
  // A file or link in place of a folder of tests would replace the base's tests.
  std::erase_if(patch.source, [&](const FileChange& change) {
    const bool replaces_folder =
        change.after && trial.bench.base.Mode(change.path) == FileMode::kFolder;
    return replaces_folder && Clashes(change, patch.tests);
  });
  return patch;
}

// Whether a test that the patch adds or changes fails without the patch's source.
absl::StatusOr<bool> OwnTestsProveIt(const Trial& trial, Suite& suite, const SplitPatch& patch,
                                     const Results& whole) {
  Selection own;
  for (const auto& [id, result] : whole.tests()) {
    const std::string file = whole.Qualified(id.substr(0, id.find("::")));
    const bool changed = !trial.runner.CanSelect() ||
                         FindChange(patch.tests, RelativePath(file, trial.bench.root)) != nullptr;
    if (changed && result.status() == TestStatus::PASSED) own.exact.push_back(id);
  }
  if (own.exact.empty() || patch.source.empty() || patch.tests.empty()) return false;
  ASSIGN_OR_RETURN(const Results without,
                   suite.Measure({.stage = "proof",
                                  .changes = &patch.tests,
                                  .selection = own,
                                  .fail_fast_except = std::vector<std::string>()}));
  return std::ranges::any_of(
      own.exact, [&](const std::string& id) { return without.StatusOf(id) == TestStatus::FAILED; });
}

}  // namespace

absl::Status Judge(const Trial& trial, v1::Verdict& verdict) {
  ASSIGN_OR_RETURN(Selection selection, ReadSelection(trial));
  Suite suite(trial, std::move(selection), verdict);

  verdict.set_scope(trial.select.empty() ? v1::Scope::FULL : v1::Scope::SUBSET);

  ASSIGN_OR_RETURN(Baseline baseline, Baseline::Measure(trial, suite));
  const Results& base = baseline.results();
  const SplitPatch patch = SplitByRole(trial, base);
  // A failure under the base's tests may turn out to be for review, and hide others that are not.
  const bool touches_tests = !patch.tests.empty();
  ASSIGN_OR_RETURN(const Hearing judged,
                   Hear(suite, "tests", patch.source, trial.fail_fast && !touches_tests, baseline));
  std::optional<Hearing> as_it_stands;
  if (touches_tests) {
    ASSIGN_OR_RETURN(as_it_stands, Hear(suite, "patch's tests", trial.changes, false, baseline));
  }
  const Hearing& whole = as_it_stands ? *as_it_stands : judged;
  RETURN_IF_ERROR(
      CheckNamesExist(trial, suite.selection(), {&base, &judged.results, &whole.results}));
  ASSIGN_OR_RETURN(const Ids flaky_on_base, baseline.FindFlakyAmongFixed(judged.results));

  RETURN_IF_ERROR(Rule(
      {trial, suite.selection(), base, judged, whole, patch.settings, flaky_on_base}, verdict));
  const v1::Tests& tests = verdict.tests();
  if (trial.fail_fast && !whole.results.Unreached().empty()) verdict.set_scope(v1::Scope::SUBSET);
  bool proven = !tests.fixed().empty();
  if (!proven && tests.blocking().empty()) {
    ASSIGN_OR_RETURN(proven, OwnTestsProveIt(trial, suite, patch, whole.results));
  }
  const bool no_regression = tests.broken().empty() && tests.blocking().empty();
  verdict.set_evidence(proven          ? v1::Evidence::PROVEN
                       : no_regression ? v1::Evidence::NO_REGRESSION
                                       : v1::Evidence::NONE);
  return absl::OkStatus();
}

}  // namespace patchvet
