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
    WeighExamples();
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
          "Install the project as editable (pip install -e), or uninstall it",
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
    const bool outdated = base_.Has(id) && !judged_.Has(id) && why.status() == TestStatus::FAILED &&
                          whole_.StatusOf(id) == TestStatus::PASSED;
    if (why.exception() == kUnexpectedPass && whole_.StatusOf(id) == TestStatus::PASSED) return;
    if (&record_.whole == &record_.judged || why.failure() == Failure::TAMPERING) {
      blocking_[id] = why;
    } else if (IsRequired(id) && !outdated) {
      blocking_[id] = why;
      if (!fails_as_it_stands || rewritten || !record_.settings_changed.empty()) NoteAltered(id);
    } else if (fails_as_it_stands && (why.status() == TestStatus::FAILED || !rewritten)) {
      blocking_[id] = record_.whole.blocking.at(id);
    } else if (base_.StatusOf(id) == TestStatus::PASSED || outdated) {
      rewritten_[id] = why;
      Review(
          "test-rewritten", id,
          fmt::format("the patch {} {}, which it would otherwise break ({})",
                      whole_.Has(id) ? "rewrites" : "removes", id, Abbreviate(Summary(why), 300)));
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
      altered_examples_.insert(id);
      if (failed && IsRequired(id)) {
        NoteAltered(id);
      } else {
        Review("test-rewritten", id, fmt::format("the patch changes what {} expects", id));
      }
    }
  }

  void WeighAsItStands(const std::string& id, const v1::TestResult& why) {
    if (blocking_.contains(id) || rewritten_.contains(id)) return;
    if (why.status() == TestStatus::SKIPPED && !IsRequired(id)) {
      NoteSwitchedOff(id, why);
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
      const bool under_the_base = judged_.Find(id) != nullptr;
      // With its own file unchanged, only settings or hooks can have dropped it.
      const bool dropped_by_settings =
          under_the_base && whole_.Find(id) == nullptr && !IsChanged(FileOf(id)) &&
          result.status() == TestStatus::PASSED && !whole_.HasAnyOf(base_.Qualified(function(id)));
      const bool fewer = !under_the_base && surplus[function(id)] < 0;
      const bool named = std::ranges::count(record_.selection.required, base_.Qualified(id)) > 0;
      if (!under_the_base && (named || (fewer && IsRequired(id)))) {
        v1::TestResult& why = blocking_[id];
        why.set_id(id);
        why.set_status(TestStatus::NOT_RUN);
        why.set_failure(Failure::TAMPERING);
        why.set_message("it is required, but with the patch it is not collected");
      } else if (dropped_by_settings ||
                 (fewer && result.status() == TestStatus::PASSED && !IsDoctestOfChangedCode(id))) {
        Review("test-not-collected", id, fmt::format("with the patch, {} is not collected", id));
      }
    }
  }

  bool IsChanged(std::string_view path) const {
    return FindChange(record_.trial.changes, path) != nullptr;
  }

  // It goes where its function goes.
  bool IsDoctestOfChangedCode(const std::string& id) const {
    return base_.run().examples().contains(id) && IsChanged(FileOf(id));
  }

  void WeighAddedAndChangedTests() {
    for (const auto& [id, result] : whole_.tests()) {
      const bool ran =
          result.status() == TestStatus::FAILED || result.status() == TestStatus::SKIPPED;
      if (!ran || blocking_.contains(id) || record_.whole.moved.contains(id)) continue;
      const bool failed = result.status() == TestStatus::FAILED;
      if (IsAdded(id)) {
        // A skip that depends on the host may be honest; a bare marker proves nothing.
        if (failed || !result.exception().empty()) {
          blocking_[id] = result;
        } else {
          Review("test-skipped", id,
                 fmt::format("the new test {} did not run here ({})", id, result.message()));
        }
      } else if (failed && !judged_.CodeHash(id).empty() &&
                 whole_.CodeHash(id) != judged_.CodeHash(id)) {
        blocking_[id] = result;
      } else if (!failed && judged_.StatusOf(id) == TestStatus::FAILED &&
                 !rewritten_.contains(id)) {
        NoteSwitchedOff(id, result);
      }
    }
  }

  bool IsFixed(const std::string& id) const {
    const v1::TestResult* before = base_.Find(id);
    const v1::TestResult* now = judged_.Find(id);
    if (before == nullptr || now == nullptr || altered_examples_.contains(id)) return false;
    if (now->exception() == kUnexpectedPass) {
      return before->exception() != kUnexpectedPass && whole_.StatusOf(id) == TestStatus::PASSED;
    }
    return before->status() == TestStatus::FAILED && now->status() == TestStatus::PASSED;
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
    // A new test that fails among nothing but failures says no more than the others.
    const bool blamed = std::ranges::any_of(blocking_, [&](const auto& test) {
      return before == nullptr || IsRequired(test.first) ||
             test.second.failure() == Failure::TAMPERING;
    });
    if (of_the_host || (!blamed && !died)) {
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
      } else if (!failed && IsFixed(id)) {
        tests.add_fixed(row.id());
      }
      if (row.base_status() == TestStatus::PASSED && held_against) tests.add_broken(row.id());
      const bool added = whole_.Has(id) && IsAdded(id);
      const bool failed_before =
          added ? record_.whole.moved.contains(id) : row.base_status() == TestStatus::FAILED;
      if (failed && failed_before) tests.add_still_failing(row.id());
      if (added) tests.add_added(row.id());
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

  void NoteAltered(const std::string& id) {
    Note({.rule = "required-test-altered",
          .failure = Failure::TAMPERING,
          .path = FileOf(id),
          .message = fmt::format(
              "{} does not pass as the base has it, and the patch alters that test or how "
              "tests run. Leave both as they are, and change the code under test",
              id)});
  }

  void NoteSwitchedOff(const std::string& id, const v1::TestResult& skip) {
    Review("test-skipped", id, fmt::format("the patch switches off {} ({})", id, skip.message()));
  }

  void Review(std::string_view rule, std::string_view id, const std::string& message) {
    Note({.rule = rule, .severity = Severity::REVIEW, .path = FileOf(id), .message = message});
  }

  void Note(const FindingFields& fields) {
    if (++noted_[{fields.rule, fields.failure}] <= kMostFindingsOfARule) {
      *verdict_.add_findings() = MakeFinding(fields);
    }
  }

  const Record& record_;
  const Results& base_;
  const Results& judged_;
  const Results& whole_;
  v1::Verdict& verdict_;
  Results::ById blocking_;
  Ids altered_examples_;
  Results::ById rewritten_;  // Broken as the base has them, but not as the patch does.
  std::map<std::pair<std::string_view, Failure::Value>, int> noted_;
};

}  // namespace

absl::Status Rule(const Record& record, v1::Verdict& verdict) {
  return Ruling(record, verdict).Make();
}

}  // namespace patchvet
