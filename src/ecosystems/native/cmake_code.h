// CMake's language, as far as it takes to tell which commands concern tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "syntax/language.h"

namespace patchvet::native {

struct CMakeCommand {
  std::string name;                    // In lower case.
  std::vector<std::string> arguments;  // As written, with their quotes.
  size_t start = 0;                    // Where it is in the text.
  size_t end = 0;

  // `names` has spaces between them.
  bool Is(std::string_view names) const { return syntax::IsOneOf(name, names); }
  bool AddsTests() const {
    return Is("add_test gtest_add_tests") || name.ends_with("_discover_tests");
  }
  std::string_view First() const { return arguments.empty() ? "" : std::string_view(arguments[0]); }
  // The argument after `keyword`; empty if there is none.
  std::string_view After(std::string_view keyword) const;
  // On one line, whatever its layout was.
  std::string Text() const;
};

bool IsCMakeFile(std::string_view path);

// Stops at the first thing that is malformed.
std::vector<CMakeCommand> ParseCMake(std::string_view text);

// The names in an argument: "a" and "b.cc" in "$<TARGET_FILE:a>/b.cc". Variables are left out.
std::vector<std::string> NamesInArgument(std::string_view argument);

// Whether an option of this name turns a project's ordinary tests on.
bool IsTestOption(std::string_view name);

}  // namespace patchvet::native
