// What the text of a file says about its part in the tests.
#pragma once

#include <string_view>

namespace patchvet {

// The family of the file's language, as in syntax::Language, or the extension of a language that
// has no grammar here. Empty for data.
std::string_view FamilyOf(std::string_view path);

// Tests that a runner could collect. A mixin or an abstract class has none.
bool DefinesTests(std::string_view path, std::string_view text);

// The same, or it is named as a file of tests and asserts, though a runner may find nothing in it.
bool IsMeantAsTests(std::string_view path, std::string_view text);

bool ImportsTestLibrary(std::string_view text);

// Has an assertion, or imports a test library.
bool Asserts(std::string_view text);

}  // namespace patchvet
