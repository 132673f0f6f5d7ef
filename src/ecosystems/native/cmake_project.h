// What a tree's CMake files say about its tests, without running CMake.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/cmake_code.h"
#include "patchvet/files.h"

namespace patchvet::native {

bool IsNativeSource(std::string_view path);
bool IsNativeHeader(std::string_view path);
bool SoundsLikeTests(std::string_view name);

// It keeps nothing of the tree that it was made from.
class CMakeProject {
 public:
  CMakeProject(const FileTree& tree, std::string project);

  bool has_tests() const { return has_tests_; }
  // An executable's name or folder suggests tests, whether or not CTest is told of it.
  bool has_test_programs() const { return has_test_programs_; }
  bool builds_other_projects() const { return builds_other_projects_; }
  // The project's own switches for its tests.
  const std::set<std::string>& test_options() const { return test_options_; }
  // From the project's folder: where testing is enabled, and so where CTest has to start.
  const std::string& testing_folder() const { return testing_folder_; }
  // Executables and libraries that are built only for tests.
  const std::set<std::string>& test_targets() const { return test_targets_; }
  bool HasTarget(const std::string& name) const { return targets_.contains(name); }
  bool IsNamedByTests(const std::string& path) const { return named_by_tests_.contains(path); }

  // A test's source or helper, or a script or file that a test's command names. `base` is the tree
  // that this was made from.
  bool IsTestFile(const std::string& path, std::string_view content, const FileTree& base) const;

  // The file with the `main` of the test program `target`; empty if that is not known.
  std::string MainOf(const std::string& target) const;

 private:
  struct Target {
    std::vector<std::string> sources;
    bool is_program = false;
  };

  void Read(const std::string& folder, const std::vector<CMakeCommand>& commands);
  void ReadTest(const std::string& folder, const CMakeCommand& command);
  void SortTargets(const FileTree& tree);
  bool IsDataOfTests(const std::string& path, const FileTree& base) const;

  std::string project_;
  bool has_tests_ = false;
  bool has_test_programs_ = false;
  bool builds_other_projects_ = false;
  std::set<std::string> test_options_;
  std::string testing_folder_;
  std::set<std::string> testing_folders_;
  std::map<std::string, std::vector<std::string>> variables_;
  std::map<std::string, Target> targets_;
  std::map<std::string, bool> commands_of_tests_;  // Whether any gets no arguments.
  std::set<std::string> installed_;
  std::set<std::string> test_targets_;
  std::map<std::string, std::string> mains_;
  std::set<std::string> named_by_tests_;
  std::set<std::string> test_sources_;
  std::set<std::string> product_sources_;
};

}  // namespace patchvet::native
