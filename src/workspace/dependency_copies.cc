#include "workspace/dependency_copies.h"

#include <sys/stat.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "project/file_conventions.h"

namespace patchvet {
namespace {

constexpr uint64_t kLargestCopy = uint64_t{2} << 30;

// Changes whenever a file below a folder does.
struct Fingerprint {
  KeyBuilder key;
  uint64_t bytes = 0;

  // False as soon as the folder is too large to copy.
  bool Add(int folder) {
    for (const std::string& name : ListFolder(".", folder)) {
      struct stat info{};
      if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      // The host's interpreters write bytecode all the time, and none of it is needed.
      if (S_ISDIR(info.st_mode) && BytecodeAt(name) != nullptr) continue;
      key.Add(name);
      if (S_ISDIR(info.st_mode)) {
        const absl::StatusOr<UniqueFd> inner = OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY);
        if (!inner.ok() || !Add(inner->get())) return false;
        continue;
      }
      key.Add(fmt::format("{} {} {}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec,
                          info.st_ctim.tv_nsec));
      bytes += static_cast<uint64_t>(info.st_size);
      if (bytes > kLargestCopy) return false;
    }
    key.Add("/");
    return true;
  }
};

absl::Status AddCopy(const std::string& path, TestEnvironment& environment) {
  const std::string in_tree = RelativePath(path, environment.root);
  const UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  Fingerprint fingerprint;
  if (!folder || !fingerprint.Add(folder.get())) return Unavailable("{} cannot be copied", path);
  const std::string name = "copy-" + fingerprint.key.Add(path).Add(in_tree).Key();
  ASSIGN_OR_RETURN(const CacheLock lock, environment.cache.Lock(name, environment.stop));
  if (environment.AddLayer(name).ok()) return absl::OkStatus();
  const auto go_on = [&](const std::string& /*path*/) {
    return !environment.stop.stop_requested();
  };
  RETURN_IF_ERROR(environment.cache.AddLayer(name, [&](LayerWriter& layer) {
    const absl::Status copied = layer.AddWritten(folder.get(), go_on, in_tree);
    return environment.stop.stop_requested() ? Cancelled() : copied;
  }));
  return environment.AddLayer(name);
}

}  // namespace

absl::StatusOr<std::set<std::string>> AddDependencyCopies(const std::set<std::string>& folders,
                                                          TestEnvironment& environment) {
  std::set<std::string> copied;
  for (const std::string& path : folders) {
    if (!IsWithin(path, environment.root)) continue;
    absl::Status status = AddCopy(path, environment);
    if (absl::IsCancelled(status)) return status;
    if (status.ok()) copied.insert(path);
  }
  return copied;
}

}  // namespace patchvet
