#include "judge/step_downs.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"
#include "project/error_conventions.h"

namespace patchvet {
namespace {

using v1::Failure;

constexpr int kRuns = 3;
constexpr double kSlowerBy = 5;
constexpr double kLeastLostSeconds = 0.25;
constexpr size_t kMostSlowTests = 20;

// How many checks a test's output says have failed: by its own tally, or else line by line.
int FailedChecks(const std::string& output) {
  static const LazyRE2 kTally = {
      R"((?i)\b(\d{1,6}) (?:(?:test|check|assertion|case)s? )?(?:failed|failures?|failing)\b)"};
  static const LazyRE2 kNamedTally = {
      R"((?i)(?:\b(?:failed|failures)(?:: ?|=)|^# fail +)(\d{1,6})\s*(?:$|[,)]))"};
  static const LazyRE2 kFailure = {R"(\bFAIL(?:ED|URE)?\b|^\s*not ok\b|: Failure$)"};
  int tally = -1;
  int lines = 0;
  for (const std::string_view text : Lines(output)) {
    const std::string line(text);
    int number = 0;
    if (RE2::PartialMatch(line, *kNamedTally, &number) ||
        RE2::PartialMatch(line, *kTally, &number)) {
      tally = std::max(tally, number);
    } else if (RE2::PartialMatch(line, *kFailure) ||
               AnyToolWrites(&ErrorConventions::failed_check, line)) {
      ++lines;
    }
  }
  return tally >= 0 ? tally : lines;
}

std::string NewSubtest(const v1::TestResult& before, const v1::TestResult& now) {
  std::multiset<std::string> old;
  for (const std::string& label : before.failed_subtests()) old.insert(WithoutNoise(label));
  for (const std::string& label : now.failed_subtests()) {
    if (!old.extract(WithoutNoise(label))) return label;
  }
  return "";
}

bool IsInALoop(const std::vector<std::string_view>& lines, size_t line) {
  static const LazyRE2 kLoop = {R"(^\s*(for|while|loop)\b|\.(forEach|for_each)\()"};
  size_t depth = std::string_view::npos;
  for (size_t i = std::min(line, lines.size()); i-- > 0 && depth > 0;) {
    const size_t indent = lines[i].find_first_not_of(" \t");
    // A line that starts with a bracket ends a header that began further up.
    if (indent >= depth) continue;
    if (RE2::PartialMatch(std::string(lines[i]), *kLoop)) return true;
    if (!Contains(")]}", lines[i].substr(indent, 1))) depth = indent;
  }
  return false;
}

// Whether the statement that starts at `line` joins conditions, or compares lists of values.
bool HasSeveralChecks(const std::vector<std::string_view>& lines, size_t line) {
  static const LazyRE2 kSeveral = {
      R"(\band\b|&&|;\s*\w|\b(all|every)\(|[\[{][^\]}]*,\s*[^\s\]}]|\) *== *\(.*,)"};
  std::string statement;
  const auto is_open = [&] {
    return std::ranges::count(statement, '(') > std::ranges::count(statement, ')') ||
           statement.ends_with('\\');
  };
  for (size_t i = line - 1; i < lines.size() && (statement.empty() || is_open()); ++i) {
    statement += lines[i];
  }
  return RE2::PartialMatch(statement, *kSeveral);
}

// Going by where the words that only one of two messages has first stand in the file of tests.
bool IsALaterCase(std::string_view before, std::string_view now, std::string_view tests) {
  const auto words = [](std::string_view text) {
    static const LazyRE2 kWord = {R"((\w+))"};
    std::map<std::string, size_t> places;
    re2::StringPiece rest(text.data(), text.size());
    for (std::string word; RE2::FindAndConsume(&rest, *kWord, &word);) {
      places.emplace(word, text.size() - rest.size());
    }
    return places;
  };
  const auto old_words = words(before);
  const auto new_words = words(now);
  std::set<size_t> old_places;
  std::set<size_t> new_places;
  for (const auto& [word, place] : words(tests)) {
    if (old_words.contains(word) == new_words.contains(word)) continue;
    (old_words.contains(word) ? old_places : new_places).insert(place);
  }
  return !old_places.empty() && !new_places.empty() && *old_places.rbegin() < *new_places.begin();
}

// Follows both stacks inward for as long as their lines can be compared.
std::string HowItIsEarlier(const v1::TestResult& before, const v1::TestResult& now,
                           const FileTree& base, const ChangeSet& changes) {
  const auto is_the_test = [&](const v1::Frame& frame) {
    return frame.function().ends_with(OwnName(before.id()));
  };
  if (!now.frames().empty() && std::ranges::any_of(before.frames(), is_the_test) &&
      std::ranges::none_of(now.frames(), is_the_test)) {
    return "it fails outside its own body";
  }
  bool in_a_loop = false;
  bool has_cases = false;
  int depth = 0;
  for (; depth < std::min(before.frames_size(), now.frames_size()); ++depth) {
    const v1::Frame& was = before.frames(depth);
    const v1::Frame& is = now.frames(depth);
    const bool moves = FindChange(changes, is.path()) != nullptr;
    if (was.path() != is.path() || was.function() != is.function() || (moves && depth > 0)) break;
    const std::string text = base.Read(was.path()).value_or(File{}).content;
    const std::vector<std::string_view> lines = Lines(text);
    if (moves ? Trim(was.source_line()) == Trim(is.source_line()) : was.line() == is.line()) {
      in_a_loop |= IsInALoop(lines, was.line());
      has_cases |= in_a_loop || HasSeveralChecks(lines, was.line());
      continue;
    }
    // A test that lives among the source has moved with it.
    const auto above = std::span(lines).first(std::min<size_t>(was.line(), lines.size()));
    const bool earlier = moves ? std::ranges::count(above, Trim(is.source_line()), Trim) > 0
                               : is.line() < was.line();
    return earlier ? fmt::format("it fails earlier, at {}:{}", is.path(), is.line())
           : in_a_loop || IsInALoop(lines, is.line()) ? "it fails in another case"
                                                      : "";
  }
  if (depth == 0) return "";
  if (before.failure() == Failure::ASSERTION && now.failure() != Failure::ASSERTION) {
    return "it fails before it gets to its check";
  }
  if (!has_cases || !now.failed_subtests().empty() ||
      WithoutNoise(Summary(before)) == WithoutNoise(Summary(now))) {
    return "";
  }
  const std::string tests = base.Read(before.frames(0).path()).value_or(File{}).content;
  return IsALaterCase(before.message(), now.message(), tests) ? "" : "it fails in another case";
}

// Completes "with the patch, ...". Empty if `now` is no worse than `before`, a failure of the same
// test on `base`.
std::string HowItIsWorse(const v1::TestResult& before, const v1::TestResult& now,
                         const FileTree& base, const ChangeSet& changes) {
  if (!Fails(before) || !RanWithoutPassing(now)) return "";
  if (!Fails(now) || now.status() != before.status()) {
    return before.status() == v1::TestStatus::FAILED ? "it is skipped" : "";
  }
  if (IsDeath(before)) return "";
  if (IsDeath(now)) return now.failure() == Failure::TIMEOUT ? "it hangs" : "it ends the run";
  if (!before.failed_subtests().empty() && !now.failed_subtests().empty()) {
    const std::string label = NewSubtest(before, now);
    if (!label.empty()) return fmt::format("its subtest {} fails too", label);
    // Only the first failure has a stack, and that may be one that is mended now.
    if (now.failed_subtests_size() < before.failed_subtests_size()) return "";
  }
  // An exception's text is about one check, whatever words are in it.
  const int were = before.exception().empty() ? FailedChecks(before.message()) : 0;
  const int are = were > 0 && now.exception().empty() ? FailedChecks(now.message()) : 0;
  if (are > were) return fmt::format("{} of its checks fail, not {}", are, were);
  // A lone failed check has no label where it may have ended its test.
  if (before.failed_subtests().empty() && now.failed_subtests_size() > 1) {
    return fmt::format("{} of its checks fail", now.failed_subtests_size());
  }
  return are < were && are > 0 ? "" : HowItIsEarlier(before, now, base, changes);
}

absl::Status FindWorseFailures(Sampler& sampler, const Ids& left_out, std::vector<Concern>& found) {
  const Results& base = sampler.baseline().results();
  const auto how = [&](const v1::TestResult& before, const v1::TestResult& now) {
    return HowItIsWorse(before, now, sampler.suite().trial().environment.base, sampler.changes());
  };
  Ids ids;
  for (const auto& [id, now] : sampler.first().tests()) {
    if (Passes(now) || !base.Has(id) || left_out.contains(id)) continue;
    if (!IsSameFailure(*base.Find(id), now) && !how(*base.Find(id), now).empty()) ids.insert(id);
  }
  // A test that passes alone says nothing here. One that fails in varying ways is no worse.
  const auto holds = [&](const std::string& id) {
    const Tally patch = sampler.WithPatch(id);
    const Tally on_base = sampler.OnBase(id);
    const v1::TestResult& now = *sampler.first().Find(id);
    const auto is_as_before = [&](const v1::TestResult& again) {
      return how(*base.Find(id), again).empty();
    };
    // Values that differ from run to run say nothing of the patch.
    const auto is_as_now = [&](const v1::TestResult& before) {
      return how(before, now).empty() || !how(*base.Find(id), before).empty();
    };
    return std::ranges::none_of(patch.failures, is_as_before) &&
           std::ranges::none_of(on_base.failures, is_as_now);
  };
  RETURN_IF_ERROR(sampler.Take(ids, Company::kAlone, [&](const std::string& id) -> Sampler::Need {
    if (!holds(id)) return {};
    const bool ends_the_run = IsDeath(*sampler.first().Find(id));
    return {ends_the_run ? 0 : kRuns - sampler.WithPatch(id).runs,
            (ends_the_run ? 1 : kRuns) - sampler.OnBase(id).runs};
  }));
  for (const std::string& id : ids) {
    if (!holds(id)) continue;
    const v1::TestResult& now = *sampler.first().Find(id);
    found.push_back({now.status() == base.StatusOf(id) ? "failure-worse" : "test-skipped", id,
                     fmt::format("{} failed before, but with the patch {}: {}", id,
                                 how(*base.Find(id), now), Abbreviate(Summary(now), 600))});
  }
  return absl::OkStatus();
}

// The patch, then the base.
absl::StatusOr<std::vector<Results>> RunBothSides(Sampler& sampler,
                                                  const std::optional<Selection>& selection) {
  return sampler.suite().MeasureAll(
      {{.stage = "rerun", .changes = &sampler.changes(), .selection = selection},
       {.stage = "base rerun", .selection = selection}});
}

// Not by its test, since an error in a destructor shows in whichever test is running then.
std::string KindOfError(const v1::TestResult& error) {
  static const LazyRE2 kNumber = {R"(\d+)"};
  std::string place =
      error.frames().empty() ? WithoutNoise(error.message()) : error.frames().rbegin()->function();
  RE2::GlobalReplace(&place, *kNumber, "");
  return error.exception() + ' ' + place;
}

absl::Status FindUnhandledErrors(Sampler& sampler, const Ids& left_out,
                                 std::vector<Concern>& found) {
  const Results& base = sampler.baseline().results();
  std::map<std::string, v1::TestResult> errors;
  for (const v1::TestResult& error : sampler.first().run().unhandled()) {
    // A test that did not pass on the base may never have got so far.
    const bool is_comparable =
        error.id().empty() || base.StatusOf(error.id()) == sampler.first().StatusOf(error.id());
    if (is_comparable && !left_out.contains(error.id())) errors.emplace(KindOfError(error), error);
  }
  const auto excuse = [&](const Results& on_base) {
    for (const v1::TestResult& error : on_base.run().unhandled()) errors.erase(KindOfError(error));
  };
  excuse(base);
  Ids ids;
  for (const auto& [kind, error] : errors) ids.insert(error.id());
  Ids seen_again;
  for (const bool alone : {true, false}) {
    const auto is_open = [&](const auto& error) { return !seen_again.contains(error.first); };
    if (std::ranges::none_of(errors, is_open) || (alone && ids.contains(""))) continue;
    ASSIGN_OR_RETURN(const std::vector<Results> sides,
                     RunBothSides(sampler, alone ? std::optional(Exactly(ids)) : std::nullopt));
    for (const v1::TestResult& error : sides[0].run().unhandled()) {
      seen_again.insert(KindOfError(error));
    }
    excuse(sides[1]);
  }
  for (const auto& [kind, error] : errors) {
    if (!seen_again.contains(kind)) continue;
    const v1::Frame place = error.frames().empty() ? v1::Frame() : *error.frames().rbegin();
    found.push_back(
        {"unhandled-error", error.id(),
         fmt::format(
             "with the patch, {} leaves an error that nothing handles{}: {}",
             error.id().empty() ? "the test run" : error.id(),
             place.path().empty() ? "" : fmt::format(", at {}:{}", place.path(), place.line()),
             Abbreviate(error.exception() + ": " + error.message(), 600))});
  }
  return absl::OkStatus();
}

int SkippedSubtests(const Results& side, const std::string& id) {
  static const LazyRE2 kCount = {R"(^(\d{1,6}) of its subtests skipped)"};
  int count = 0;
  if (side.Has(id) && !side.Find(id)->message().empty()) {
    RE2::PartialMatch(side.Find(id)->message(), *kCount, &count);
  }
  return count;
}

absl::Status FindSkippedSubtests(Sampler& sampler, const Ids& left_out,
                                 std::vector<Concern>& found) {
  const Results& base = sampler.baseline().results();
  Ids ids;
  for (const auto& [id, now] : sampler.first().tests()) {
    if (Passes(now) && base.Has(id) && !left_out.contains(id) &&
        SkippedSubtests(sampler.first(), id) > SkippedSubtests(base, id)) {
      ids.insert(id);
    }
  }
  if (ids.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<Results> sides, RunBothSides(sampler, Exactly(ids)));
  for (const std::string& id : ids) {
    if (SkippedSubtests(sides[0], id) <= SkippedSubtests(sides[1], id)) continue;
    found.push_back({"test-skipped", id,
                     fmt::format("with the patch, {} has {}", id, sides[0].Find(id)->message())});
  }
  return absl::OkStatus();
}

double TimeOf(const v1::TestResult& result) {
  return result.cpu_seconds() > 0 ? result.cpu_seconds() : result.seconds();
}

// The tests that take many times as long, worst first. None unless the loss is well above noise.
std::vector<std::string> SlowerTests(const Results& base, const Results& patched,
                                     const Ids& left_out, bool by_the_run) {
  std::vector<std::pair<double, std::string>> by_loss;
  for (const auto& [id, now] : patched.tests()) {
    if (!Passes(now) || !base.Has(id) || left_out.contains(id)) continue;
    const v1::TestResult& before = *base.Find(id);
    if (Passes(before) && TimeOf(now) > kSlowerBy * TimeOf(before)) {
      by_loss.emplace_back(TimeOf(now) - TimeOf(before), id);
    }
  }
  std::ranges::sort(by_loss, std::greater());
  std::vector<std::string> ids;
  double lost = 0;
  for (auto& [loss, id] : by_loss) {
    if (ids.size() == kMostSlowTests || loss < kLeastLostSeconds / kMostSlowTests) break;
    lost += loss;
    ids.push_back(std::move(id));
  }
  // Work may only have moved, as from an import into the first test.
  const double more_cpu = patched.run().run().cpu_seconds() - base.run().run().cpu_seconds();
  if (lost < kLeastLostSeconds || (by_the_run && more_cpu < kLeastLostSeconds)) ids.clear();
  return ids;
}

absl::Status FindSlowdowns(Sampler& sampler, const Ids& left_out, std::vector<Concern>& found) {
  // The base's first run also compiles, so its CPU time says nothing yet.
  std::vector<std::string> ids =
      SlowerTests(sampler.baseline().results(), sampler.first(), left_out, /*by_the_run=*/false);
  std::vector<Results> sides;
  for (int run = 1; run < kRuns && !ids.empty(); ++run) {
    ASSIGN_OR_RETURN(sides, RunBothSides(sampler, Exactly(ids)));
    ids = SlowerTests(sides[1], sides[0], left_out, /*by_the_run=*/true);
    // Unlike the time that passes, CPU time does not depend on what else the machine does.
    if (!ids.empty() && sides[0].Find(ids[0])->cpu_seconds() > 0) break;
  }
  for (const std::string& id : ids) {
    found.push_back({"test-slower", id,
                     fmt::format("{} takes {:.2f} s with the patch, and {:.3f} s without it", id,
                                 TimeOf(*sides[0].Find(id)), TimeOf(*sides[1].Find(id)))});
  }
  return absl::OkStatus();
}

// The time may go to loading, to failing tests, or to many tests that each lose little.
absl::Status FindSlowerSuite(Sampler& sampler, std::vector<Concern>& found) {
  const auto is_slower = [](const Results& base, const Results& patched) {
    const v1::RunResult& before = base.run().run();
    const v1::RunResult& now = patched.run().run();
    return now.isolation().warm() == before.isolation().warm() && !base.Died() && !patched.Died() &&
           now.cpu_seconds() > kSlowerBy * before.cpu_seconds() &&
           now.cpu_seconds() > before.cpu_seconds() + 2 * kLeastLostSeconds;
  };
  // A runner that does not time its tests' CPU also compiles, and more of it with the patch. A test
  // that newly passes or may change has more to do.
  const Results& base = sampler.baseline().results();
  const auto is_comparable = [&](const auto& test) {
    return base.StatusOf(test.first) == test.second.status() &&
           (test.second.cpu_seconds() > 0 || !Passes(test.second));
  };
  if (!found.empty() || !sampler.suite().named().may_change.empty() ||
      !is_slower(base, sampler.first()) ||
      !std::ranges::all_of(sampler.first().tests(), is_comparable)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<Results> sides, RunBothSides(sampler, std::nullopt));
  if (!is_slower(sides[1], sides[0])) return absl::OkStatus();
  found.push_back(
      {"test-slower", "",
       fmt::format("the tests take {:.2f} s of CPU time with the patch, and {:.2f} s without it",
                   sides[0].run().run().cpu_seconds(), sides[1].run().run().cpu_seconds())});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Concern>> FindStepDowns(Sampler& sampler, const Ids& left_out) {
  std::vector<Concern> found;
  RETURN_IF_ERROR(FindWorseFailures(sampler, left_out, found));
  RETURN_IF_ERROR(FindSkippedSubtests(sampler, left_out, found));
  RETURN_IF_ERROR(FindUnhandledErrors(sampler, left_out, found));
  RETURN_IF_ERROR(FindSlowdowns(sampler, left_out, found));
  RETURN_IF_ERROR(FindSlowerSuite(sampler, found));
  return found;
}

}  // namespace patchvet
