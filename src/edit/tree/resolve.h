// From the operations as an edit writes them to those that it means: one for each file.
#pragma once

#include <string_view>
#include <vector>

#include "edit/edit.h"
#include "edit/operation.h"
#include "edit/report.h"
#include "patchvet/files.h"

namespace patchvet::edit {

// Whether `path`, as an edit might write it, names a file from the project or from the root.
bool NamesFile(const EditTarget& target, std::string_view path);

// Gives every path its plain spelling. False, with the reason in `report`, if one is forbidden.
bool NormalisePaths(std::vector<Operation>& operations, const EditTarget& target, Report& report);

// The folders that the paths may start from, the likelier first: the project, the root, or both.
std::vector<std::string_view> StartingFolders(const std::vector<Operation>& operations,
                                              const EditTarget& target);

// A code fence under a path is a whole file, unless the rest of the reply shows that it only
// quotes the file. Drops such quotations, and refuses a file that is given in two ways.
void DropQuotations(std::vector<Operation>& operations, const FileTree& base,
                    std::string_view start, Report& report);

// A model may repeat a file's header above each hunk, or go back and forth between files. This
// joins such parts, so that each file is read once and all line numbers refer to it as it was.
// Empty if there is nothing to join.
std::vector<Operation> MergeByFile(const std::vector<Operation>& operations);

}  // namespace patchvet::edit
