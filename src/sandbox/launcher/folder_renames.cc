#include "sandbox/launcher/folder_renames.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstdio>

#include "sandbox/launcher/system.h"
#include "sandbox/path_calls.h"

namespace patchvet::launcher {
namespace {

bool RenameIfFree(int from, const std::string& name, int to, const std::string& new_name) {
  return renameat2(from, name.c_str(), to, new_name.c_str(), RENAME_NOREPLACE) == 0;
}

// Entry by entry where the overlay refuses. If that fails, as on a full disk, all is moved back.
bool MoveEntry(int from, const std::string& name, int to, const std::string& new_name) {
  if (RenameIfFree(from, name, to, new_name)) return true;
  if (errno != EXDEV) return false;
  const UniqueFd source = OpenAt2(from, name, O_RDONLY | O_DIRECTORY,
                                  RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | RESOLVE_BENEATH);
  struct stat info{};
  if (fstat(source.get(), &info) != 0 || mkdirat(to, new_name.c_str(), 0700) != 0) return false;
  const UniqueFd target = OpenFolderAt(to, new_name, O_NOFOLLOW);
  const std::vector<std::string> names = NamesIn(source.get());
  const auto failed = std::ranges::find_if_not(names, [&](const std::string& each) {
    return MoveEntry(source.get(), each, target.get(), each);
  });
  if (failed == names.end() && unlinkat(from, name.c_str(), AT_REMOVEDIR) == 0) {
    fchmod(target.get(), info.st_mode & 07777);
    SetFileTime(to, new_name, info.st_mtim);
    return true;
  }
  for (auto each = names.begin(); each != failed; ++each) {
    RenameIfFree(target.get(), *each, source.get(), *each);
  }
  unlinkat(to, new_name.c_str(), AT_REMOVEDIR);
  return false;
}

}  // namespace

void PrepareRename(const Call& call) {
  const protocol::PathArgument source =
      std::ranges::find(protocol::kPathCalls, call.number(), &protocol::PathCall::number)->paths[0];
  std::string path = call.Text(source.path).value_or("");
  while (path.ends_with('/')) path.pop_back();
  const size_t name_start = path.rfind('/') + 1;
  const std::string name = path.substr(name_start);
  const UniqueFd start =
      OpenFolderAt(AT_FDCWD, call.FolderPath(source.folder < 0 ? AT_FDCWD : call.Integer(0)));
  // A link in /proc/self would lead to what init has open.
  const UniqueFd parent = OpenAt2(start.get(), path.substr(0, name_start) + ".",
                                  O_PATH | O_DIRECTORY, RESOLVE_NO_MAGICLINKS);
  struct stat info{};
  struct statfs file_system{};
  if (fstatat(parent.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISDIR(info.st_mode) || fstatfs(parent.get(), &file_system) != 0 ||
      file_system.f_type != OVERLAYFS_SUPER_MAGIC) {
    return;
  }
  const std::string aside = ".patchvet-" + std::to_string(RandomNumber());
  if (MoveEntry(parent.get(), name, parent.get(), aside)) {
    RenameIfFree(parent.get(), aside, parent.get(), name);
  }
}

}  // namespace patchvet::launcher
