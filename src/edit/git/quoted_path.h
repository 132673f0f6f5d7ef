// Git's way of writing paths with unusual bytes: in double quotes, with C escapes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace patchvet::edit {

// Always ASCII. A path that needs no quotes gets none.
std::string QuotePath(std::string_view path);

// Takes a quoted path from the front of `text`. Empty, taking nothing, if there is none.
std::optional<std::string> TakeQuotedPath(std::string_view& text);

}  // namespace patchvet::edit
