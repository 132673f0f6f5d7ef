#include "metrics/patterns.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"
#include "syntax/language.h"

namespace patchvet::metrics {
namespace {

constexpr size_t kLongestPattern = 160;
constexpr std::string_view kOpeners = "'\"`([{<";
constexpr std::string_view kClosers = "'\"`)]}>";
constexpr std::string_view kDataEndings = ".sh .md .toml .json .txt .yml .yaml .xml .cfg";

bool IsInWord(char c) {
  return absl::ascii_isalnum(c) || (c & 0x80) != 0 || Contains("_./\\-+:", {&c, 1});
}

// Where what opens at the start of `text` is closed.
size_t EndOfEnclosure(std::string_view text, char closer) {
  int depth = 1;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == closer) {
      if (--depth == 0) return i;
    } else if (text[i] == text[0]) {
      ++depth;
    }
  }
  return std::string_view::npos;
}

std::string_view NormaliseWord(std::string_view word) {
  const std::string_view file = word.substr(0, word.find(':'));
  if ((Contains(word, "/") && word.size() > 2) || !FamilyOf(file).empty() ||
      syntax::IsOneOf(Extension(file), kDataEndings)) {
    return "PATH";
  }
  const std::string_view digits = word.substr(std::min(word.find_first_not_of("+-."), word.size()));
  if (!digits.empty() && absl::ascii_isdigit(digits[0])) return "N";
  const bool is_hash = word.size() >= 7 && std::ranges::any_of(word, absl::ascii_isdigit) &&
                       word.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
  return is_hash ? "N" : word;
}

// A failing test's finding starts with its id, which may itself hold ": ".
std::string_view WithoutTestId(std::string_view message, const v1::Tests& tests) {
  size_t end = std::string_view::npos;
  for (const std::string& id : tests.blocking()) {
    if (message.starts_with(id) && message.substr(id.size()).starts_with(": ")) end = id.size();
  }
  if (end == std::string_view::npos) end = message.find(": ");
  return end == std::string_view::npos ? message : message.substr(end + 2);
}

}  // namespace

std::string NormaliseMessage(std::string_view message) {
  message = Trim(message);
  std::string_view rest = Trim(message.substr(0, message.find('\n')));
  std::string pattern;
  while (!rest.empty() && pattern.size() < kLongestPattern) {
    size_t taken = 1;
    const size_t kind = kOpeners.find(rest[0]);
    const bool is_apostrophe = rest[0] == '\'' && pattern.size() > 1 &&
                               absl::ascii_isalpha(pattern.back()) &&
                               absl::ascii_isalpha(pattern[pattern.size() - 2]);
    const bool is_less_than = rest[0] == '<' && (rest.size() < 2 || !absl::ascii_isalpha(rest[1]));
    if (kind != std::string_view::npos && !is_apostrophe && !is_less_than) {
      // What is never closed was cut short.
      taken = std::min(EndOfEnclosure(rest, kClosers[kind]), rest.size() - 1) + 1;
      pattern.append(1, rest[0]).append("...").append(1, kClosers[kind]);
    } else if (IsInWord(rest[0])) {
      taken = static_cast<size_t>(std::ranges::find_if_not(rest, IsInWord) - rest.begin());
      while (taken > 1 && (rest[taken - 1] == '.' || rest[taken - 1] == ':')) --taken;
      pattern += NormaliseWord(rest.substr(0, taken));
    } else if (!absl::ascii_isspace(rest[0]) && !absl::ascii_iscntrl(rest[0])) {
      pattern += rest[0];
    } else if (!pattern.ends_with(' ')) {
      pattern += ' ';
    }
    rest.remove_prefix(taken);
  }
  return Abbreviate(Trim(pattern), 2 * kLongestPattern) + (rest.empty() ? "" : " ...");
}

std::string FailurePattern(const v1::Verdict& verdict) {
  const auto deciding =
      verdict.outcome() == v1::Outcome::NEEDS_REVIEW ? v1::Severity::REVIEW : v1::Severity::ERROR;
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.severity() != deciding || finding.failure() != verdict.failure()) continue;
    if (finding.rule() == "test-failed") {
      return NormaliseMessage(WithoutTestId(finding.message(), verdict.tests()));
    }
    // Its later sentences are advice.
    const std::string pattern = NormaliseMessage(finding.message());
    return finding.rule() + ": " + pattern.substr(0, pattern.find(". "));
  }
  return "";
}

}  // namespace patchvet::metrics
