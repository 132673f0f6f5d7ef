#pragma once

#include <string>

#include "patchvet/files.h"

namespace patchvet {

// Small files that installing a Python project writes into its checkout, and without which it
// cannot be imported: a version module from setuptools-scm or hatch-vcs, and its own metadata.
// They are ignored by git, so `tree` lacks them. Each is an addition.
ChangeSet FindGeneratedFiles(const std::string& root, const std::string& project,
                             const FileTree& tree);

}  // namespace patchvet
