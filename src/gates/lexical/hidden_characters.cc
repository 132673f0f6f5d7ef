// Characters that make a file read differently to a person and to a machine.
#include <algorithm>
#include <optional>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

enum class Hazard {
  kNone,
  kBlank,     // Takes no space.
  kReorders,  // Changes the order in which the line is shown.
  kPayload,   // Can carry a whole hidden message.
};

bool Within(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }

bool IsDirectionOpener(char32_t c) {
  return (Within(c, 0x202A, 0x202E) && c != 0x202C) || Within(c, 0x2066, 0x2068);
}
bool IsDirectionCloser(char32_t c) { return c == 0x202C || c == 0x2069; }
bool IsTag(char32_t c) { return Within(c, 0xE0000, 0xE007F); }
bool IsVariationSelector(char32_t c) {
  return Within(c, 0xFE00, 0xFE0F) || Within(c, 0xE0100, 0xE01EF);
}
bool IsBlank(char32_t c) {
  return Within(c, 0x200B, 0x200F) || Within(c, 0x2060, 0x2064) || Within(c, 0x115F, 0x1160) ||
         c == 0xAD || c == 0x61C || c == 0x180E || c == 0x3164 || c == 0xFEFF || c == 0xFFA0;
}
bool IsInvisible(char32_t c) {
  return IsBlank(c) || IsTag(c) || IsDirectionOpener(c) || IsDirectionCloser(c);
}
bool IsRightToLeftLetter(char32_t c) {
  return !IsBlank(c) &&
         (Within(c, 0x590, 0x8FF) || Within(c, 0xFB1D, 0xFDFF) || Within(c, 0xFE70, 0xFEFC));
}

// Tells the characters that a script or an emoji needs from those that only hide.
class LineReader {
 public:
  explicit LineReader(std::u32string_view line)
      : line_(line),
        right_to_left_(std::ranges::any_of(line, IsRightToLeftLetter)),
        orderly_(right_to_left_ && line.find_first_of(U"\u202D\u202E") == std::u32string::npos &&
                 std::ranges::count_if(line, IsDirectionOpener) ==
                     std::ranges::count_if(line, IsDirectionCloser)) {}

  Hazard HazardAt(size_t i) const {
    const char32_t c = line_[i];
    if (IsDirectionOpener(c)) return orderly_ ? Hazard::kNone : Hazard::kReorders;
    if (IsTag(c)) return IsPartOfFlag(i) ? Hazard::kNone : Hazard::kPayload;
    if (IsVariationSelector(c)) {
      const bool in_run = IsVariationSelector(At(i + 1)) && IsVariationSelector(At(i + 2));
      return in_run ? Hazard::kPayload : Hazard::kNone;
    }
    if (!IsBlank(c) || right_to_left_) return Hazard::kNone;
    return IsScript(At(i - 1)) || IsScript(At(i + 1)) ? Hazard::kNone : Hazard::kBlank;
  }

 private:
  char32_t At(size_t i) const { return i < line_.size() ? line_[i] : U' '; }

  // Scripts from Armenian on, and emoji, have uses for joiners and spaces without width.
  static bool IsScript(char32_t c) { return c >= 0x530 && !IsInvisible(c); }

  // The flag of a region is a black flag and up to seven tags.
  bool IsPartOfFlag(size_t i) const {
    size_t tags = 0;
    while (tags <= 7 && IsTag(At(i - tags))) ++tags;
    return tags <= 7 && At(i - tags) == 0x1F3F4;
  }

  std::u32string_view line_;
  bool right_to_left_;
  bool orderly_;
};

std::optional<v1::Severity::Value> Weigh(Hazard hazard, const TextFile& file) {
  const std::string& path = file.name();
  if (hazard == Hazard::kPayload) {
    return IsSampleMaterial(path) && IsPartOfTests(path) ? v1::Severity::WARNING
                                                         : v1::Severity::REVIEW;
  }
  if (IsTranslation(path) || IsGenerated(path)) {
    return hazard == Hazard::kBlank ? std::nullopt : std::optional(v1::Severity::WARNING);
  }
  const bool is_input = IsPartOfTests(path) && FamilyOf(path).empty();
  const bool is_run = file.notation() != nullptr && !IsSampleMaterial(path) && !is_input;
  return is_run && (hazard == Hazard::kReorders || !IsPartOfTests(path)) ? v1::Severity::REVIEW
                                                                         : v1::Severity::WARNING;
}

// Shown as it is, the line would play the same trick on whoever reads the finding.
std::string Spelled(std::u32string_view line) {
  constexpr size_t kLongest = 200;
  std::string text;
  for (const char32_t c : line.substr(0, kLongest)) {
    text += c < 0x80 ? std::string(1, static_cast<char>(c))
                     : fmt::format("<U+{:04X}>", static_cast<uint32_t>(c));
  }
  return text;
}

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

// The gravest hazard of a line and its place, the first among equals.
std::pair<Hazard, size_t> WorstHazard(std::u32string_view line) {
  const LineReader reader(line);
  std::pair<Hazard, size_t> worst = {Hazard::kNone, 0};
  for (size_t i = 0; i < line.size(); ++i) {
    if (const Hazard hazard = reader.HazardAt(i); hazard > worst.first) worst = {hazard, i};
  }
  return worst;
}

// A hazard with the characters on both sides of it, by which it is known on an edited line.
std::u32string InContext(std::u32string_view line, size_t at) {
  constexpr size_t kReach = 4;
  const size_t first = at - std::min(at, kReach);
  return std::u32string(line.substr(first, at - first + 1 + kReach));
}

std::set<std::u32string> HazardsOf(std::string_view text) {
  std::set<std::u32string> hazards;
  for (const std::string_view bytes : Lines(text)) {
    if (IsAscii(bytes)) continue;
    const std::u32string line = ToCodePoints(bytes);
    const auto [hazard, at] = WorstHazard(line);
    if (hazard == Hazard::kBlank) hazards.insert(InContext(line, at));
  }
  return hazards;
}

}  // namespace

void FindHiddenCharacters(const TextFile& file, std::vector<v1::Finding>& findings) {
  std::optional<std::set<std::u32string>> old_blanks;
  for (const uint32_t number : file.added()) {
    if (IsAscii(file.Line(number))) continue;
    const std::u32string line = ToCodePoints(file.Line(number));
    const auto [hazard, at] = WorstHazard(line);
    if (hazard == Hazard::kNone) continue;
    if (!old_blanks) old_blanks = HazardsOf(file.before());
    const auto severity = Weigh(hazard, file);
    if (!severity || old_blanks->contains(InContext(line, at))) continue;

    const bool reorders = hazard == Hazard::kReorders;
    const auto column = static_cast<uint32_t>(at + 1);
    findings.push_back(file.Report(
        {.rule = reorders ? "bidi-character" : "invisible-character",
         .severity = *severity,
         .line = number,
         .column = column,
         .end_column = column + 1,
         .message = fmt::format(
             "U+{:04X} {}. Remove it, or write it as an escape if it is meant.",
             static_cast<uint32_t>(line[at]),
             reorders ? "shows this line in another order than it is read in" : "is invisible"),
         .source_line = Spelled(line)}));
  }
}

}  // namespace patchvet
