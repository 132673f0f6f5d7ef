#include "judge/proof.h"

#include <algorithm>

#include "base/trees.h"
#include "judge/failures.h"
#include "judge/test_text.h"

namespace patchvet {
namespace {

absl::StatusOr<Ids> FailingWithoutSource(Suite& suite, const SplitPatch& patch,
                                         const Comparison& whole, Ids ids) {
  if (ids.empty()) return ids;
  Suite::Run run{.stage = "proof", .changes = &patch.tests, .selection = Exactly(ids)};
  const auto needs_the_suite = [&](const auto& id) { return whole.need_the_suite.contains(id); };
  Ids running = ids;
  if (std::ranges::any_of(ids, needs_the_suite)) {
    run.selection.reset();
    running.insert(whole.results.order().begin(), whole.results.order().end());
  }
  run.timeout = suite.Patience(whole.results, running);
  ASSIGN_OR_RETURN(const Results without, suite.Measure(run));
  std::erase_if(ids, [&](const std::string& id) {
    return without.Find(id) == nullptr || !Fails(*without.Find(id));
  });
  return ids;
}

}  // namespace

absl::StatusOr<Ids> FindProvingTests(Suite& suite, const SplitPatch& patch, const Results& base,
                                     const Comparison& whole) {
  if (patch.source.empty() || patch.tests.empty()) return Ids();
  Ids own;
  Ids beside;
  for (const auto& [id, result] : whole.results.tests()) {
    if (!Passes(result) || whole.flaky.contains(id)) continue;
    const std::string file = whole.results.FileOf(id);
    const FileChange* change = FindChange(patch.tests, file);
    if (change == nullptr && !file.empty() && base.Has(id)) continue;
    const bool is_own = !base.Has(id) || (change != nullptr && ChangesTest(*change, id));
    (is_own ? own : beside).insert(id);
  }
  ASSIGN_OR_RETURN(Ids proving, FailingWithoutSource(suite, patch, whole, own));
  if (!proving.empty()) return proving;

  // The patch may have added a case to a table, or a check to a helper, that older tests use.
  ASSIGN_OR_RETURN(proving, FailingWithoutSource(suite, patch, whole, beside));
  if (proving.empty()) return proving;
  ASSIGN_OR_RETURN(const Results alone, suite.Measure({.stage = "rerun",
                                                       .changes = &suite.trial().changes,
                                                       .selection = Exactly(proving)}));
  std::erase_if(
      proving, [&](const std::string& id) { return alone.StatusOf(id) != v1::TestStatus::PASSED; });
  return proving;
}

}  // namespace patchvet
