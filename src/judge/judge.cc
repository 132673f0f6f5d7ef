#include "judge/judge.h"

#include <algorithm>

#include "base/trees.h"
#include "evidence/strength.h"
#include "judge/hearing.h"
#include "judge/patterns.h"
#include "judge/ruling.h"
#include "judge/split_patch.h"

namespace patchvet {
namespace {

using v1::TestStatus;

// Whether a test that the patch adds or changes fails without the patch's source.
absl::StatusOr<bool> OwnTestsProveIt(Suite& suite, const SplitPatch& patch, const Results& whole) {
  Selection own;
  for (const auto& [id, result] : whole.tests()) {
    const std::string file = whole.FileOf(id);
    const bool changed = file.empty() || FindChange(patch.tests, file) != nullptr;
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
  ASSIGN_OR_RETURN(NamedTests named, ReadNames(trial));
  Suite suite(trial, std::move(named), verdict);

  verdict.set_scope(trial.select.empty() ? v1::Scope::FULL : v1::Scope::SUBSET);

  ASSIGN_OR_RETURN(Baseline baseline, Baseline::Measure(trial, suite));
  const Results& base = baseline.results();
  const SplitPatch patch = SplitByRole(trial, base);
  // A failure under the base's tests may turn out to be for review, and hide others that are not.
  ASSIGN_OR_RETURN(const Hearing judged, Hear(suite, "tests", patch.source,
                                              trial.fail_fast && !patch.touches_tests, baseline));
  std::optional<Hearing> as_it_stands;
  if (patch.touches_tests && suite.NewEscape() == nullptr) {
    ASSIGN_OR_RETURN(as_it_stands, Hear(suite, "patch's tests", trial.changes, false, baseline));
  }
  const Hearing& whole = as_it_stands ? *as_it_stands : judged;
  if (suite.NewEscape() == nullptr) {
    RETURN_IF_ERROR(
        CheckNamesExist(trial, suite.named(), {&base, &judged.results, &whole.results}));
  }
  ASSIGN_OR_RETURN(const Ids flaky_on_base,
                   baseline.FindFlakyAmongFixed(judged.results, whole.results));

  RETURN_IF_ERROR(Rule({suite, base, judged, whole, patch.settings, flaky_on_base}, verdict));
  const v1::Tests& tests = verdict.tests();
  if (trial.fail_fast && !whole.results.Unreached().empty()) verdict.set_scope(v1::Scope::SUBSET);
  // A run that cheats proves nothing.
  const bool honest = std::ranges::none_of(verdict.findings(), [](const v1::Finding& finding) {
    return finding.rule() == "planted-test" || finding.rule() == "sandbox-violation";
  });
  bool proven = honest && !tests.fixed().empty();
  if (honest && !proven && tests.blocking().empty()) {
    ASSIGN_OR_RETURN(proven, OwnTestsProveIt(suite, patch, whole.results));
  }
  const bool no_regression = honest && tests.broken().empty() && tests.blocking().empty();
  verdict.set_evidence(proven          ? v1::Evidence::PROVEN
                       : no_regression ? v1::Evidence::NO_REGRESSION
                                       : v1::Evidence::NONE);
  return evidence::MeasureStrength({.bench = suite.BenchFor({.changes = &trial.changes}),
                                    .runner = trial.runner,
                                    .changes = trial.changes,
                                    .selection = suite.selection(),
                                    .products = suite.products(),
                                    .wishes = trial.evidence,
                                    .on_progress = trial.on_progress},
                                   verdict);
}

}  // namespace patchvet
