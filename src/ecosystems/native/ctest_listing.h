// The tests that CTest is about to run, and the GoogleTest cases within them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/reports/junit.h"

namespace patchvet::native {

struct ListedTest {
  std::string name;
  std::string id;
  std::vector<std::string> command;  // Empty if its program is missing.
  std::string filter = "*";          // From --gtest_filter.
  // A property makes something other than the exit code decide, so its cases do not.
  bool judged_as_a_whole = false;

  // Whether its filter names a single case, as in a test from gtest_discover_tests.
  bool IsOneCase() const;
  bool Runs(std::string_view gtest_case) const;
};

// By number, from what `ctest -N` and `ctest --show-only=json-v1` print.
std::map<uint32_t, ListedTest> ReadCTestListing(std::string_view numbers, std::string_view json);

// "Suite.Case".
std::string CaseName(const JunitCase& gtest_case);

}  // namespace patchvet::native
