#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <map>
#include <utility>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/whiteout.h"
#include "snapshot/cache.h"

namespace patchvet {
namespace {

// The last step for each entry. `folder` holds it.
absl::Status HandOver(int folder, std::string_view path, timespec time, Sandbox::User owner) {
  const std::string name(BaseName(path));
  if (SetFileTime(folder, name, time) &&
      fchownat(folder, name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) == 0) {
    return absl::OkStatus();
  }
  return ErrnoError("cannot hand {} to the sandbox's user", path);
}

constexpr int kDeepest = 200;
// Marks a folder that replaced one of a layer below.
constexpr const char* kOpaque = "user.overlay.opaque";

// Holes stay holes: a run can make a file of a terabyte that takes no room.
bool CopyContent(int source, int target, off_t size) {
  for (off_t at = 0; at < size;) {
    at = lseek(source, at, SEEK_DATA);
    if (at < 0) return errno == ENXIO && ftruncate(target, size) == 0;
    const off_t end = lseek(source, at, SEEK_HOLE);
    if (end < 0 || lseek(target, at, SEEK_SET) < 0) return false;
    while (at < end) {
      if (sendfile(target, source, &at, static_cast<size_t>(end - at)) <= 0) return false;
    }
  }
  return true;
}

struct Copier {
  Sandbox::User owner;
  const std::function<bool(const std::string&)>& keep;
  int top;
  uint64_t& files;
  // Where each file with several names went first. Copies would multiply it past the disk limit.
  std::map<std::pair<dev_t, ino_t>, std::string> linked;

  absl::Status CopyFolder(int from, int to, const std::string& folder, int depth) {
    if (depth > kDeepest) return Unavailable("{} is nested too deeply to keep", folder);
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListOpenFolder(from));
    for (const std::string& name : names) {
      const std::string path = JoinPath(folder, name);
      struct stat info{};
      if (fstatat(from, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
        return ErrnoError("cannot keep {}", path);
      const bool is_whiteout = IsWhiteout(info);
      if ((S_ISFIFO(info.st_mode) && !is_whiteout) || S_ISSOCK(info.st_mode) || !keep(path))
        continue;
      if (!S_ISDIR(info.st_mode)) ++files;
      if (S_ISDIR(info.st_mode)) {
        RETURN_IF_ERROR(CopySubfolder(from, to, name, path, depth));
      } else if (S_ISLNK(info.st_mode)) {
        ASSIGN_OR_RETURN(const std::string target, ReadLink(name, from));
        if (symlinkat(target.c_str(), to, name.c_str()) != 0)
          return ErrnoError("cannot keep {}", path);
      } else if (is_whiteout) {
        if (!MakeWhiteout(to, name)) return ErrnoError("cannot hide {}", path);
      } else if (const std::string* first = EarlierName(info, path)) {
        if (linkat(top, first->c_str(), to, name.c_str(), 0) != 0)
          return ErrnoError("cannot keep {}", path);
      } else {
        RETURN_IF_ERROR(CopyFile(from, to, name, info));
      }
      RETURN_IF_ERROR(HandOver(to, path, info.st_mtim, owner));
    }
    return absl::OkStatus();
  }

  const std::string* EarlierName(const struct stat& info, const std::string& path) {
    if (info.st_nlink < 2) return nullptr;
    const auto [entry, is_new] = linked.try_emplace({info.st_dev, info.st_ino}, path);
    return is_new ? nullptr : &entry->second;
  }

  absl::Status CopySubfolder(int from, int to, const std::string& name, const std::string& path,
                             int depth) {
    if (mkdirat(to, name.c_str(), 0755) != 0 && errno != EEXIST)
      return ErrnoError("cannot create {}", path);
    ASSIGN_OR_RETURN(const UniqueFd source, OpenBeneath(from, name, O_RDONLY | O_DIRECTORY));
    ASSIGN_OR_RETURN(const UniqueFd target, OpenBeneath(to, name, O_RDONLY | O_DIRECTORY));
    if (struct stat info{}; fstat(source.get(), &info) == 0)
      fchmod(target.get(), (info.st_mode & 0777) | 0700);
    if (char mark = 0; fgetxattr(source.get(), kOpaque, &mark, 1) == 1 && mark == 'y' &&
                       fsetxattr(target.get(), kOpaque, &mark, 1, 0) != 0 && errno != EOPNOTSUPP) {
      return ErrnoError("cannot keep {}", path);
    }
    return CopyFolder(source.get(), target.get(), path, depth + 1);
  }

  static absl::Status CopyFile(int from, int to, const std::string& name, const struct stat& info) {
    ASSIGN_OR_RETURN(const UniqueFd source, OpenBeneath(from, name, O_RDONLY | O_NONBLOCK));
    ASSIGN_OR_RETURN(const UniqueFd target,
                     OpenBeneath(to, name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    if (!CopyContent(source.get(), target.get(), info.st_size) ||
        fchmod(target.get(), (info.st_mode & 0777) | 0400) != 0) {
      return ErrnoError("cannot keep {}", name);
    }
    return absl::OkStatus();
  }
};

}  // namespace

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
  return HandOver(folder, path, {kLayerTime, 0}, owner_);
}

absl::Status LayerWriter::AddWhiteout(std::string_view path) {
  ASSIGN_OR_RETURN(const int folder, OpenFolder(Parent(path)));
  ++files_;
  if (MakeWhiteout(folder, std::string(BaseName(path)))) return {};
  return ErrnoError("cannot hide {}", path);
}

absl::Status LayerWriter::AddWritten(int written,
                                     const std::function<bool(const std::string& path)>& keep,
                                     std::string_view at) {
  ASSIGN_OR_RETURN(const int top, OpenFolder(at));
  return Copier{owner_, keep, top, files_}.CopyFolder(written, top, "", 0);
}

}  // namespace patchvet
