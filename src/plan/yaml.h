#pragma once

#include <optional>
#include <string_view>

#include "base/document.h"

namespace patchvet {

// The first document of `bytes`, with aliases and merge keys resolved. Scalars stay as they are
// written, so 3.10 is "3.10". A list's `text` is its tag, if it has one. Empty if the text is
// malformed, or far larger or deeper than real files are.
std::optional<Document> ParseYaml(std::string_view bytes);

}  // namespace patchvet
