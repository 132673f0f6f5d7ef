// Whether a file is of the product, of its tests, or of neither.
#pragma once

#include <string_view>

#include "patchvet/gates.h"

namespace patchvet {

enum class Purpose {
  kTests,
  kTooling,  // Scripts, settings, examples and helpers, which may well know of the tests.
  kSource,
};

// By its path alone, which starts at the project's folder.
Purpose PurposeOf(std::string_view path);

// The same, but a file is source if the patch makes source import it.
Purpose PurposeInPatch(const ChangedFile& file, const GateInput& input);

// Whether the base's manifest says that the project is a test runner or a plugin of one.
bool IsTestTool(const GateInput& input, std::string_view family);

}  // namespace patchvet
