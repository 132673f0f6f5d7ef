#pragma once

#include <vector>

#include "edit/operation.h"

namespace patchvet::edit {

// A model may repeat a file's header above each hunk, or go back and forth between files. This
// joins such parts, so that each file is read once and all line numbers refer to it as it was.
// Empty if there is nothing to join.
std::vector<Operation> MergeByFile(const std::vector<Operation>& operations);

}  // namespace patchvet::edit
