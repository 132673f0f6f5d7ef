// From the paths that an edit writes to the files that it means.
#pragma once

#include <string_view>
#include <vector>

#include "edit/edit.h"
#include "edit/operation.h"
#include "edit/report.h"

namespace patchvet::edit {

// Whether `path`, as an edit might write it, names a file from the project or from the root.
bool NamesFile(const EditTarget& target, std::string_view path);

// Gives every path its plain spelling. False, with the reason in `report`, if one is forbidden.
bool NormalisePaths(std::vector<Operation>& operations, const EditTarget& target, Report& report);

// The folders that the paths may start from, the likelier first: the project, the root, or both.
std::vector<std::string_view> StartingFolders(const std::vector<Operation>& operations,
                                              const EditTarget& target);

}  // namespace patchvet::edit
