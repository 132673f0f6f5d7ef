// What an edit may not touch or leave behind, whatever its format.
#pragma once

#include <string_view>

#include "edit/report.h"
#include "patchvet/files.h"

namespace patchvet::edit {

// These return false, with the reason in `report`, if a rule is broken.

// The rules that need no tree: the path stays inside, out of .git, and can be created.
bool CheckSpelling(std::string_view path, Report& report);

// After `changes`, no link, submodule or file stands where `path` needs a folder.
bool CheckFoldersAbove(const FileTree& base, const ChangeSet& changes, std::string_view path,
                       Report& report);

bool CheckFileCount(size_t files, Report& report);
bool CheckSizes(std::string_view path, size_t file_size, size_t total_size, Report& report);

// All of the rules, on the tree as `changes` leave it. Only `report` tells the result.
void CheckChanges(const FileTree& base, const ChangeSet& changes, Report& report);

}  // namespace patchvet::edit
