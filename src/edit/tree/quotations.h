#pragma once

#include <string_view>
#include <vector>

#include "edit/operation.h"
#include "edit/report.h"
#include "patchvet/files.h"

namespace patchvet::edit {

// A code fence under a path is a whole file, unless the rest of the reply shows that it only
// quotes the file. Drops such quotations, and refuses a file that is given in two ways.
void DropQuotations(std::vector<Operation>& operations, const FileTree& base,
                    std::string_view start, Report& report);

}  // namespace patchvet::edit
