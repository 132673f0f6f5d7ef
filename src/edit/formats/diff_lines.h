// Lines that start with ' ', '-' or '+', as unified diffs and `*** Begin Patch` have them.
#pragma once

#include <span>
#include <string_view>

#include "edit/operation.h"
#include "edit/text/line.h"

namespace patchvet::edit {

bool IsHunkHeader(std::string_view line);

inline bool IsChangeLine(std::string_view line) {
  return line.starts_with('+') || line.starts_with('-');
}

// "\ No newline at end of file", in any language.
inline bool IsNewlineRemark(std::string_view line) { return line.starts_with("\\ "); }

// Neither empty nor with a prefix: context that lost its space, or prose.
inline bool LacksPrefix(std::string_view line) {
  return !line.empty() && !line.starts_with(' ') && !IsChangeLine(line) && !IsNewlineRemark(line);
}

// Adds the ways to read `body` to `hunk`. The carriage returns that `marker`, a line of the
// format itself, ends with came from saving the patch, and are dropped from every line.
void AddReadings(std::span<const Line> body, const Line& marker, std::string_view assumption,
                 Hunk& hunk);

}  // namespace patchvet::edit
