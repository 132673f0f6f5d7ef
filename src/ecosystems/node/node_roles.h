// Which of a JavaScript project's files are the judge's.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "ecosystems/node/test_plan.h"
#include "runners/test_runner.h"

namespace patchvet::node {

class NodeRoles {
 public:
  // `plan` is what `command` comes to on `base`.
  NodeRoles(std::string command, TestPlan plan, const FileTree& base, std::string project);

  FileRole RoleOf(const FileChange& change, const FileTree& base) const;
  static std::optional<File> WithBaseParts(const FileChange& change);

 private:
  void AddFilesOf(const PlannedStep& step, const FileTree& base);
  void AddFilesNamedIn(const std::string& text, const std::string& folder);
  FileRole RoleOfPackage(const FileChange& change, const FileTree& base) const;
  bool IsUnused(const FileChange& change) const;
  bool IsHook(const std::string& path) const;

  std::string command_;
  TestPlan plan_;
  std::string project_;
  std::set<std::string> settings_;  // Those that the command names.
  std::set<std::string> hooks_;     // Set-up files, as they are named: perhaps without extension.
};

}  // namespace patchvet::node
