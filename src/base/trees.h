// Trees of files that live in memory.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

class MemoryTree final : public FileTree {
 public:
  using Files = std::map<std::string, File, std::less<>>;

  explicit MemoryTree(Files files = {});

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override { return paths_; }

 private:
  Files files_;
  std::vector<std::string> paths_;
};

// `base` as it is after `changes`. Both must outlive this view.
class PatchedTree final : public FileTree {
 public:
  PatchedTree(const FileTree& base, const ChangeSet& changes) : base_(base), changes_(changes) {}

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override;

 private:
  const FileTree& base_;
  const ChangeSet& changes_;
  mutable std::once_flag listed_;
  mutable std::vector<std::string> paths_;
};

// Null if `changes` leaves `path` alone.
const FileChange* FindChange(const ChangeSet& changes, std::string_view path);

// The part of the sorted `paths` that is below `folder`.
std::span<const std::string> PathsBelow(const std::vector<std::string>& paths,
                                        std::string_view folder);

}  // namespace patchvet
