// What to install for a project's tests.
#pragma once

#include <string_view>

#include "ecosystems/python/project/package.h"
#include "ecosystems/python/project/steps.h"

namespace patchvet::python {

// Items of patchvet_install.py, as words of shell. Their paths start in the project's folder.
struct Needs {
  Strings needed;  // The project, and what it declares under the usual names for tests.
  Strings tried;   // What its scripts install, and its lists for all of development.
};

// `version` is the Python's, as in "3.11".
Needs NeedsOf(const Package& project, std::string_view version);

bool HasRequirementFiles(const ProjectFolder& project);

}  // namespace patchvet::python
