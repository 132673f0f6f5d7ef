// For an edit that names the wrong file: the file that it may have meant. Each function returns
// a sentence to add to the refusal, or nothing. Paths in it start at the folder `start`.
#pragma once

#include <string>
#include <string_view>

#include "edit/operation.h"
#include "patchvet/files.h"

namespace patchvet::edit {

// Files of the same name elsewhere, or of a similar name in the same folder.
std::string SuggestByName(const FileTree& base, std::string_view path, std::string_view start);

// A file in the same folder that has the old lines of every hunk.
std::string SuggestByContent(const FileTree& base, std::string_view path, std::string_view start,
                             const Operation::Content& content);

}  // namespace patchvet::edit
