#pragma once

#include <string_view>

namespace patchvet {

std::string_view Version();

}  // namespace patchvet
