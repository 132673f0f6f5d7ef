#pragma once

#include <vector>

#include "patchvet/files.h"
#include "patchvet/gates.h"

namespace patchvet {

// `changes` as gates see them, in the same order. The result points into `changes`.
std::vector<ChangedFile> DescribeChanges(const ChangeSet& changes);

}  // namespace patchvet
