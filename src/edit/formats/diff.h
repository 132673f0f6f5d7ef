// The parts of a unified diff: the lines that say which file it changes and how, and the hunks.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "edit/formats/scanner.h"
#include "edit/operation.h"
#include "edit/text/line.h"

namespace patchvet::edit {

struct DiffHeader {
  Operation operation;  // Without its content.
  std::string_view old_id;
  std::string_view new_id;
  bool has_file_lines = false;  // "---" or "+++".
};

// Whether "--- old" and "+++ new" stand at `index`.
bool IsFileLinePair(const Scanner& scanner, size_t index);

// The same, or git's header, or one of the two lines alone above a hunk.
bool StartsDiffHeader(const Scanner& scanner, size_t index);

// Empty if the header is refused.
std::optional<DiffHeader> ReadDiffHeader(Scanner& scanner);

// A hunk's lines start with ' ', '-' or '+', in `*** Begin Patch` too.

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

// Reads from a hunk's header, or from its first line if it has none. Empty if the hunk is refused.
std::optional<Hunk> ReadDiffHunk(Scanner& scanner, const DiffHeader& file);

}  // namespace patchvet::edit
