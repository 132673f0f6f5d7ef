// What the text of a file says about its part in the tests.
#pragma once

#include <string_view>

#include "project/file_conventions.h"

namespace patchvet {

// Tests that a runner could collect. A mixin or an abstract class has none.
bool DefinesTests(std::string_view path, std::string_view text);

// The same, or it is named as a file of tests and asserts, though a runner may find nothing in it.
bool IsMeantAsTests(std::string_view path, std::string_view text);

// Has an assertion, or imports a test library.
bool Asserts(std::string_view path, std::string_view text);

}  // namespace patchvet
