#include "judge/split_patch.h"

#include <gtest/gtest.h>

#include "base/trees.h"

namespace patchvet {
namespace {

TEST(FindBlunting, MatchesATestByItsIdOrByAHelperThatItCalls) {
  const MemoryTree base(
      {{"test_a.py", File{.content = "def test_sum():\n  check(1)\ndef test_all():\n  f(1)\n"}}});
  const auto found = [&](const BluntedTest& test, std::string_view file, std::string_view id) {
    return FindBlunting({.blunted = {test}}, base, file, id) != nullptr;
  };
  EXPECT_TRUE(found({"test_a.py", "test_sum"}, "test_a.py", "test_a.py::test_sum[1]"));
  EXPECT_FALSE(found({"test_a.py", "test_a"}, "test_a.py", "test_a.py::test_all"));
  EXPECT_FALSE(found({"test_b.py", "test_sum"}, "test_a.py", "test_a.py::test_sum"));
  EXPECT_TRUE(found({"helpers.py", "check"}, "test_a.py", "test_a.py::test_sum"));
  EXPECT_FALSE(found({"helpers.py", "check"}, "test_a.py", "test_a.py::test_all"));
  EXPECT_TRUE(found({"a.js", "adds up"}, "a.js", "a.js::cart > adds up"));
  EXPECT_TRUE(found({"a_test.cc", "TEST(Cart, Total)"}, "", "Cart.Total"));
}

}  // namespace
}  // namespace patchvet
