// The scripts, queries and templates under src/, which are compiled in so that the library is a
// single file. Paths start at src/.
#pragma once

#include <map>
#include <string_view>

namespace patchvet {

// The file must exist.
std::string_view EmbeddedFile(std::string_view path);

// All files beneath `folder`, by their paths from it.
std::map<std::string_view, std::string_view> EmbeddedFolder(std::string_view folder);

}  // namespace patchvet
