// LayerWriter::AddWritten.
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>

#include "base/file_system.h"
#include "base/path.h"
#include "workspace/cache.h"

namespace patchvet {
namespace {

constexpr int kDeepest = 200;
// Marks a folder that replaced one of a layer below.
constexpr const char* kOpaque = "user.overlay.opaque";

struct Copier {
  Sandbox::User owner;
  const std::function<bool(const std::string&)>& keep;

  absl::Status CopyFolder(int from, int to, const std::string& folder, int depth) const {
    if (depth > kDeepest) return Unavailable("{} is nested too deeply to keep", folder);
    for (const std::string& name : ListFolder(".", from)) {
      const std::string path = JoinPath(folder, name);
      struct stat info{};
      if (fstatat(from, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
        return ErrnoError("cannot keep {}", path);
      const bool is_whiteout = S_ISCHR(info.st_mode);
      if (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode) || !keep(path)) continue;
      if (S_ISDIR(info.st_mode)) {
        RETURN_IF_ERROR(CopySubfolder(from, to, name, path, depth));
      } else if (S_ISLNK(info.st_mode)) {
        ASSIGN_OR_RETURN(const std::string target, ReadLink(name, from));
        if (symlinkat(target.c_str(), to, name.c_str()) != 0)
          return ErrnoError("cannot keep {}", path);
      } else if (is_whiteout) {
        if (mknodat(to, name.c_str(), S_IFCHR, 0) != 0) return ErrnoError("cannot hide {}", path);
      } else {
        RETURN_IF_ERROR(CopyFile(from, to, name, info));
      }
      const std::array<timespec, 2> times = {info.st_mtim, info.st_mtim};
      if (utimensat(to, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0 ||
          fchownat(to, name.c_str(), owner.uid, owner.gid, AT_SYMLINK_NOFOLLOW) != 0) {
        return ErrnoError("cannot hand {} to the sandbox's user", path);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CopySubfolder(int from, int to, const std::string& name, const std::string& path,
                             int depth) const {
    if (mkdirat(to, name.c_str(), 0755) != 0 && errno != EEXIST)
      return ErrnoError("cannot create {}", path);
    ASSIGN_OR_RETURN(const UniqueFd source, OpenBeneath(from, name, O_RDONLY | O_DIRECTORY));
    ASSIGN_OR_RETURN(const UniqueFd target, OpenBeneath(to, name, O_RDONLY | O_DIRECTORY));
    fchmod(target.get(), 0755);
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
    ssize_t sent = 0;
    while ((sent = sendfile(target.get(), source.get(), nullptr, 1 << 30)) > 0) continue;
    if (sent < 0 || fchmod(target.get(), (info.st_mode & 0111) != 0 ? 0755 : 0644) != 0)
      return ErrnoError("cannot keep {}", name);
    return absl::OkStatus();
  }
};

}  // namespace

absl::Status LayerWriter::AddWritten(int written,
                                     const std::function<bool(const std::string& path)>& keep) {
  return Copier{owner_, keep}.CopyFolder(written, root_, "", 0);
}

}  // namespace patchvet
