// Tells what a change to a CMake file does to tests from what it does to the product.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace patchvet::native {

// Names of the tests' files, folders and targets, without their folders.
struct TestNames {
  struct Group {
    std::set<std::string> names;
    // Without "_test.cc" and the like, as a project's own functions and lists take them.
    std::set<std::string> stems;
  };

  Group all;
  Group one_sided;  // Those that only the base has, or only the patch.
  std::set<std::string> stems_of_product;
};

struct CMakeSplit {
  // `after`, with the commands that concern tests as `before` has them. Empty if the conditions
  // around those commands differ.
  std::optional<std::string> with_base_parts;
  // More than adding, renaming or removing a test together with its file.
  bool alters_testing = false;
};

CMakeSplit SplitCMakeChange(std::string_view before, std::string_view after,
                            const TestNames& names);

}  // namespace patchvet::native
