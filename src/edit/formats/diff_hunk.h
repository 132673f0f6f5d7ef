// One hunk of a unified diff.
#pragma once

#include <optional>

#include "edit/formats/diff_header.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {

// Reads from a hunk's header, or from its first line if it has none. Empty if the hunk is refused.
std::optional<Hunk> ReadDiffHunk(Scanner& scanner, const DiffHeader& file);

}  // namespace patchvet::edit
