#include "sandbox/launcher/workspace.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/posix.h"
#include "sandbox/launcher/system.h"
#include "sandbox/layered_folder.h"

namespace patchvet::launcher {
namespace {

void CopyContent(int from, int to, const std::string& name) {
  constexpr size_t kChunk = 1 << 30;
  // This shares blocks where it can, but does not cross file systems.
  while (copy_file_range(from, nullptr, to, nullptr, kChunk, 0) > 0) continue;
  while (Check(sendfile(to, from, nullptr, kChunk), "copy", name) > 0) continue;
}

void CopyFile(const LayeredFolder::Entry& entry, const std::string& folder, const std::string& name,
              int target, const PathMap& paths) {
  const UniqueFd from(
      Check(openat(entry.folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC), "copy", name));
  const UniqueFd to(Check(openat(target, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 entry.info.st_mode & 0755),
                          "copy", name));
  if (!paths.AppliesToFile(folder, name, entry.info.st_size))
    return CopyContent(from.get(), to.get(), name);
  const std::string content = ReadToEnd(from.get());
  WriteAll(to.get(), content.find('\0') == content.npos ? paths.Apply(content) : content, name);
}

void CopyFolder(const LayeredFolder& source, const std::string& folder, int target,
                const PathMap& paths) {
  Require(source.complete(), "read the layers of", folder);
  for (const auto& [name, entry] : source.List()) {
    if (S_ISDIR(entry.info.st_mode)) {
      Check(mkdirat(target, name.c_str(), 0755), "copy", name);
      const UniqueFd inner(Check(openat(target, name.c_str(), O_RDONLY | O_CLOEXEC), "copy", name));
      CopyFolder(source.Enter(name), std::string(folder).append("/").append(name), inner.get(),
                 paths);
    } else if (S_ISLNK(entry.info.st_mode)) {
      Check(symlinkat(paths.Apply(LinkTarget(name, entry.folder)).c_str(), target, name.c_str()),
            "copy", name);
    } else {
      CopyFile(entry, folder, name, target, paths);
    }
    Require(SetFileTime(target, name, entry.info.st_mtim), "copy", name);
  }
}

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

void CopyLayers(int layer_folder, const std::vector<std::string>& layers, const std::string& target,
                const PathMap& paths) {
  CopyFolder(LayeredFolder(layer_folder, layers), "", Open(target, O_RDONLY | O_DIRECTORY).get(),
             paths);
}

void WriteFiles(const std::vector<protocol::Write>& writes) {
  for (const protocol::Write& write : writes) {
    const UniqueFd folder = OpenParent(write.path, /*create=*/write.mode != 0);
    if (!folder) continue;
    const std::string name = write.path.substr(write.path.rfind('/') + 1);
    Require(RemoveTreeAt(folder.get(), name), "remove", write.path);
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
