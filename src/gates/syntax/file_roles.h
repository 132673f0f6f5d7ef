// What a file is for, as far as its path and text tell.
#pragma once

#include <string_view>

#include "patchvet/files.h"

namespace patchvet {

// A regular file, and neither binary nor a pointer to content that is kept elsewhere.
bool HoldsText(const File* file);

// Text that becomes code only once its placeholders are filled in. `line` is one that does not
// parse.
bool IsTemplate(std::string_view path, std::string_view content, std::string_view line);

}  // namespace patchvet
