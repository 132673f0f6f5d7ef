#pragma once

#include <string>
#include <string_view>

namespace patchvet {

// The lines of `source` that define the test `id`, free of layout: each line that has the test's
// own name, with the block that is indented below it. Empty if the name is not there.
std::string TextOfTest(std::string_view source, std::string_view id);

}  // namespace patchvet
