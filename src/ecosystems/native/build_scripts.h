// Tells what a change to a Meson file or a makefile does to tests from what it does to the product.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/ctest_roles.h"

namespace patchvet::native {

class BuildScripts {
 public:
  enum class Kind { kOther, kMeson, kMake };

  BuildScripts(Kind kind, const RunnerChoice& choice, const CTestRoles& roles);

  bool IsScript(std::string_view path) const;
  // Also for the scripts and data that the base's tests name. Empty for any other file.
  std::optional<FileRole> RoleOf(const FileChange& change, const FileTree& base) const;
  std::optional<File> WithBaseParts(const FileChange& change) const;

 private:
  struct Statement {
    std::string text;
    std::vector<std::string> words;  // Without comments and punctuation.
    bool of_tests = false;
  };

  struct Parts {
    std::optional<std::string> with_base_parts;  // Empty to take the base's file.
    bool alters_testing = false;
  };

  std::vector<Statement> Parse(std::string_view path, std::string_view text) const;
  Parts Separate(const FileChange& change) const;
  bool NamesOneSidedTest(const std::string& word) const;
  bool IsHarmless(const Statement& before, const Statement& after) const;

  Kind kind_;
  std::string project_;
  std::set<std::string> named_by_tests_;
  // The names and stems of files that only the base has, or only the patch.
  std::set<std::string> one_sided_tests_;
  std::set<std::string> one_sided_others_;
};

}  // namespace patchvet::native
