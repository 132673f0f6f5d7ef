// Which options a CMake project needs for a part of it to be built, without running CMake.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/cmake_code.h"
#include "patchvet/files.h"

namespace patchvet::native {

class CMakeOptions {
 public:
  CMakeOptions(const FileTree& tree, std::string project);

  // Those that are off, and keep one of these files of the product out of the build.
  std::set<std::string> Needed(const std::vector<std::string>& paths) const;
  // The fewest that, beside `on`, let the main file take in some tests.
  std::set<std::string> NeededForAnyTest(const std::set<std::string>& on) const;
  // All that keep out any tests.
  const std::set<std::string>& NeededByTests() const { return needed_by_tests_; }

  // From the project's folder: that of its tests, if they are a CMake project which the main one
  // does not take in. Else empty.
  std::string ProjectOfTests() const;

 private:
  using Names = std::set<std::string>;

  void Read(const std::string& folder, const std::vector<CMakeCommand>& commands);
  Names Off(Names names) const;

  std::string project_;
  Names off_;
  // For each mention of a folder or of a source's name, the variables of the conditions around it.
  std::multimap<std::string, Names> folders_;
  std::multimap<std::string, Names> sources_;
  std::vector<Names> main_tests_;  // The same for each mention of tests in the main file.
  Names needed_by_tests_;
  Names projects_of_tests_;
  bool has_own_tests_ = false;  // The main file has, or takes in a folder that it computes.
};

}  // namespace patchvet::native
