#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "snapshot/project.h"

namespace patchvet {

// A project's working files, read as they are asked for: ignored files too, and with the line ends
// that they have on disk. For editing them in place; all else works on snapshots.
class FolderTree final : public FileTree {
 public:
  explicit FolderTree(Project& project);

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override;  // Without the ignored ones.

 private:
  Project& project_;
  UniqueFd root_;
  mutable std::once_flag listed_;
  mutable std::vector<std::string> paths_;
};

}  // namespace patchvet
