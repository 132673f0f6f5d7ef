#include "snapshot/folder_tree.h"

#include <sys/stat.h>

#include "base/file_system.h"

namespace patchvet {

FolderTree::FolderTree(Project& project)
    : project_(project),
      root_(open(project.place().root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

std::optional<FileMode> FolderTree::Mode(std::string_view path) const {
  if (path.empty()) return FileMode::kFolder;
  const auto entry = OpenBeneath(root_.get(), std::string(path), O_PATH | O_NOFOLLOW);
  struct stat info{};
  if (!entry.ok() || fstat(entry->get(), &info) != 0) return std::nullopt;
  if (S_ISLNK(info.st_mode)) return FileMode::kSymlink;
  if (S_ISREG(info.st_mode)) {
    return (info.st_mode & S_IXUSR) != 0 ? FileMode::kExecutable : FileMode::kRegular;
  }
  // Like a submodule, a device or a pipe is there and is not to be edited.
  const bool plain_folder = S_ISDIR(info.st_mode) && faccessat(entry->get(), ".git", F_OK, 0) != 0;
  return plain_folder ? FileMode::kFolder : FileMode::kSubmodule;
}

absl::StatusOr<File> FolderTree::Read(std::string_view path) const {
  const std::optional<FileMode> mode = Mode(path);
  if (!mode || mode == FileMode::kFolder || mode == FileMode::kSubmodule) {
    return NotFound("no file {}", path);
  }
  ASSIGN_OR_RETURN(std::string content, mode == FileMode::kSymlink
                                            ? ReadLink(std::string(path), root_.get())
                                            : ReadFileAt(root_.get(), std::string(path)));
  return File{*mode, std::move(content)};
}

const std::vector<std::string>& FolderTree::Paths() const {
  std::call_once(listed_, [this] {
    const auto snapshot = project_.Resolve(std::string(kWorktree), {});
    if (snapshot.ok()) paths_ = (*snapshot)->Paths();
  });
  return paths_;
}

}  // namespace patchvet
