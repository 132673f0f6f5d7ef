// How much a project's own code may know of its tests.
#pragma once

#include "patchvet/gates.h"
#include "project/ecosystem.h"

namespace patchvet {

// A script, an example or the like, going by its path. Whether anything runs it is another matter.
bool IsToolingIn(const ChangedFile& file, const GateInput& input);

// Whether the base's manifest says that the project is a test runner or a plugin of one.
bool IsTestTool(const GateInput& input, const Ecosystem& ecosystem);

}  // namespace patchvet
