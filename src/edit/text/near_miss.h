// Showing a model the lines that it probably meant.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "edit/operation.h"

namespace patchvet::edit {

struct NearMiss {
  size_t line = 0;  // Of the first difference, from 1; 0 if nothing in the file is close.
  std::string description;
};

// The part of `text` that is most like the old lines of `reading`, with line numbers.
NearMiss FindNearMiss(std::string_view text, const Reading& reading);

}  // namespace patchvet::edit
