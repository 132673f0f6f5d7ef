// Turning the places that compilers and stacks name into places in the project.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "patchvet/files.h"
#include "runners/suite_run.pb.h"

namespace patchvet {

class SourcePlaces {
 public:
  struct Place {
    std::string path;  // Absolute, or from the tree's root.
    uint32_t line = 0;
    uint32_t column = 0;
  };

  // `tree` is mounted at `root`, and must outlive this object.
  SourcePlaces(const FileTree& tree, std::string root) : tree_(tree), root_(std::move(root)) {}

  // `path` from the tree's root, if it is absolute and within the tree, or is a file when started
  // from `folder` or from one above it.
  std::optional<std::string> InTree(std::string_view path, std::string_view folder = "") const;

  // The same, but only for a file that the tree has.
  std::optional<std::string> FileInTree(std::string_view path, std::string_view folder = "") const;

  // Empty if there is no such file.
  const std::string& Text(const std::string& path);
  std::string_view Line(const std::string& path, uint32_t line);

  // A frame inside of those that `result` has. Nothing if it is a repeat, or not in the tree.
  void AddFrame(const Place& place, std::string_view function, v1::TestResult& result);
  // One outside of them, unless it is in vendored code.
  void AddOuterFrame(const Place& place, std::string_view function, v1::TestResult& result);

  // From a stack trace or message in any of the usual forms. Relative paths start in `folder`.
  void AddFramesFromText(std::string_view text, std::string_view folder, v1::TestResult& result);

  // Each error once, and no more than a reader can use. Returns it as "path:line: message".
  std::string AddBuildError(const Place& given, std::string_view message, runners::SuiteRun& suite);

 private:
  // Some stacks have no folders. Empty unless just one file has the name.
  std::string OnlyFileNamed(const std::string& name);

  const FileTree& tree_;
  std::string root_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::string> by_name_;
};

}  // namespace patchvet
