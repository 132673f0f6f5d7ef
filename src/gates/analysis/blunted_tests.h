// Tests that a patch keeps, but leaves checking less.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

struct BluntedTest {
  std::string path;
  std::string name;   // Of a function, which may be a helper, or the title of an `it(...)`.
  uint32_t line = 0;  // In the patched file.
};

// Those that lose an assertion, or a value that one names, or whose assertions get looser or can
// no longer fail. A file that cannot be parsed has none.
std::vector<BluntedTest> FindBluntedTests(const ChangeSet& tests);

}  // namespace patchvet
