#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// Makes frames of the places that a run names, and drops those that are not in the project.
class ProjectFrames {
 public:
  // `tree` is mounted at `root`, and the run starts in its folder `project`.
  ProjectFrames(const FileTree& tree, std::string root, std::string project)
      : tree_(tree), root_(std::move(root)), project_(std::move(project)) {}

  // `path` is from the tree's root.
  void Add(std::string_view path, uint32_t line, std::string_view function, v1::TestResult& result);

  // From a stack trace or message in any of the usual forms.
  void AddFromText(std::string_view text, v1::TestResult& result);

  // From the tree's root, for a path that is absolute or starts in the project. Empty if the tree
  // has no such file.
  std::string InTree(std::string_view path) const;

 private:
  // A JVM's stack has no folders. Empty unless just one file has the name.
  std::string OnlyFileNamed(const std::string& name);

  const FileTree& tree_;
  std::string root_;
  std::string project_;
  std::unordered_map<std::string, std::string> sources_;
  std::unordered_map<std::string, std::string> by_name_;
};

}  // namespace patchvet
