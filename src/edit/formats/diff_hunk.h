// One hunk of a unified diff. Its counts are evidence of where it ends, and never cut it short.
#pragma once

#include <optional>

#include "edit/formats/diff_header.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {

bool IsHunkHeader(std::string_view line);

// Reads from a hunk's header, or from its first line if it has none. `counts_trusted` turns false
// once a hunk's counts prove wrong. Empty if the hunk is refused.
std::optional<Hunk> ReadDiffHunk(Scanner& scanner, const DiffHeader& file, bool& counts_trusted);

}  // namespace patchvet::edit
