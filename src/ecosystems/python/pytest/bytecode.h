#pragma once

#include <string>

#include "runners/test_environment.h"

namespace patchvet::python {

// Makes the layer `name` of the bytecode that an unpatched run left in its `written` folder. Only
// files made from the base's own source are kept; Python ignores each once that source changes.
absl::Status KeepBytecode(const TestEnvironment& environment, int written, const std::string& name);

}  // namespace patchvet::python
