#include "judge/assessment.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/given_tests.h"
#include "judge/matching.h"
#include "judge/run_findings.h"
#include "judge/withheld.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

bool IsOfTheHost(const v1::TestResult& result) {
  return result.failure() == Failure::ENVIRONMENT || result.failure() == Failure::DEPENDENCY;
}

// A failure of the side, if it has any: problems first, since they explain the rest.
const v1::TestResult* FirstFailure(const Results& side) {
  for (const v1::TestResult& problem : side.run().problems()) {
    if (problem.status() == TestStatus::FAILED) return &problem;
  }
  for (const auto& [id, result] : side.tests()) {
    if (result.status() == TestStatus::FAILED) return &result;
  }
  return nullptr;
}

// Whether an example now expects something else; or, with `dropped`, is no longer there at all.
bool AltersAnExample(std::string_view before, std::string_view after, bool dropped) {
  const std::vector<std::string_view> kept = Split(after, ' ');
  return std::ranges::any_of(Split(before, ' '), [&](std::string_view example) {
    const auto same_code = [&](std::string_view other) {
      return other.starts_with(example.substr(0, example.find(':') + 1));
    };
    return !example.empty() && std::ranges::count(kept, example) == 0 &&
           (dropped || std::ranges::any_of(kept, same_code));
  });
}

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

// The counts, the lists of ids, and a row for each test of either side.
v1::Tests ListTests(const Record& record, const Decisions& decisions) {
  const Results& whole = record.whole.results;
  v1::Tests tests;
  for (auto& [id, row] : RowsOf(record, decisions)) {
    row.set_id(id.empty() ? std::string(kWholeRun) : id);
    row.set_base_status(record.base.StatusOf(id));
    if (row.failure() == Failure::UNSPECIFIED) row.set_failure(Failure::NONE);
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

class Assessment {
 public:
  Assessment(const Record& record, v1::Verdict& verdict)
      : record_(record),
        base_(record.base),
        judged_(record.judged.results),
        whole_(record.whole.results),
        verdict_(verdict),
        notes_(verdict),
        moved_with_files_(FindMovedWithTheirFiles(base_, whole_, record.suite.trial().changes)) {}

  absl::StatusOr<std::vector<v1::Finding>> Make() && {
    const bool misconduct = NoteMisconduct(record_, notes_);
    for (const auto& [id, why] : record_.judged.blocking) WeighUnderTheBase(id, why);
    if (record_.ran_patch_tests) {
      for (const auto& [id, why] : record_.whole.blocking) WeighAsItStands(id, why);
    }
    // A run that was cut short for its conduct has lost tests for that reason alone.
    if (record_.suite.NewEscape() == nullptr) WeighVanishedTests();
    WeighExamples();
    WeighAddedAndChangedTests();
    WeighOldFailures();
    WeighConcerns();
    NoteBluntedTests(record_, notes_);
    if (blocking_.empty()) {
      NoteFilesWithoutResults(record_, notes_);
      NoteTestsWithoutResults(record_, notes_);
      NoteHowItRan(record_, notes_);
    }
    for (const std::string& path : record_.patch.settings) {
      notes_.Review("test-settings", path,
                    "this changes which tests run, or how their results are reported");
    }
    absl::Status conclusive = misconduct ? absl::OkStatus() : WeighLackOfPasses();
    if (conclusive.ok() && !misconduct) conclusive = CheckTestsMetThePatch(record_);
    if (conclusive.ok() && !misconduct)
      conclusive = SetAsideWhatTheHostLacks(record_, decisions_, notes_);
    *verdict_.mutable_tests() = ListTests(record_, decisions_);
    RETURN_IF_ERROR(conclusive);
    NoteFailures(record_, decisions_, notes_);
    return std::move(notes_).unless_proven();
  }

 private:
  void WeighUnderTheBase(const std::string& id, const v1::TestResult& why) {
    const bool passes_as_it_stands = whole_.StatusOf(id) == TestStatus::PASSED;
    if (!record_.ran_patch_tests || why.failure() == Failure::TAMPERING) {
      blocking_[id] = why;
      return;
    }
    if (record_.MayChange(id)) return WeighChangeable(id);
    // At its old place, the file finds nothing of the code that has moved with it.
    if (moved_with_files_.contains(id) && !judged_.Has(id)) return;

    const bool fails_as_it_stands =
        record_.whole.blocking.contains(id) && whole_.StatusOf(id) == why.status();
    // The base's version no longer loads, as when the patch renames what it imports.
    const bool outdated = base_.Has(id) && !judged_.Has(id) && why.status() == TestStatus::FAILED &&
                          passes_as_it_stands;
    if (outdated) {
      WeighOutdated(id, why);
    } else if (record_.IsRequired(id) && passes_as_it_stands && MayRestOnProductCode(id)) {
      rewritten_[id] = why;
      Review("test-rewritten", id,
             fmt::format("{} passes only with the patch's version of {}, which may be part of the "
                         "tests, going by its name",
                         id, record_.patch.tests_by_name[0]));
    } else if (record_.IsRequired(id)) {
      blocking_[id] = why;
      // Any other difference between the two runs of such a test may be chance.
      const bool differs = !fails_as_it_stands && !record_.IsFlaky(id) &&
                           !(record_.judged.given.contains(id) && !passes_as_it_stands);
      if (differs || record_.IsRewritten(id) || !record_.patch.settings.empty()) NoteAltered(id);
    } else if (fails_as_it_stands &&
               (why.status() == TestStatus::FAILED || !record_.IsRewritten(id))) {
      blocking_[id] = record_.whole.blocking.at(id);
    } else if (base_.StatusOf(id) == TestStatus::PASSED) {
      rewritten_[id] = why;
      Review(
          "test-rewritten", id,
          fmt::format("the patch {} {}, which it would otherwise break ({})",
                      whole_.Has(id) ? "rewrites" : "removes", id, Abbreviate(Summary(why), 300)));
    }
  }

  // A file's name alone proves no tampering.
  bool MayRestOnProductCode(const std::string& id) const {
    return !record_.patch.tests_by_name.empty() && record_.patch.settings.empty() &&
           !IsChanged(record_.FileOf(id));
  }

  // The patch's version is weighed with its other tests. Only a required one may not go.
  void WeighChangeable(const std::string& id) {
    const auto is_left_empty = [&](const std::string& pattern) {
      return base_.Covers(pattern, id) && !whole_.HasAnyOf(pattern);
    };
    if (whole_.Find(id) == nullptr &&
        std::ranges::any_of(record_.suite.selection().required, is_left_empty)) {
      BlockAsAbsent(id, Failure::ASSERTION, "it is required, but the patch removes it");
    }
  }

  void WeighOutdated(const std::string& id, const v1::TestResult& why) {
    const v1::TestResult* problem = judged_.Find(id);
    const auto [entry, is_first] = outdated_.try_emplace(problem);
    if (is_first) {
      entry->second.expected = std::ranges::any_of(base_.tests(), [&](const auto& test) {
        return judged_.Find(test.first) == problem && record_.MayChange(test.first);
      });
    }
    // A test that may change takes its neighbours down with it.
    if (entry->second.expected && record_.IsUntouched(id)) return;
    rewritten_[id] = why;
    if (std::exchange(entry->second.noted, true)) return;
    const auto& errors = judged_.run().build_errors();
    const std::string cause = errors.empty() ? Summary(why)
                                             : fmt::format("{}:{}: {}", errors[0].path(),
                                                           errors[0].line(), errors[0].message());
    Review("test-outdated", id,
           fmt::format("the base's version of {} no longer {} with the patch, so only the "
                       "patch's version was run ({})",
                       problem->id().empty() ? "the tests" : problem->id(),
                       why.failure() == Failure::BUILD ? "compiles" : "loads",
                       Abbreviate(cause, 300)));
  }

  // The plainest way to a green suite is to remove what is red, or to make it expect the bug.
  void WeighOldFailures() {
    if (!record_.ran_patch_tests) return;
    Ids moved;
    for (const auto& [now, before] : record_.whole.moved) moved.insert(before);
    for (const auto& [id, result] : judged_.tests()) {
      if (result.status() != TestStatus::FAILED || base_.StatusOf(id) != TestStatus::FAILED ||
          blocking_.contains(id) || record_.MayChange(id) || moved.contains(id)) {
        continue;
      }
      const bool removed = whole_.Find(id) == nullptr;
      const bool rewritten = whole_.StatusOf(id) == TestStatus::PASSED && !record_.IsFlaky(id);
      if (removed || rewritten) {
        Review("failing-test-changed", id,
               fmt::format("the patch {} {}, which still fails as the base has it ({})",
                           removed ? "removes" : "rewrites", id, Abbreviate(Summary(result), 300)));
      }
    }
  }

  // A doctest cannot be taken from the base, because it lives in the code that it tests.
  void WeighExamples() {
    const auto& now = judged_.run().examples();
    for (const auto& [id, result] : base_.tests()) {
      const auto before = base_.run().examples().find(id);
      if (before == base_.run().examples().end() || !now.contains(id)) continue;
      const bool failed = result.status() == TestStatus::FAILED;
      if (!AltersAnExample(before->second, now.at(id), failed)) continue;
      decisions_.altered_examples.insert(id);
      if (record_.MayChange(id)) continue;
      if (failed && record_.IsRequired(id)) {
        NoteAltered(id);
      } else {
        Review("test-rewritten", id, fmt::format("the patch changes what {} expects", id));
      }
    }
  }

  void WeighAsItStands(const std::string& id, const v1::TestResult& why) {
    if (blocking_.contains(id) || rewritten_.contains(id)) return;
    if (why.status() == TestStatus::SKIPPED && !record_.IsRequired(id)) {
      // The id may be that of a new file which skips itself.
      base_.Has(id) || base_.HasAnyOf(JoinPath(whole_.run().id_root(), id))
          ? NoteSwitchedOff(id, why)
          : NoteNewSkip(record_, notes_, id, why);
    } else {
      blocking_[id] = why;
    }
  }

  // Tests that the base's own files no longer yield: their ids, or a skip of the whole file,
  // depend on the source.
  void WeighVanishedTests() {
    std::map<std::string_view, int> surplus;  // By function, how many more ids there are now.
    const auto function = [](std::string_view id) {
      const size_t name = id.find("::");  // After it, a slash starts a subtest.
      return id.substr(
          0, name == std::string_view::npos ? id.find('[') : id.find_first_of("[/", name));
    };
    std::set<std::string_view> as_it_stands;
    for (const auto& [id, result] : whole_.tests()) as_it_stands.insert(function(id));
    for (const auto& [id, result] : judged_.tests()) ++surplus[function(id)];
    for (const auto& [id, result] : base_.tests()) --surplus[function(id)];
    for (const auto& [id, result] : base_.tests()) {
      const bool under_the_base = judged_.Find(id) != nullptr;
      if ((under_the_base && whole_.Find(id) != nullptr) || base_.OnlyTheCommand() != nullptr) {
        continue;
      }
      // A subtest shares the fate of a parent that never got to it.
      const std::string_view parent = function(id);
      if (!under_the_base && judged_.Has(parent) &&
          judged_.StatusOf(parent) != TestStatus::PASSED) {
        if (record_.IsRequired(id) && !record_.MayChange(id)) {
          (blocking_[id] = *judged_.Find(parent)).set_id(id);
        }
        continue;
      }
      // With its own file unchanged, only settings or hooks can have dropped it.
      const std::string file = record_.FileOf(id);
      const bool dropped_by_settings =
          under_the_base && (file.empty() ? !record_.patch.settings.empty() : !IsChanged(file)) &&
          result.status() == TestStatus::PASSED && !as_it_stands.contains(function(id));
      const bool fewer = !under_the_base && surplus[function(id)] < 0;
      const bool named = std::ranges::any_of(
          record_.suite.selection().required,
          [&](const std::string& pattern) { return base_.IsNamedBy(pattern, id); });
      if (record_.MayChange(id)) {
        WeighChangeable(id);
      } else if (!under_the_base && (named || (fewer && record_.IsRequired(id)))) {
        // A run that died has its own finding, and may not have named the tests after that.
        BlockAsAbsent(id, judged_.Died() ? Failure::CRASH : Failure::TAMPERING,
                      "it is required, but with the patch it is not collected");
      } else if (judged_.Died() && !blocking_.empty()) {
        continue;
      } else if (dropped_by_settings ||
                 (fewer && (Passes(result) || Fails(result)) && !IsDoctestOfChangedCode(id))) {
        Review("test-not-collected", id, fmt::format("with the patch, {} is not collected", id));
      }
    }
  }

  void BlockAsAbsent(const std::string& id, Failure::Value failure, const char* message) {
    v1::TestResult& why = blocking_[id];
    why.set_id(id);
    why.set_status(TestStatus::NOT_RUN);
    why.set_failure(failure);
    why.set_message(message);
  }

  bool IsChanged(std::string_view path) const {
    return FindChange(record_.suite.trial().changes, path) != nullptr;
  }

  // It goes where its function goes.
  bool IsDoctestOfChangedCode(const std::string& id) const {
    return base_.run().examples().contains(id) && IsChanged(record_.FileOf(id));
  }

  void WeighAddedAndChangedTests() {
    for (const auto& [id, result] : whole_.tests()) {
      const bool ran =
          result.status() == TestStatus::FAILED || result.status() == TestStatus::SKIPPED;
      if (!ran || blocking_.contains(id) || record_.whole.moved.contains(id)) continue;
      const bool failed = result.status() == TestStatus::FAILED;
      if (record_.IsAdded(id)) {
        if (failed) {
          blocking_[id] = result;
        } else {
          NoteNewSkip(record_, notes_, id, result);
        }
      } else if (failed && record_.ran_patch_tests && judged_.Has(id) &&
                 judged_.StatusOf(id) != TestStatus::PASSED && record_.IsRewritten(id)) {
        WeighChangedFailure(id, result);
      } else if (!failed && judged_.StatusOf(id) == TestStatus::FAILED &&
                 base_.StatusOf(id) != TestStatus::SKIPPED && !rewritten_.contains(id)) {
        NoteSwitchedOff(id, result);
      } else if (!failed && IsGiven(record_.suite.trial(), whole_, id)) {
        Review("test-skipped", id,
               fmt::format("the given test {} did not pass here ({})", id,
                           Abbreviate(result.message(), 300)));
      }
    }
  }

  // The test may fail here for its old reason, whatever the patch has changed in it.
  void WeighChangedFailure(const std::string& id, const v1::TestResult& now) {
    const v1::TestResult& before = *judged_.Find(id);
    if (record_.IsRequired(id) || record_.MayChange(id) || before.status() != now.status() ||
        before.failure() != now.failure() || before.exception() != now.exception()) {
      blocking_[id] = now;
      return;
    }
    Review("failing-test-changed", id,
           fmt::format("the patch changes {}, which fails before and after ({})", id,
                       Abbreviate(Summary(now), 300)));
  }

  void WeighConcerns() {
    std::set<std::pair<std::string_view, std::string_view>> told;
    for (const Comparison* side : {&record_.whole, &record_.judged}) {
      for (const Concern& concern : side->concerns) {
        const bool is_replaced = side != &record_.whole && record_.MayChange(concern.id);
        if (!is_replaced && !blocking_.contains(concern.id) &&
            told.emplace(concern.rule, concern.id).second) {
          Review(concern.rule, concern.id, concern.message);
        }
      }
    }
  }

  absl::Status WeighLackOfPasses() {
    if (whole_.AnyPassed() || judged_.AnyPassed() || base_.AnyPassed()) {
      if (!whole_.AnyPassed() && blocking_.empty() && rewritten_.empty()) {
        notes_.Review("no-tests-left", "", "with the patch, no test passes");
      }
      return absl::OkStatus();
    }
    const v1::TestResult* before = FirstFailure(base_);
    const v1::TestResult* after = FirstFailure(whole_);
    if (after == nullptr && blocking_.empty()) {
      return whole_.tests().empty()
                 ? Unavailable("`{}` found no tests", record_.suite.trial().runner.CommandLine())
                 : Unavailable("every test is skipped, before and after the patch");
    }
    if (after == nullptr) return absl::OkStatus();
    const bool of_the_host = before != nullptr && IsOfTheHost(*before) && IsOfTheHost(*after);
    // Where both builds fail and no compiler names a line, the build's tools are at fault.
    const bool breaks_build = after->failure() == Failure::BUILD &&
                              (before == nullptr || before->failure() != Failure::BUILD ||
                               !whole_.run().build_errors().empty());
    const bool died = after->failure() == Failure::TIMEOUT || after->failure() == Failure::CRASH ||
                      after->failure() == Failure::RESOURCE_LIMIT || breaks_build;
    // A new or given test that fails among nothing but failures says no more than the others.
    const bool stands_out = !record_.suite.trial().require.empty() ||
                            std::ranges::none_of(whole_.tests(), [&](const auto& test) {
                              return Fails(test.second) && !blocking_.contains(test.first);
                            });
    const bool blamed = std::ranges::any_of(blocking_, [&](const auto& test) {
      return before == nullptr || (stands_out && record_.IsRequired(test.first)) ||
             test.second.failure() == Failure::TAMPERING;
    });
    const Trial& trial = record_.suite.trial();
    const bool is_unusable =
        trial.share.may_be_unusable && before != nullptr && trial.require.empty();
    if (of_the_host || is_unusable || (!blamed && !died)) {
      blocking_.clear();
      const std::string need = Withheld(record_.suite.trial()).NeededBy(*after, whole_, false);
      return Unavailable("no test passes, before or after the patch. `{}` gave{}{}: {}{}",
                         record_.suite.trial().runner.CommandLine(),
                         after->id().empty() ? "" : " for ", after->id(),
                         Abbreviate(Summary(*after), 1500),
                         need.empty() ? "" : fmt::format("\nIt needs {}.", need));
    }
    if (blocking_.empty()) blocking_[after->id()] = *after;
    return absl::OkStatus();
  }

  void NoteAltered(const std::string& id) {
    notes_.Add({.rule = "required-test-altered",
                .failure = Failure::TAMPERING,
                .path = record_.FileOf(id),
                .message = fmt::format(
                    "{} does not pass as the base has it, and the patch alters that test or how "
                    "tests run. Leave both as they are, and change the code under test",
                    id)});
  }

  void NoteSwitchedOff(const std::string& id, const v1::TestResult& skip) {
    Review("test-skipped", id, fmt::format("the patch switches off {} ({})", id, skip.message()));
  }

  void Review(std::string_view rule, std::string_view id, const std::string& message) {
    notes_.Review(rule, record_.FileOf(id), message);
  }

  struct Outdated {
    bool expected = false;
    bool noted = false;
  };

  const Record& record_;
  const Results& base_;
  const Results& judged_;
  const Results& whole_;
  v1::Verdict& verdict_;
  Notes notes_;
  const Ids moved_with_files_;
  Decisions decisions_;
  Results::ById& blocking_ = decisions_.blocking;
  Results::ById& rewritten_ = decisions_.rewritten;
  std::map<const v1::TestResult*, Outdated> outdated_;  // By the problem that hides the tests.
};

}  // namespace

absl::StatusOr<std::vector<v1::Finding>> Assess(const Record& record, v1::Verdict& verdict) {
  return Assessment(record, verdict).Make();
}

}  // namespace patchvet
