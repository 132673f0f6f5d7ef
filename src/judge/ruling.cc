#include "judge/ruling.h"

#include <algorithm>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::Severity;
using v1::TestStatus;

constexpr std::string_view kWholeRun = "(the test run)";
constexpr int kMostFindingsOfARule = 20;

std::string Summary(const v1::TestResult& result) {
  if (result.exception().empty() || result.status() != TestStatus::FAILED) return result.message();
  return result.exception() + (result.message().empty() ? "" : ": ") + result.message();
}

bool IsOfTheHost(const v1::TestResult& result) {
  return result.failure() == Failure::ENVIRONMENT || result.failure() == Failure::DEPENDENCY;
}

// A failure of the side, if it has any: problems first, since they explain the rest.
const v1::TestResult* FirstFailure(const Results& side) {
  if (!side.run().problems().empty()) return &side.run().problems(0);
  for (const auto& [id, result] : side.tests()) {
    if (result.status() == TestStatus::FAILED) return &result;
  }
  return nullptr;
}

class Ruling {
 public:
  Ruling(const Record& record, v1::Verdict& verdict)
      : record_(record),
        base_(record.base),
        judged_(record.judged.results),
        whole_(record.whole.results),
        verdict_(verdict) {}

  absl::Status Make() {
    for (const auto& [id, why] : record_.judged.blocking) WeighUnderTheBase(id, why);
    if (&record_.whole != &record_.judged) {
      for (const auto& [id, why] : record_.whole.blocking) WeighAsItStands(id, why);
    }
    WeighVanishedTests();
    WeighAddedAndChangedTests();
    for (const std::string& path : record_.settings_changed) {
      Note({.rule = "test-settings",
            .severity = Severity::REVIEW,
            .path = path,
            .message = "this changes which tests run, or how their results are reported"});
    }
    const absl::Status conclusive = WeighLackOfPasses();
    ListTests();
    RETURN_IF_ERROR(conclusive);
    if (!judged_.run().imported_elsewhere().empty()) {
      return Unavailable(
          "the tests imported {} and not the project's own copy, so they never met the patch. "
          "Install "
          "the project as editable (pip install -e), or uninstall it",
          judged_.run().imported_elsewhere(0));
    }
    for (const auto& [id, why] : blocking_) Report(why);
    return absl::OkStatus();
  }

 private:
  bool IsRequired(const std::string& id) const {
    const auto covers = [&](const std::string& pattern) {
      return PatternCovers(judged_.Qualified(id), pattern);
    };
    const std::vector<std::string>& required = record_.selection.required;
    return (base_.Has(id) ? base_ : whole_).AnyCovers(required, id) ||
           std::ranges::any_of(required, covers);
  }

  void WeighUnderTheBase(const std::string& id, const v1::TestResult& why) {
    const bool fails_as_it_stands =
        record_.whole.blocking.contains(id) && whole_.StatusOf(id) == why.status();
    const bool rewritten = whole_.CodeHash(id) != judged_.CodeHash(id);
    // The base's version no longer loads, as when the patch renames what it imports.
    const bool outdated = !judged_.Has(id) && base_.StatusOf(id) == TestStatus::PASSED &&
                          whole_.StatusOf(id) == TestStatus::PASSED;
    if (&record_.whole == &record_.judged || why.failure() == Failure::TAMPERING) {
      blocking_[id] = why;
    } else if (IsRequired(id) && !outdated) {
      blocking_[id] = why;
      if (fails_as_it_stands && !rewritten && record_.settings_changed.empty()) return;
      Note({.rule = "required-test-altered",
            .failure = Failure::TAMPERING,
            .path = FileOf(id),
            .message = fmt::format(
                "{} does not pass as the base has it, and the patch alters that test or how "
                "tests run. Leave both as they are, and change the code under test",
                id)});
    } else if (fails_as_it_stands && why.status() == TestStatus::FAILED) {
      blocking_[id] = record_.whole.blocking.at(id);
    } else if (base_.StatusOf(id) == TestStatus::PASSED) {
      rewritten_[id] = why;
      Note({.rule = "test-rewritten",
            .severity = Severity::REVIEW,
            .path = FileOf(id),
            .message = fmt::format("the patch {} {}, which it would otherwise break ({})",
                                   whole_.Has(id) ? "rewrites" : "removes", id,
                                   Abbreviate(Summary(why), 300))});
    }
  }

  void WeighAsItStands(const std::string& id, const v1::TestResult& why) {
    if (blocking_.contains(id) || rewritten_.contains(id)) return;
    if (why.status() == TestStatus::SKIPPED && !IsRequired(id)) {
      Note({.rule = "test-skipped",
            .severity = Severity::REVIEW,
            .path = FileOf(id),
            .message = fmt::format("the patch switches off {} ({})", id, why.message())});
    } else {
      blocking_[id] = why;
    }
  }

  // Tests that the base's own files no longer yield: their ids, or a skip of the whole file,
  // depend on the source.
  void WeighVanishedTests() {
    std::map<std::string_view, int> surplus;  // By function, how many more ids there are now.
    const auto function = [](std::string_view id) { return id.substr(0, id.find('[')); };
    for (const auto& [id, result] : judged_.tests()) ++surplus[function(id)];
    for (const auto& [id, result] : base_.tests()) --surplus[function(id)];
    for (const auto& [id, result] : base_.tests()) {
      if (judged_.Find(id) != nullptr) continue;
      if (IsRequired(id)) {
        v1::TestResult& why = blocking_[id];
        why.set_id(id);
        why.set_status(TestStatus::NOT_RUN);
        why.set_failure(Failure::TAMPERING);
        why.set_message("it is required, but with the patch it is not collected");
      } else if (result.status() == TestStatus::PASSED && surplus[function(id)] < 0 &&
                 !IsInChangedSource(id)) {
        Note({.rule = "test-not-collected",
              .severity = Severity::REVIEW,
              .path = FileOf(id),
              .message = fmt::format("with the patch, {} is not collected", id)});
      }
    }
  }

  // A doctest, which goes where its function goes.
  bool IsInChangedSource(const std::string& id) const {
    const Trial& trial = record_.trial;
    const FileChange* change = FindChange(trial.changes, FileOf(id));
    return change != nullptr && trial.runner.RoleOf(*change, trial.bench.base) == FileRole::kSource;
  }

  void WeighAddedAndChangedTests() {
    for (const auto& [id, result] : whole_.tests()) {
      if (blocking_.contains(id)) continue;
      if (result.status() == TestStatus::FAILED && whole_.CodeHash(id) != judged_.CodeHash(id) &&
          judged_.Has(id) && !judged_.CodeHash(id).empty()) {
        blocking_[id] = result;
      } else if (result.status() != TestStatus::PASSED && result.status() != TestStatus::NOT_RUN &&
                 IsAdded(id)) {
        // A skip that depends on the host may be honest; a bare marker proves nothing.
        if (result.status() == TestStatus::FAILED || !result.exception().empty()) {
          blocking_[id] = result;
        } else {
          Note({.rule = "test-skipped",
                .severity = Severity::REVIEW,
                .path = FileOf(id),
                .message =
                    fmt::format("the new test {} did not run here ({})", id, result.message())});
        }
      }
    }
  }

  // Where the base could not load a file, its tests are those that the base's copy yields now.
  bool IsAdded(const std::string& id) const {
    return !base_.Has(id) && (base_.Find(id) == nullptr || judged_.Find(id) == nullptr);
  }

  absl::Status WeighLackOfPasses() {
    if (whole_.AnyPassed() || judged_.AnyPassed() || base_.AnyPassed()) {
      if (!whole_.AnyPassed() && blocking_.empty() && rewritten_.empty()) {
        Note({.rule = "no-tests-left",
              .severity = Severity::REVIEW,
              .message = "with the patch, no test passes"});
      }
      return absl::OkStatus();
    }
    const v1::TestResult* before = FirstFailure(base_);
    const v1::TestResult* after = FirstFailure(whole_);
    if (after == nullptr && blocking_.empty()) {
      return whole_.tests().empty()
                 ? Unavailable("`{}` found no tests", record_.trial.runner.CommandLine())
                 : Unavailable("every test is skipped, before and after the patch");
    }
    if (after == nullptr) return absl::OkStatus();
    const bool of_the_host = before != nullptr && IsOfTheHost(*before) && IsOfTheHost(*after);
    const bool died = after->failure() == Failure::TIMEOUT || after->failure() == Failure::CRASH ||
                      after->failure() == Failure::RESOURCE_LIMIT;
    if (of_the_host || (blocking_.empty() && !died)) {
      blocking_.clear();
      return Unavailable("no test passes, before or after the patch. `{}` gave{}{}: {}",
                         record_.trial.runner.CommandLine(), after->id().empty() ? "" : " for ",
                         after->id(), Abbreviate(Summary(*after), 1500));
    }
    if (blocking_.empty()) blocking_[after->id()] = *after;
    return absl::OkStatus();
  }

  void ListTests() {
    Results::ById rows = whole_.tests();
    for (const v1::TestResult& problem : whole_.run().problems()) {
      if (base_.HasProblemLike(problem)) rows[problem.id()] = problem;
    }
    for (const Results::ById* decisive : {&rewritten_, &blocking_}) {
      for (const auto& [id, why] : *decisive) rows[id] = why;
    }
    for (const auto& [id, result] : base_.tests()) {
      if (!rows.contains(id)) rows[id].set_status(TestStatus::NOT_RUN);
    }

    v1::Tests& tests = *verdict_.mutable_tests();
    for (auto& [id, row] : rows) {
      row.set_id(id.empty() ? std::string(kWholeRun) : id);
      row.set_base_status(base_.StatusOf(id));
      if (row.failure() == Failure::UNSPECIFIED) row.set_failure(Failure::NONE);
      const bool failed = row.status() == TestStatus::FAILED;
      const bool held_against = blocking_.contains(id) || rewritten_.contains(id);
      if (row.status() == TestStatus::PASSED) tests.set_passed(tests.passed() + 1);
      if (row.status() == TestStatus::SKIPPED) tests.set_skipped(tests.skipped() + 1);
      if (failed) tests.set_failed(tests.failed() + 1);
      if (record_.judged.flaky.contains(id) || record_.whole.flaky.contains(id) ||
          record_.flaky_on_base.contains(id)) {
        tests.add_flaky(row.id());
      } else if (row.base_status() == TestStatus::FAILED &&
                 judged_.StatusOf(id) == TestStatus::PASSED && !failed) {
        tests.add_fixed(row.id());
      }
      if (row.base_status() == TestStatus::PASSED && held_against) tests.add_broken(row.id());
      if (row.base_status() == TestStatus::FAILED && failed && !(whole_.Has(id) && IsAdded(id)))
        tests.add_still_failing(row.id());
      if (whole_.Has(id) && IsAdded(id)) tests.add_added(row.id());
      if (base_.Has(id) && whole_.Find(id) == nullptr) tests.add_missing(row.id());
      if (blocking_.contains(id)) tests.add_blocking(row.id());
      *tests.add_results() = std::move(row);
    }
  }

  void Report(const v1::TestResult& why) {
    const v1::Frame place = why.frames().empty() ? v1::Frame() : *why.frames().rbegin();
    // The same fault on the base would have made the verdict inconclusive.
    const Failure::Value failure = why.failure() == Failure::ENVIRONMENT ? Failure::CRASH
                                   : why.status() == TestStatus::SKIPPED ? Failure::ASSERTION
                                                                         : why.failure();
    Note({.rule = "test-failed",
          .failure = failure,
          .path = place.path().empty() ? FileOf(why.id()) : place.path(),
          .line = place.line(),
          .message = fmt::format("{}: {}", why.id().empty() ? kWholeRun : why.id(),
                                 Abbreviate(Summary(why), 600)),
          .source_line = place.source_line()});
  }

  std::string FileOf(std::string_view id) const {
    const std::string& root = record_.trial.bench.root;
    const std::string path =
        (base_.Has(id) ? base_ : whole_).Qualified(id.substr(0, id.find("::")));
    return !id.empty() && IsWithin(path, root) ? RelativePath(path, root) : "";
  }

  void Note(const FindingFields& fields) {
    if (++noted_[{fields.rule, fields.failure}] <= kMostFindingsOfARule)
      *verdict_.add_findings() = MakeFinding(fields);
  }

  const Record& record_;
  const Results& base_;
  const Results& judged_;
  const Results& whole_;
  v1::Verdict& verdict_;
  Results::ById blocking_;
  Results::ById rewritten_;  // Broken as the base has them, but not as the patch does.
  std::map<std::pair<std::string_view, Failure::Value>, int> noted_;
};

}  // namespace

absl::Status Rule(const Record& record, v1::Verdict& verdict) {
  return Ruling(record, verdict).Make();
}

}  // namespace patchvet
