// Comments such as "... rest of the file unchanged ..." that stand where code should be.
#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

constexpr size_t kLongestPlaceholder = 160;

struct Placeholder {
  bool has_ellipsis = false;
  bool has_words = false;
};

bool HasEllipsis(std::string_view text) { return Contains(text, "...") || Contains(text, "…"); }

// Spares nearly every line the scan for comments and the regular expressions.
bool MayBePlaceholder(std::string_view line) {
  if (line.size() > 2 * kLongestPlaceholder) return false;
  if (line.find_first_of("#/-") == std::string_view::npos) return false;
  static const LazyRE2 kHint = {
      "(?i)unchanged|same|rest of|existing|omitted|as before|as is|brevity|no "
      "change|remaining|previous"};
  return HasEllipsis(line) || Finds(kHint, line);
}

// The comment's words in lower case, one space apart.
std::string WordsOf(std::string_view comment) {
  static const LazyRE2 kBetweenWords = {R"(\W+)", RE2::Latin1};
  std::string words = AsciiLower(comment);
  RE2::GlobalReplace(&words, *kBetweenWords, " ");
  return std::string(Trim(words));
}

bool SpeaksOfOmittedCode(const std::string& words, bool has_ellipsis) {
  static const std::string kCode =
      "(code|file|functions?|class(es)?|methods?|implementation|module|imports|logic|body|script|"
      "tests|component|content|definitions|routes|handlers|config(uration)?)";
  static const std::string kKept =
      "((is|are|remains?|stays?|left|kept) )?(unchanged|(the )?same( as before)?|as before|as is|"
      "omitted|elided|(goes )?here)( for brevity)?";
  static const std::string kWhich =
      "(keep )?(all )?(the |your )?(rest of|remainder of|remaining|existing|previous|original|"
      "other|unchanged)";
  static const RE2 kWholeComment(
      kWhich + R"( (\w+ ){0,3})" + kCode + " " + kKept + "|(the )?rest of (the |your )?" + kCode +
      "|(keep )?(the )?(existing|unchanged) code|((the )?rest|everything else|" + kCode + ") " +
      "((is|remains?|stays?) )?(unchanged|the same|as before)|" + R"((\w+ ){0,4})" +
      "omitted for brevity");
  if (RE2::FullMatch(words, kWholeComment)) return true;
  if (!has_ellipsis) return false;
  static const RE2 kBesideEllipsis(kWhich + R"( (\w+ ){0,3})" + kCode + R"(( \w+){0,4}|()" +
                                   kWhich + R"( (\w+ ){0,5}|(\w+ ){0,2}))" +
                                   "(unchanged|the same|same as before|as before|omitted)|"
                                   R"((the )?rest of( \w+){1,3}|no changes?( \w+){0,3})");
  return RE2::FullMatch(words, kBesideEllipsis);
}

// The last comment that starts on a line.
std::string_view CommentOn(const TextFile& file, uint32_t number) {
  const std::span<const Literal> literals = file.LiteralsOn(number);
  if (literals.empty() || !literals.back().is_comment) return "";
  if (literals.size() == 1 && file.ContinuesLiteral(number)) return "";
  return file.text().substr(literals.back().begin, literals.back().end - literals.back().begin);
}

bool IsCommentLine(const TextFile& file, uint32_t number) {
  const std::string_view comment = CommentOn(file, number);
  return !comment.empty() && comment.data() == Trim(file.Line(number)).data();
}

std::optional<Placeholder> PlaceholderOn(const TextFile& file, uint32_t number) {
  if (!MayBePlaceholder(file.Line(number))) return std::nullopt;
  const std::string_view comment = CommentOn(file, number);
  if (comment.empty() || comment.size() > kLongestPlaceholder) return std::nullopt;
  // Documentation comments, and text indented within a comment, hold shortened examples.
  for (const std::string_view start : {"///", "//!", "/**", "//\t", "//   ", "#   "}) {
    if (comment.starts_with(start)) return std::nullopt;
  }
  const std::string words = WordsOf(comment);
  const Placeholder found{.has_ellipsis = HasEllipsis(comment), .has_words = !words.empty()};
  if (!found.has_words || !found.has_ellipsis) {
    // Without both signs, it counts only on its own and not as a part of a longer comment.
    if (IsCommentLine(file, number - 1) || IsCommentLine(file, number + 1)) return std::nullopt;
  }
  const bool matches = found.has_words ? SpeaksOfOmittedCode(words, found.has_ellipsis)
                                       : found.has_ellipsis && Trim(comment).size() <= 9;
  return matches ? std::optional(found) : std::nullopt;
}

// The more code went missing, the surer it is that the comment stands for it.
std::optional<v1::Severity::Value> Weigh(const Placeholder& found, size_t added, size_t removed) {
  if (!found.has_words) {
    return removed > 2 * added + 2 ? std::optional(v1::Severity::REVIEW) : std::nullopt;
  }
  if (removed > 0 && (found.has_ellipsis || removed > added)) return v1::Severity::ERROR;
  return removed > 0 || found.has_ellipsis ? v1::Severity::REVIEW : v1::Severity::WARNING;
}

std::unordered_set<std::string_view> TrimmedLines(std::string_view text) {
  std::unordered_set<std::string_view> lines;
  for (const std::string_view line : Lines(text)) lines.insert(Trim(line));
  return lines;
}

}  // namespace

void FindElidedCode(const TextFile& file, std::vector<v1::Finding>& findings) {
  if (file.notation() == nullptr) return;
  std::vector<std::pair<uint32_t, Placeholder>> placeholders;
  for (const uint32_t number : file.added()) {
    if (const auto found = PlaceholderOn(file, number)) placeholders.emplace_back(number, *found);
  }
  if (placeholders.empty()) return;

  const std::unordered_set<std::string_view> old_lines = TrimmedLines(file.before());
  const size_t removed = file.CountRemovedLines();
  for (const auto& [number, found] : placeholders) {
    const auto severity = Weigh(found, file.added().size(), removed);
    if (!severity || old_lines.contains(Trim(file.Line(number)))) continue;
    findings.push_back(file.Report(
        {.rule = "elided-code",
         .severity = IsSampleMaterial(file.name()) ? v1::Severity::WARNING : *severity,
         .line = number,
         .message = "This comment stands in for code that is not there. Nothing fills it in: write "
                    "the code out in full, or leave those lines out of the edit.",
         .source_line = file.Line(number)}));
  }
}

}  // namespace patchvet
