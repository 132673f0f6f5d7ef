// Text that belongs to a merge or to a chat reply and ended up in a file.
#include <algorithm>

#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

// A row of "=" alone is no marker, nor is a banner with arrows at both ends.
bool IsMarker(std::string_view line, std::string_view marker) {
  if (!line.starts_with(marker)) return false;
  const std::string_view label = line.substr(marker.size());
  return label.empty() || (label[0] == ' ' && !label.ends_with("<<<") && !label.ends_with(">>>"));
}

bool OpensConflict(std::string_view line) { return IsMarker(line, "<<<<<<<"); }
bool ClosesConflict(std::string_view line) { return IsMarker(line, ">>>>>>>"); }

bool IsFence(std::string_view line) {
  static const LazyRE2 kFence = {"^`{3,}[[:alnum:]+#-]*$"};
  return Contains(line, "```") && Finds(kFence, Trim(line));
}

// By line number: whether the line is in a fenced block of a document.
std::vector<bool> FencedLines(const TextFile& file) {
  std::vector<bool> fenced(file.line_count() + 1);
  std::string_view open;
  for (uint32_t number = 1; number <= file.line_count(); ++number) {
    const std::string_view line = Trim(file.Line(number));
    if (!open.empty()) {
      fenced[number] = true;
      if (line.starts_with(open)) open = "";
    } else if (line.starts_with("```") || line.starts_with("~~~")) {
      open = line.substr(0, line.find_first_not_of(line[0]));
    }
  }
  return fenced;
}

// reStructuredText underlines a heading with any punctuation.
bool IsUnderline(const TextFile& file, uint32_t number) {
  const std::string_view line = file.Line(number);
  return !Contains(line, " ") && CountCodePoints(file.Line(number - 1)) == line.size();
}

// `whole` is the trimmed text that `line` points into.
bool IsFirstOrLastLine(std::string_view line, std::string_view whole) {
  return Trim(line).begin() == whole.begin() || Trim(line).end() == whole.end();
}

}  // namespace

void FindConflictMarkers(const TextFile& file, std::vector<v1::Finding>& findings) {
  std::vector<uint32_t> markers;
  bool open = false;
  for (const uint32_t number : file.added()) {
    const bool opens = OpensConflict(file.Line(number));
    if (!opens && !ClosesConflict(file.Line(number))) continue;
    if (opens || !open) markers.push_back(number);
    open = opens;
  }
  if (markers.empty()) return;

  const bool is_prose = IsProse(file.name());
  const std::vector<bool> fenced = is_prose ? FencedLines(file) : std::vector<bool>();
  const bool scanned = file.notation() != nullptr && file.notation()->scan_is_reliable;
  // Tools that handle conflicts keep markers in their tests, and may add more.
  const bool may_be_data = std::ranges::any_of(Lines(file.before()), OpensConflict) ||
                           (!scanned && IsPartOfTests(file.name())) ||
                           (!is_prose && IsSampleMaterial(file.name()));
  for (const uint32_t number : markers) {
    if (is_prose && (fenced[number] || IsUnderline(file, number))) continue;
    const bool doubtful = may_be_data || file.ContinuesLiteral(number);
    findings.push_back(file.Report(
        {.rule = "conflict-marker",
         .severity = doubtful ? v1::Severity::WARNING : v1::Severity::ERROR,
         .failure = v1::Failure::SYNTAX,
         .line = number,
         .column = 1,
         .message = "A conflict marker is left in the file. Keep the lines that belong here and "
                    "remove the markers.",
         .source_line = file.Line(number)}));
  }
}

void FindStrayFences(const TextFile& file, std::vector<v1::Finding>& findings) {
  if (file.notation() == nullptr) return;
  const std::string_view whole = Trim(file.text());
  for (const uint32_t number : file.added()) {
    const std::string_view line = file.Line(number);
    if (!IsFence(line)) continue;
    const bool stray = file.notation()->scan_is_reliable
                           ? !file.ContinuesLiteral(number)
                           : line.starts_with('`') && IsFirstOrLastLine(line, whole);
    if (!stray) continue;
    findings.push_back(file.Report(
        {.rule = "stray-fence",
         .severity = IsSampleMaterial(file.name()) ? v1::Severity::WARNING : v1::Severity::ERROR,
         .failure = v1::Failure::SYNTAX,
         .line = number,
         .column = 1,
         .message = "A Markdown code fence ended up in the file. Remove it, and its partner if it "
                    "has one.",
         .source_line = line}));
    return;
  }
}

}  // namespace patchvet
