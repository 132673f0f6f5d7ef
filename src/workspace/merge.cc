#include "workspace/merge.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/path.h"
#include "base/whiteout.h"
#include "workspace/layer_stack.h"

namespace patchvet::scratch {
namespace {

using Node = LayerStack::Node;

struct Merger {
  const LayerStack all;
  const LayerStack rest;  // What stays below the merged layer.
  size_t depth;
  const std::string& target;
  Sandbox::User owner;

  // `below` is the same folder in `rest`, if it shows through.
  absl::Status MergeFolder(const Node& folder, const std::optional<Node>& below) const {
    for (const std::string& name : all.Names(folder, depth)) {
      const std::optional<Node> child = all.Child(folder, name);
      const std::optional<Node> covered = below ? rest.Child(*below, name) : std::nullopt;
      const std::string path = JoinPath(target, JoinPath(folder.path, name));
      if (!child) {
        // One that hides nothing would be listed, in a folder that only this layer has.
        if (covered && !MakeWhiteout(AT_FDCWD, path)) {
          return ErrnoError("cannot hide {}", path);
        }
      } else if (child->IsFolder()) {
        RETURN_IF_ERROR(AddFolder(*child, covered, path));
      } else {
        RETURN_IF_ERROR(AddFile(*child, path));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddFolder(const Node& folder, const std::optional<Node>& covered,
                         const std::string& path) const {
    const bool shows_through = folder.layers.back() >= depth;
    const bool hides = covered && covered->IsFolder() && !shows_through;
    if (mkdir(path.c_str(), S_IRWXU) != 0 || chmod(path.c_str(), S_IRWXU) != 0 ||
        (hides && lsetxattr(path.c_str(), kOpaque, "y", 1, 0) != 0)) {
      return ErrnoError("cannot create {}", path);
    }
    RETURN_IF_ERROR(MergeFolder(folder, shows_through ? covered : std::nullopt));
    chmod(path.c_str(), folder.info.st_mode & ACCESSPERMS);
    return Stamp(folder, path);
  }

  absl::Status AddFile(const Node& file, const std::string& path) const {
    const std::string source = all.HostPath(file);
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), 0) == 0) return absl::OkStatus();
    // Some file systems have no hard links, and all limit their number.
    std::error_code error;
    std::filesystem::copy(source, path, std::filesystem::copy_options::copy_symlinks, error);
    return error ? SystemError(error.value(), "cannot keep " + file.path) : Stamp(file, path);
  }

  absl::Status Stamp(const Node& node, const std::string& path) const {
    const std::array<timespec, 2> times = {node.info.st_mtim, node.info.st_mtim};
    if (utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0 ||
        lchown(path.c_str(), owner.uid, owner.gid) != 0) {
      return ErrnoError("cannot hand {} to the sandbox's user", node.path);
    }
    return absl::OkStatus();
  }
};

}  // namespace

absl::Status MergeLayers(const std::vector<std::string>& folders, size_t depth,
                         const std::string& target, Sandbox::User owner) {
  const Merger merger{
      .all = LayerStack(folders),
      .rest = LayerStack({folders.begin() + static_cast<ptrdiff_t>(depth), folders.end()}),
      .depth = depth,
      .target = target,
      .owner = owner};
  return merger.MergeFolder(merger.all.Root(), merger.rest.Root());
}

}  // namespace patchvet::scratch
