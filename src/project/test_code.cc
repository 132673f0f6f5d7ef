#include "project/test_code.h"

#include "base/path.h"

namespace patchvet {

bool DefinesTests(std::string_view path, std::string_view text) {
  const TestConventions& tests = ConventionsOf(path).tests;
  return tests.defines != nullptr ? tests.defines(path, text) : Finds(tests.definition, text);
}

bool IsMeantAsTests(std::string_view path, std::string_view text) {
  static const LazyRE2 kCheck = {R"(\b(assert|expect\())"};
  const TestConventions& tests = ConventionsOf(path).tests;
  return DefinesTests(path, text) ||
         (Finds(kCheck, text) &&
          (Finds(tests.file_name, BaseName(path)) || Finds(tests.loose_definition, text)));
}

bool Asserts(std::string_view path, std::string_view text) {
  static const LazyRE2 kAssertion = {
      R"((?m)^[ \t]*assert\b|\b(assert\w*|expect|\w*(ASSERT|EXPECT|CHECK|REQUIRE)\w*)[(!]|\bassert\.\w|)"
      R"(\.should\b|AssertionError)"};
  return Finds(kAssertion, text) || Finds(ConventionsOf(path).tests.library, text);
}

}  // namespace patchvet
