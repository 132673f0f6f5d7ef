#include "sandbox/copy_difference.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "base/whiteout.h"
#include "sandbox/layered_folder.h"

namespace patchvet {
namespace {

constexpr int kDeepest = 200;

auto Ordered(const timespec& time) { return std::tuple(time.tv_sec, time.tv_nsec); }

bool HaveSameContent(int first_folder, int second_folder, const std::string& name) {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_CLOEXEC;
  const UniqueFd first(openat(first_folder, name.c_str(), kFlags));
  const UniqueFd second(openat(second_folder, name.c_str(), kFlags));
  std::array<char, 32 << 10> one;
  std::array<char, 32 << 10> other;
  while (true) {
    const ssize_t size = read(first.get(), one.data(), one.size());
    if (size < 0 || read(second.get(), other.data(), other.size()) != size ||
        !std::equal(one.begin(), one.begin() + size, other.begin()))
      return false;
    if (size == 0) return true;
  }
}

class Reducer {
 public:
  explicit Reducer(const CopyOrigin& origin) : origin_(origin) {}

  bool Reduce(int copy, const LayeredFolder& lower, const std::string& folder, int depth) const {
    if (depth > kDeepest || !lower.complete()) return false;
    std::map<std::string, LayeredFolder::Entry> before = lower.List();
    for (const std::string& name : ListFolder(".", copy)) {
      const auto old = before.extract(name);
      const LayeredFolder::Entry* entry = old ? &old.mapped() : nullptr;
      const std::string path = JoinPath(folder, name);
      struct stat info{};
      if (fstatat(copy, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return false;
      if (origin_.mounted.contains(path)) {
        if (!RemoveTreeAt(copy, name)) return false;
      } else if (S_ISDIR(info.st_mode)) {
        fchmodat(copy, name.c_str(), info.st_mode | S_IRWXU, 0);
        const UniqueFd inner(openat(copy, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
        if (!inner || !Reduce(inner.get(), lower.Enter(name), path, depth + 1)) return false;
        // It goes only if nothing in it has changed.
        if (entry != nullptr && S_ISDIR(entry->info.st_mode))
          unlinkat(copy, name.c_str(), AT_REMOVEDIR);
      } else if (!ReduceFile(copy, folder, name, info, entry)) {
        return false;
      }
    }
    return std::ranges::all_of(before,
                               [&](const auto& gone) { return MakeWhiteout(copy, gone.first); });
  }

 private:
  bool ReduceFile(int copy, const std::string& folder, const std::string& name, struct stat info,
                  const LayeredFolder::Entry* old) const {
    if (!origin_.paths.empty() && !RestorePaths(copy, folder, name, info)) return false;
    if (old == nullptr ||
        (info.st_mode & (S_IFMT | S_IXUSR)) != (old->info.st_mode & (S_IFMT | S_IXUSR)))
      return true;
    const bool same = S_ISLNK(info.st_mode) ? ReadLink(name, copy).value_or("") ==
                                                  ReadLink(name, old->folder).value_or("")
                                            : Ordered(info.st_mtim) == Ordered(old->info.st_mtim) &&
                                                  info.st_size == old->info.st_size &&
                                                  // Renaming a folder changes no time of the files
                                                  // in it, so times alone prove nothing.
                                                  HaveSameContent(copy, old->folder, name);
    return !same || unlinkat(copy, name.c_str(), 0) == 0;
  }

  bool RestorePaths(int copy, const std::string& folder, const std::string& name,
                    struct stat& info) const {
    const bool is_link = S_ISLNK(info.st_mode);
    if (!is_link &&
        (!S_ISREG(info.st_mode) || !origin_.paths.AppliesToFile("/" + folder, name, info.st_size)))
      return true;
    const std::string written =
        (is_link ? ReadLink(name, copy) : ReadFileAt(copy, name)).value_or("");
    const std::string restored = origin_.paths.Apply(written);
    if (restored == written || Contains(written, {"\0", 1})) return true;
    if (unlinkat(copy, name.c_str(), 0) != 0) return false;
    if (is_link) return symlinkat(restored.c_str(), copy, name.c_str()) == 0;
    const UniqueFd file(openat(copy, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    info.st_size = static_cast<off_t>(restored.size());
    return WriteAll(file.get(), restored).ok() && fchmod(file.get(), info.st_mode & 0755) == 0 &&
           SetFileTime(copy, name, info.st_mtim);
  }

  const CopyOrigin& origin_;
};

}  // namespace

bool ReduceToDifference(int copy, const CopyOrigin& origin) {
  const UniqueFd layers = OpenFolderAt(AT_FDCWD, origin.layer_folder);
  return Reducer(origin).Reduce(copy, LayeredFolder(layers.get(), origin.layers), "", 0);
}

}  // namespace patchvet
