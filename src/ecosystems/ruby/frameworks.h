#pragma once

#include <string_view>

#include "patchvet/files.h"

namespace patchvet::ruby {

enum class Framework { kNone, kOther, kMinitest, kRSpec };

// What the Ruby files in the project's folders spec/ and test/ are written for.
Framework FindFramework(const FileTree& tree, std::string_view project);

}  // namespace patchvet::ruby
