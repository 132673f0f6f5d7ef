// Which of a CMake project's files belong to its judge.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "ecosystems/native/cmake_project.h"
#include "ecosystems/native/cmake_split.h"
#include "runners/test_runner.h"

namespace patchvet::native {

class CTestRoles {
 public:
  // `build_folder` is from the tree's root, and may be empty.
  CTestRoles(const RunnerChoice& choice, std::string build_folder);

  FileRole RoleOf(const FileChange& change, const FileTree& base) const;
  std::optional<File> WithBaseParts(const FileChange& change) const;

  bool IsTestFile(const std::string& path, const FileTree& tree) const;
  const CMakeProject& project() const { return base_; }

 private:
  void Name(const std::string& name, bool is_one_sided);
  void NameStems(const std::string& stem, bool is_one_sided);
  void NameTestFiles(const FileTree& tree, const FileTree& other, const CMakeProject& project);
  bool IsSettings(const FileChange& change) const;

  CMakeProject base_;
  std::string project_folder_;
  std::string build_folder_;
  bool uses_presets_;
  std::set<std::string> added_tests_;
  TestNames names_;
};

}  // namespace patchvet::native
