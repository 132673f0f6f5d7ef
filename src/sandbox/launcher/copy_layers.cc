#include "sandbox/launcher/copy_layers.h"

#include <sys/sendfile.h>

#include <array>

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
  if (paths.empty() || !MayHoldPaths(folder, name, entry.info.st_size))
    return CopyContent(from.get(), to.get(), name);
  const std::string content = ReadToEnd(from.get());
  WriteAll(to.get(), content.find('\0') == content.npos ? paths.Apply(content) : content, name);
}

void CopyFolder(const LayeredFolder& source, const std::string& folder, int target,
                const PathMap& paths) {
  Check(source.complete() ? 0 : -1, "read the layers of", folder);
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
    const std::array<timespec, 2> times = {entry.info.st_mtim, entry.info.st_mtim};
    Check(utimensat(target, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "copy", name);
  }
}

}  // namespace

void CopyLayers(int layer_folder, const std::vector<std::string>& layers, const std::string& target,
                const PathMap& paths) {
  CopyFolder(LayeredFolder(layer_folder, layers), "", Open(target, O_RDONLY | O_DIRECTORY).get(),
             paths);
}

}  // namespace patchvet::launcher
