#include "gates/cheating/test_texts.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/cheating/dialect.h"
#include "gates/file_kinds.h"

namespace patchvet {
namespace {

using syntax::Constant;

constexpr size_t kLargestText = 1 << 20;
constexpr size_t kMostBytes = 32 << 20;
constexpr size_t kMostPlacesInAText = 200;
constexpr size_t kMostNamesTried = 8;
// How far from an input the other inputs and the answer may stand.
constexpr size_t kLinesAround = 6;
constexpr size_t kLongestLine = 2000;

bool IsDigit(char c) { return absl::ascii_isdigit(c); }
bool IsWordPart(char c) { return c == '_' || absl::ascii_isalnum(c); }

// Without backslashes before quotes and separators within numbers, which are a matter of style.
std::string Plain(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = i + 1 < text.size() ? text[i + 1] : ' ';
    const bool is_separator =
        (text[i] == '_' || text[i] == '\'') && i > 0 && IsDigit(text[i - 1]) && IsDigit(next);
    if (!is_separator && (text[i] != '\\' || (next != '"' && next != '\''))) plain += text[i];
  }
  return plain;
}

bool StandsAlone(std::string_view text, size_t at, const Constant& constant) {
  const char before = at > 0 ? text[at - 1] : '\n';
  size_t end = at + constant.value.size();
  if (constant.kind == Constant::kNumber) {
    while (end < text.size() && (IsWordPart(text[end]) || text[end] == '.')) ++end;
    std::string_view whole = text.substr(at, end - at);
    if (const size_t dot = whole.rfind('.');
        dot != std::string_view::npos && (dot + 1 == whole.size() || !IsDigit(whole[dot + 1]))) {
      whole = whole.substr(0, dot);
    }
    return !IsWordPart(before) && before != '.' && syntax::PlainNumber(whole) == constant.value;
  }
  const char after = end < text.size() ? text[end] : '\n';
  if (constant.kind == Constant::kWord) return !IsWordPart(before) && !IsWordPart(after);
  if (Contains("\"'`", {&before, 1}) && after == before) return true;
  // A field of CSV, in a file or an annotation.
  const bool follows_comma = before == ',' || (before == ' ' && at > 1 && text[at - 2] == ',');
  return (follows_comma && Contains("\"\r\n", {&after, 1})) ||
         (Contains("\"\n", {&before, 1}) && after == ',');
}

size_t FindAlone(std::string_view text, const Constant& constant, size_t from = 0) {
  size_t at = text.find(constant.value, from);
  while (at != std::string_view::npos && !StandsAlone(text, at, constant)) {
    at = text.find(constant.value, at + 1);
  }
  return at;
}

// The same for all rows of a table, and for assertions that differ only in their literals.
std::string Shape(std::string_view line) {
  std::string shape;
  char quote = 0;
  for (const char c : line) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && !IsDigit(c) && !Contains(" \t-.,", {&c, 1})) {
      shape += c;
    }
  }
  return shape;
}

bool StartsATest(std::string_view line) {
  static const RE2 start(fmt::format(R"(^\s*({}))", InAnyLanguage(&CheatingDialect::test_starts)),
                         RE2::Latin1);
  return RE2::PartialMatch(line, start);
}

// The line at `at` and those around it, as far as they belong to the same case of the same test.
std::string CaseAround(std::string_view text, size_t at) {
  const size_t from = at - std::min(at, kLongestLine);
  const std::string_view near = text.substr(from, 2 * kLongestLine);
  const std::vector<std::string_view> lines = Split(near, '\n');
  const auto own = static_cast<size_t>(std::ranges::count(near.substr(0, at - from), '\n'));
  const std::string shape = Shape(lines[own]);
  const auto is_other_case = [&](size_t i) { return !shape.empty() && Shape(lines[i]) == shape; };
  size_t first = own;
  while (first > 0 && own - first < kLinesAround && !StartsATest(lines[first]) &&
         !is_other_case(first - 1)) {
    --first;
  }
  size_t end = own + 1;
  while (end < lines.size() && end - own <= kLinesAround && !StartsATest(lines[end]) &&
         !is_other_case(end)) {
    ++end;
  }
  return Join(std::span(lines).subspan(first, end - first), "\n");
}

// Each literal needs a place of its own, so that `5` is not both the input and the answer.
bool HoldsAll(std::string text, const std::vector<Constant>& constants) {
  return std::ranges::all_of(constants, [&](const Constant& constant) {
    const size_t at = FindAlone(text, constant);
    if (at != std::string_view::npos) text.replace(at, constant.value.size(), 1, '_');
    return at != std::string_view::npos;
  });
}

bool HoldsTogether(std::string_view text, const Constant& anchor,
                   const std::vector<Constant>& constants) {
  const auto is_there = [&](const Constant& constant) { return Contains(text, constant.value); };
  if (!std::ranges::all_of(constants, is_there)) return false;
  size_t at = FindAlone(text, anchor);
  for (size_t tried = 0; at != std::string_view::npos && tried < kMostPlacesInAText; ++tried) {
    if (HoldsAll(CaseAround(text, at), constants)) return true;
    at = FindAlone(text, anchor, at + 1);
  }
  return false;
}

std::string_view InlineTestMarks(std::string_view path) {
  const syntax::Language* language = syntax::LanguageOf(path, "");
  return language != nullptr ? language->inline_test_marks : "";
}

bool MayHoldTests(std::string_view path) {
  const bool is_readable =
      syntax::LanguageOf(path, "") != nullptr ||
      IsOneOf(Extension(path), ".json .jsonl .csv .tsv .txt .yaml .yml .toml .snap");
  return !InlineTestMarks(path).empty() || (is_readable && IsPartOfTests(path));
}

}  // namespace

TestMatch TestTexts::Find(std::span<const Constant> inputs, std::span<const Constant> answer,
                          std::span<const std::string_view> functions) {
  std::vector<Constant> constants;
  const auto add = [&](std::span<const Constant> more) {
    for (const Constant& constant : more) {
      // Tests say true, false and null in too many ways.
      if (constant.kind == Constant::kWord || constant.value.empty()) continue;
      constants.push_back({constant.kind, Plain(constant.value)});
    }
  };
  add(inputs);
  if (constants.empty()) return TestMatch::kNone;
  const Constant anchor = std::ranges::max(
      constants, {}, [](const Constant& constant) { return constant.value.size(); });
  add(answer);

  if (!std::exchange(loaded_, true)) Load();
  TestMatch match = TestMatch::kNone;
  for (const std::string& text : texts_) {
    if (!HoldsTogether(text, anchor, constants)) continue;
    match = TestMatch::kNearby;
    for (const std::string_view function : functions) {
      if (!function.empty() &&
          FindAlone(text, {Constant::kWord, std::string(function)}) != std::string::npos) {
        return TestMatch::kOfTheFunction;
      }
    }
  }
  return match;
}

void TestTexts::Load() {
  for (const FileChange& change : input_.given_tests) {
    if (change.after) Add(change.path, *change.after);
  }
  // Past the limit, the tests that are named after a changed file matter most.
  const auto matters_most = [&](std::string_view path) {
    return std::ranges::any_of(input_.files.first(std::min(input_.files.size(), kMostNamesTried)),
                               [&](const ChangedFile& file) {
                                 return Contains(BaseName(path),
                                                 Split(BaseName(file.path), '.')[0]);
                               });
  };
  for (const bool first : {true, false}) {
    for (const std::string& path : PathsBelow(input_.base.Paths(), input_.project)) {
      if (bytes_ > kMostBytes) return;
      if (matters_most(path) != first || !MayHoldTests(RelativePath(path, input_.project)))
        continue;
      if (const auto file = input_.base.Read(path); file.ok()) Add(path, *file);
    }
  }
}

void TestTexts::Add(std::string_view path, const File& file) {
  bytes_ += file.content.size();
  if (!HoldsText(&file) || file.content.size() > kLargestText) return;
  std::string_view text = file.content;
  const std::string_view marks = InlineTestMarks(path);
  if (!marks.empty() && !IsPartOfTests(RelativePath(path, input_.project))) {
    size_t tests = text.size();
    for (const std::string_view mark : Split(marks, ' ')) tests = std::min(tests, text.find(mark));
    text.remove_prefix(tests);
  }
  texts_.push_back(Plain(text));
}

}  // namespace patchvet
