// What a path suggests about a file. Only the Classifier decides what the file is.
#pragma once

#include <string>
#include <string_view>

#include "patchvet/files.h"

namespace patchvet {

// "a.test" of "src/a.test.js".
std::string_view FileStem(std::string_view path);

// Named like test_x.py, x_test.go, x.spec.ts or XTest.java.
bool IsNamedAsTest(std::string_view path);

// The same, or with a name that product code often has too, such as x_spec.js or test-utils.ts.
bool HasTestLikeName(std::string_view path);

// A runner loads it before the tests: conftest.py, setupTests.js or jest.setup.ts.
bool IsNamedAsSetup(std::string_view path);

// What a test is named after: "cart" of test_cart.py, cart.spec.ts and CartTest.java.
std::string SubjectName(std::string_view path);

enum class FolderName {
  kOther,
  kSupport,   // fixtures, mocks, test_utils
  kSuite,     // test, testing, spec, e2e
  kTests,     // tests
  kReserved,  // Tools give it a meaning: __tests__, __mocks__, testdata
};

FolderName ReadFolderName(std::string_view folder);

// A folder such as django/test or numpy/testing, which is part of the product, holds no tests and
// does not count; nor does the project's own folder, or one above it.
bool IsInTestFolder(std::string_view path, std::string_view project, const FileTree& base);

// By its name or its folder. A guess that reads no file, for searches through a whole tree.
bool IsTestFile(std::string_view path, std::string_view project, const FileTree& base);

// The paths of the functions below start at the project's folder.

// Whether any part of the path has a test-like name.
bool LooksLikeTests(std::string_view path);

// Input for tests, which may be invalid on purpose.
bool IsTestData(std::string_view path);

bool IsBenchmark(std::string_view path);

// Among tests or benchmarks, where a finding about mere text counts for less.
inline bool IsPartOfTests(std::string_view path) {
  return LooksLikeTests(path) || IsBenchmark(path);
}

// Where a fixed layout keeps the product, whatever the rest of the path suggests.
bool IsInSourceLayout(std::string_view path);

// Scripts, settings, examples, benchmarks and vendored code, which may well know of the tests.
bool IsTooling(std::string_view path);

}  // namespace patchvet
