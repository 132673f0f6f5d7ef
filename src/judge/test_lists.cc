#include "judge/test_lists.h"

#include "judge/failures.h"

namespace patchvet {
namespace {

using v1::TestStatus;

bool IsFixed(const Record& record, const std::string& id) {
  const v1::TestResult* before = record.base.Find(id);
  const v1::TestResult* now = record.judged.results.Find(id);
  return before != nullptr && now != nullptr && Fails(*before) && Passes(*now);
}

Results::ById RowsOf(const Record& record, const Decisions& decisions) {
  Results::ById rows = record.whole.results.tests();
  for (const v1::TestResult& problem : record.whole.results.run().problems()) {
    if (record.base.HasProblemLike(problem)) rows[problem.id()] = problem;
  }
  for (const Results::ById* decisive : {&decisions.rewritten, &decisions.blocking}) {
    for (const auto& [id, why] : *decisive) rows[id] = why;
  }
  for (const auto& [id, result] : record.base.tests()) {
    if (!rows.contains(id)) rows[id].set_status(TestStatus::NOT_RUN);
  }
  return rows;
}

}  // namespace

v1::Tests ListTests(const Record& record, const Decisions& decisions) {
  const Results& whole = record.whole.results;
  v1::Tests tests;
  for (auto& [id, row] : RowsOf(record, decisions)) {
    row.set_id(id.empty() ? std::string(kWholeRun) : id);
    row.set_base_status(record.base.StatusOf(id));
    if (row.failure() == v1::Failure::UNSPECIFIED) row.set_failure(v1::Failure::NONE);
    const bool failed = row.status() == TestStatus::FAILED;
    const bool blocks = decisions.blocking.contains(id);
    if (row.status() == TestStatus::PASSED) tests.set_passed(tests.passed() + 1);
    if (row.status() == TestStatus::SKIPPED) tests.set_skipped(tests.skipped() + 1);
    if (failed) tests.set_failed(tests.failed() + 1);
    if (record.IsFlaky(id)) {
      tests.add_flaky(row.id());
    } else if (!failed && !decisions.altered_examples.contains(id) && IsFixed(record, id)) {
      tests.add_fixed(row.id());
    }
    if (row.base_status() == TestStatus::PASSED && !record.IsFlaky(id) &&
        (blocks || decisions.rewritten.contains(id))) {
      tests.add_broken(row.id());
    }
    const bool added = whole.Has(id) && record.IsAdded(id);
    const bool failed_before =
        record.whole.moved.contains(id) || (!added && row.base_status() == TestStatus::FAILED);
    if (failed && failed_before) tests.add_still_failing(row.id());
    if (added) tests.add_added(row.id());
    if (record.base.Has(id) && whole.Find(id) == nullptr) tests.add_missing(row.id());
    if (blocks) tests.add_blocking(row.id());
    *tests.add_results() = std::move(row);
  }
  return tests;
}

}  // namespace patchvet
