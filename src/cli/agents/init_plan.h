// What `init` is to write or to undo, and what it remembers for the undoing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/agents/settings_files.h"
#include "patchvet/files.h"

namespace patchvet::cli {

class InitPlan {
 public:
  // `records` is a folder of this checkout's own, outside it.
  InitPlan(std::string root, std::string records)
      : root_(std::move(root)), records_(std::move(records)) {}

  void Add(const SettingsFile& file) { Edit(file.path, file.add); }
  // A file that is as `init` left it gets its old bytes back. Any other loses only our entries.
  void Remove(const SettingsFile& file);

  ChangeSet Changes() const;
  // One for each file that is left to the user.
  const std::vector<std::string>& notes() const { return notes_; }

  // Whole or not at all.
  absl::Status Write(bool is_undoing) const;

 private:
  void Edit(const std::string& path, const SettingsFile::Edit& edit);
  std::string RecordOf(const std::string& path, const std::string& content) const;

  std::string root_;
  std::string records_;
  std::map<std::string, FileChange> files_;
  std::vector<std::string> notes_;
};

}  // namespace patchvet::cli
