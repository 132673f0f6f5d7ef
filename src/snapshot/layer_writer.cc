// LayerWriter, but for AddWritten.
#include <sys/stat.h>

#include <array>

#include "base/file_system.h"
#include "base/path.h"
#include "base/whiteout.h"
#include "snapshot/cache.h"

namespace patchvet {

absl::StatusOr<int> LayerWriter::OpenFolder(std::string_view path) {
  if (path.empty()) return root_;
  if (open_folder_ && path == open_path_) return open_folder_.get();
  auto folder = OpenBeneath(root_, std::string(path), O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) {
    ASSIGN_OR_RETURN(const int parent, OpenFolder(Parent(path)));
    const std::string name(BaseName(path));
    if (mkdirat(parent, name.c_str(), 0755) != 0) return ErrnoError("cannot create {}", path);
    ASSIGN_OR_RETURN(folder, OpenBeneath(parent, name, O_RDONLY | O_DIRECTORY));
    if (fchmod(folder->get(), 0755) != 0 || fchown(folder->get(), owner_.uid, owner_.gid) != 0) {
      return ErrnoError("cannot hand {} to the sandbox's user", path);
    }
  }
  open_folder_ = *std::move(folder);
  open_path_ = path;
  return open_folder_.get();
}

absl::Status LayerWriter::AddFolder(std::string_view path) { return OpenFolder(path).status(); }

absl::Status LayerWriter::AddFile(std::string_view path, FileMode mode, std::string_view content) {
  ASSIGN_OR_RETURN(const int folder, OpenFolder(Parent(path)));
  const std::string name(BaseName(path));
  ++files_;
  if (mode == FileMode::kSymlink) {
    if (symlinkat(std::string(content).c_str(), folder, name.c_str()) != 0) {
      return ErrnoError("cannot create the link {}", path);
    }
  } else {
    const UniqueFd file(
        openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file || fchmod(file.get(), static_cast<mode_t>(mode) & 0755) != 0) {
      return ErrnoError("cannot create {}", path);
    }
    RETURN_IF_ERROR(WriteAll(file.get(), content));
  }
  constexpr std::array<timespec, 2> kTimes = {{{kLayerTime, 0}, {kLayerTime, 0}}};
  if (utimensat(folder, name.c_str(), kTimes.data(), AT_SYMLINK_NOFOLLOW) != 0 ||
      fchownat(folder, name.c_str(), owner_.uid, owner_.gid, AT_SYMLINK_NOFOLLOW) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", path);
  }
  return absl::OkStatus();
}

absl::Status LayerWriter::AddWhiteout(std::string_view path) {
  ASSIGN_OR_RETURN(const int folder, OpenFolder(Parent(path)));
  ++files_;
  if (MakeWhiteout(folder, std::string(BaseName(path)))) return {};
  return ErrnoError("cannot hide {}", path);
}

}  // namespace patchvet
