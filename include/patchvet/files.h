// A project's files, and what a patch does to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace patchvet {

// The values are git's.
enum class FileMode : uint32_t {
  kFolder = 040000,
  kRegular = 0100644,
  kExecutable = 0100755,
  kSymlink = 0120000,
  kSubmodule = 0160000,
};

struct File {
  FileMode mode = FileMode::kRegular;
  std::string content;  // Raw bytes. For a symlink, its target.

  bool operator==(const File&) const = default;
};

// A read-only tree of files. Paths start at the tree's root, use '/' and hold no "." or "..".
// Links are never followed. Safe to use from several threads.
class FileTree {
 public:
  virtual ~FileTree() = default;

  // What stands at `path`, if anything does.
  virtual std::optional<FileMode> Mode(std::string_view path) const = 0;

  // NotFound unless `path` is a file or a symlink.
  virtual absl::StatusOr<File> Read(std::string_view path) const = 0;

  // Every file and symlink, sorted. The first call takes time in proportion to the tree.
  virtual const std::vector<std::string>& Paths() const = 0;
};

// The change to one path. A rename is a deletion and an addition.
struct FileChange {
  std::string path;
  std::optional<File> before;  // Empty if the path is added.
  std::optional<File> after;   // Empty if the path is deleted.
  std::string renamed_from;    // On an addition: the deleted path that the file came from.

  bool operator==(const FileChange&) const = default;
};

// Sorted by path, each path once, and `before != after` in every change.
using ChangeSet = std::vector<FileChange>;

}  // namespace patchvet
