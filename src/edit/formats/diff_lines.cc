#include <algorithm>

#include "edit/formats/diff.h"

namespace patchvet::edit {
namespace {

using Kind = HunkLine::Kind;

// The empty lines between two added lines. They may have lost a '+' and not a space.
std::vector<bool> EmptyAmongAdded(std::span<const Line> body) {
  std::vector<bool> among(body.size());
  for (size_t i = 1; i < body.size(); ++i) {
    if (!body[i].text.empty() || !body[i - 1].text.starts_with('+')) continue;
    const size_t first = i;
    while (i < body.size() && body[i].text.empty()) ++i;
    if (i == body.size() || !body[i].text.starts_with('+')) continue;
    for (size_t empty = first; empty < i; ++empty) among[empty] = true;
  }
  return among;
}

std::vector<HunkLine> ParseLines(std::span<const Line> body, size_t returns_from_saving,
                                 const std::vector<bool>& lost_plus) {
  std::vector<HunkLine> lines;
  lines.reserve(body.size());
  for (size_t i = 0; i < body.size(); ++i) {
    auto [text, ending] = body[i];
    if (IsNewlineRemark(text)) {
      if (lines.empty() || lines.back().ending.empty()) continue;
      // With no newline after them, carriage returns are part of the text.
      HunkLine& last = lines.back();
      last.text = {last.text.data(), last.text.size() + last.ending.size() - 1};
      last.ending = "";
      continue;
    }
    ending.remove_prefix(std::min(returns_from_saving, ending.size() - 1));
    Kind kind = Kind::kContext;
    if (ConsumePrefix(text, "+") || (!lost_plus.empty() && lost_plus[i])) {
      kind = Kind::kAdded;
    } else if (ConsumePrefix(text, "-")) {
      kind = Kind::kRemoved;
    } else {
      ConsumePrefix(text, " ");
    }
    lines.push_back({kind, text, ending});
  }
  return lines;
}

}  // namespace

bool IsHunkHeader(std::string_view line) {
  return ConsumePrefix(line, "@@") &&
         (line.empty() || line[0] == ' ' || line[0] == '-' || line[0] == '.');
}

void AddReadings(std::span<const Line> body, const Line& marker, std::string_view assumption,
                 Hunk& hunk) {
  const size_t returns = marker.ending.size() - 1;
  const std::vector<bool> lost_plus = EmptyAmongAdded(body);
  hunk.readings.push_back({ParseLines(body, returns, {}), assumption});
  if (std::ranges::count(lost_plus, true) > 0) {
    hunk.readings.push_back(
        {ParseLines(body, returns, lost_plus), "taking empty lines among added lines as added"});
  }
}

}  // namespace patchvet::edit
