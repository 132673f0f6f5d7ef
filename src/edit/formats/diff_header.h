// The lines of a diff that say which file it changes, and how.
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

}  // namespace patchvet::edit
