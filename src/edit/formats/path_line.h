// File names among prose.
#pragma once

#include <string>
#include <string_view>

#include "edit/formats/scanner.h"

namespace patchvet::edit {

// Without the quotes, backquotes or emphasis around it.
std::string_view Undecorated(std::string_view text);

// The path that labels the code starting at line `index`: on a line of its own above, or on the
// fence. Empty if there is none.
std::string_view LabelAbove(const Scanner& scanner, size_t index);

// For a hunk or block at line `index` that has no header: its label; or the one existing file
// that the sentence above it names; or else the file of the edit before it.
std::string FileMeantAt(const Scanner& scanner, size_t index);

}  // namespace patchvet::edit
