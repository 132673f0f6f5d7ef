#include "judge/worse_failures.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "judge/test_text.h"
#include "project/error_conventions.h"

namespace patchvet {
namespace {

using v1::Failure;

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

}  // namespace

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

}  // namespace patchvet
