// Making hunks from old and new lines, and applying hunks to text.
#pragma once

#include <span>

#include "edit/operation.h"
#include "edit/text/line.h"
#include "edit/text/placement.h"

namespace patchvet::edit {

// The lines that both start and end with become context, so that the file's own stay untouched.
Reading ReadingOf(std::span<const Line> old_lines, std::span<const Line> new_lines);

// These return false, with the reason in the file's report, unless every hunk was applied.
bool ApplyDiff(OpenFile& file, const Diff& diff);
bool ApplyBlocks(OpenFile& file, const Blocks& blocks);

// For a file that has not been changed yet. Keeps its line ends and its final newline.
void ReplaceAllLines(OpenFile& file, std::string_view text);

}  // namespace patchvet::edit
