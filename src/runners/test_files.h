// Telling tests from source by the conventions that most languages share.
#pragma once

#include <string_view>

#include "patchvet/files.h"

namespace patchvet {

// Named like test_x.py, x_test.go, x.spec.ts or XTest.java.
bool IsNamedAsTest(std::string_view path);

// A folder such as django/test or numpy/testing, which is part of the product, holds no tests and
// does not count; nor does the project's own folder, or one above it.
bool IsInTestFolder(std::string_view path, std::string_view project, const FileTree& base);

// Either of the above.
bool IsTestFile(std::string_view path, std::string_view project, const FileTree& base);

}  // namespace patchvet
