#include <fcntl.h>
#include <sys/stat.h>

#include "base/remove_tree.h"
#include "sandbox/launcher/roles.h"
#include "sandbox/launcher/system.h"

namespace patchvet::launcher {
namespace {

// The folder that holds `path`, reached through no symlink. Empty if it is absent and not `create`.
UniqueFd OpenParent(const std::string& path, bool create) {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  UniqueFd folder = Open("/", kFlags);
  for (size_t start = 1, end = 0; (end = path.find('/', start)) != std::string::npos;
       start = end + 1) {
    const std::string name = path.substr(start, end - start);
    UniqueFd next(openat(folder.get(), name.c_str(), kFlags));
    if (!next && !create && (errno == ENOENT || errno == ENOTDIR)) return {};
    if (!next && errno == ENOENT && mkdirat(folder.get(), name.c_str(), 0755) == 0) {
      next.Reset(openat(folder.get(), name.c_str(), kFlags));
    }
    Check(next.get(), "reach", path);
    folder = std::move(next);
  }
  return folder;
}

}  // namespace

void WriteFiles(const std::vector<protocol::Write>& writes) {
  for (const protocol::Write& write : writes) {
    const UniqueFd folder = OpenParent(write.path, /*create=*/write.mode != 0);
    if (!folder) continue;
    const std::string name = write.path.substr(write.path.rfind('/') + 1);
    Check(RemoveTreeAt(folder.get(), name) ? 0 : -1, "remove", write.path);
    if (S_ISLNK(write.mode)) {
      Check(symlinkat(write.content.c_str(), folder.get(), name.c_str()), "link", write.path);
    } else if (write.mode != 0) {
      const UniqueFd file(Check(openat(folder.get(), name.c_str(),
                                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, write.mode & 0755),
                                "create", write.path));
      WriteAll(file.get(), write.content, write.path);
    }
  }
}

}  // namespace patchvet::launcher
