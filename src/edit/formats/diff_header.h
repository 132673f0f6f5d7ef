// The parts of a unified diff: the lines that say which file it changes and how, and the hunks.
#pragma once

#include <optional>
#include <string_view>

#include "edit/formats/scanner.h"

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

// Reads from a hunk's header, or from its first line if it has none. Empty if the hunk is refused.
std::optional<Hunk> ReadDiffHunk(Scanner& scanner, const DiffHeader& file);

}  // namespace patchvet::edit
