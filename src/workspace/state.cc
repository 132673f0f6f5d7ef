#include "workspace/state.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/numbers.h"
#include "base/path.h"
#include "base/status.h"
#include "base/wait.h"
#include "base/whiteout.h"
#include "patchvet/sandbox.h"
#include "project/file_conventions.h"
#include "workspace/layer_stack.h"

namespace patchvet::scratch {
namespace {

using Node = LayerStack::Node;

// A layer this small is always merged: that costs less than mounting it.
constexpr uint64_t kFewEntries = 16;

bool IsAfter(const timespec& one, const timespec& other) {
  return std::tie(one.tv_sec, one.tv_nsec) > std::tie(other.tv_sec, other.tv_nsec);
}

timespec Now(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now;
}

// Whether a folder above `path` is itself removed or replaced.
bool IsSweptAway(const Edits& edits, std::string_view path) {
  for (path = Parent(path); !path.empty(); path = Parent(path)) {
    if (edits.contains(path)) return true;
  }
  return false;
}

bool HasAdditionBelow(const Edits& edits, const std::string& folder) {
  for (auto edit = edits.lower_bound(folder + '/');
       edit != edits.end() && IsWithin(edit->first, folder); ++edit) {
    if (edit->second) return true;
  }
  return false;
}

absl::Status WriteEdits(const Edits& edits, const LayerStack& before, LayerWriter& writer,
                        const std::string& layer) {
  const std::array<timespec, 2> now = {Now(CLOCK_REALTIME), Now(CLOCK_REALTIME)};
  const auto keep_permissions = [&](std::string_view path, FileMode mode) {
    const std::optional<Node> old = before.Find(path);
    if (old && old->Mode() == mode && mode != FileMode::kSymlink) {
      chmod(JoinPath(layer, path).c_str(), old->info.st_mode & ACCESSPERMS);
    }
  };
  std::set<std::string_view> folders;
  for (const auto& [path, file] : edits) {
    if (file) {
      RETURN_IF_ERROR(writer.AddFile(path, file->mode, file->content));
      utimensat(AT_FDCWD, JoinPath(layer, path).c_str(), now.data(), AT_SYMLINK_NOFOLLOW);
      keep_permissions(path, file->mode);
    } else if (before.Find(path) && !IsSweptAway(edits, path) && !HasAdditionBelow(edits, path)) {
      RETURN_IF_ERROR(writer.AddWhiteout(path));
    } else {
      continue;
    }
    std::string_view folder = Parent(path);
    while (!folder.empty() && folders.insert(folder).second) folder = Parent(folder);
  }
  for (const std::string_view folder : folders) keep_permissions(folder, FileMode::kFolder);
  return absl::OkStatus();
}

// An interpreter may believe bytecode whose source has the same size and the same whole second, and
// commands follow each other much faster than that. This removes what predates `sources`, which are
// of the top layer.
Edits StaleBytecode(const LayerStack& stack, const std::vector<std::string>& sources) {
  std::map<std::string, std::map<std::string_view, std::string_view>> by_cache_and_stem;
  for (const std::string& path : sources) {
    const FileConventions& files = *ConventionsListing(&FileConventions::sources, Extension(path));
    const std::string_view name = BaseName(path);
    by_cache_and_stem[JoinPath(Parent(path), files.bytecode.folder)]
                     [name.substr(0, name.rfind('.'))] = path;
  }
  Edits stale;
  for (const auto& [folder, by_stem] : by_cache_and_stem) {
    const std::optional<Node> cache = stack.Find(folder);
    if (!cache) continue;
    for (const Node& bytecode : stack.Children(*cache)) {
      const std::string_view name = BaseName(bytecode.path);
      const auto found = by_stem.find(name.substr(0, name.find('.')));
      if (found == by_stem.end() || BytecodeAt(name) == nullptr) continue;
      const std::optional<Node> source = stack.Find(found->second);
      if (source &&
          (bytecode.layers.front() != 0 || !IsAfter(bytecode.info.st_mtim, source->info.st_mtim))) {
        stale[bytecode.path] = std::nullopt;
      }
    }
  }
  return stale;
}

// Fills the empty folder `target` with one layer that does what the first `depth` of `all` do.
// Files are linked, not copied.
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

absl::StatusOr<State> State::WithWritten(int written) const {
  if (written < 0) return Unavailable("the sandbox did not hand over what the command wrote");
  // Before the copy: a file with holes, or with many names, takes little room only in the run.
  ASSIGN_OR_RETURN(const Extent extent, Measure(written, most_bytes_, /*open_up=*/true));
  if (extent.entries == 0) return *this;
  return WithLayer([written](LayerWriter& writer, const std::string& /*folder*/) {
    return writer.AddWritten(written, [](const std::string& /*path*/) { return true; });
  });
}

absl::StatusOr<State> State::With(const Edits& edits) const {
  return WithLayer([&](LayerWriter& writer, const std::string& folder) {
    return WriteEdits(edits, Stack(), writer, folder);
  });
}

absl::StatusOr<State> State::WithLayer(const Store::Fill& fill) const {
  State next = *this;
  RETURN_IF_ERROR(next.Push(fill));
  const LayerStack stack = next.Stack();
  const Edits stale = StaleBytecode(stack, next.own_.front()->extent.sources);
  if (!stale.empty()) {
    RETURN_IF_ERROR(next.Push([&](LayerWriter& writer, const std::string& folder) {
      return WriteEdits(stale, stack, writer, folder);
    }));
  }
  RETURN_IF_ERROR(next.Compact());
  next.changed_ = Now(CLOCK_REALTIME);
  return next;
}

absl::Status State::Push(const Store::Fill& fill) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Layer> layer, store_->NewLayer(fill));
  own_.insert(own_.begin(), std::move(layer));
  return absl::OkStatus();
}

absl::Status State::Merge(size_t depth) {
  if (depth < 2) return absl::OkStatus();
  RETURN_IF_ERROR(Push([&](LayerWriter& /*writer*/, const std::string& folder) {
    const std::vector<std::string> folders = Folders();
    const Merger merger{
        .all = LayerStack(folders),
        .rest = LayerStack({folders.begin() + static_cast<ptrdiff_t>(depth), folders.end()}),
        .depth = depth,
        .target = folder,
        .owner = store_->owner()};
    return merger.MergeFolder(merger.all.Root(), merger.rest.Root());
  }));
  own_.erase(own_.begin() + 1, own_.begin() + 1 + static_cast<ptrdiff_t>(depth));
  return absl::OkStatus();
}

absl::Status State::Compact() {
  size_t depth = 0;
  for (uint64_t entries = 0; depth < own_.size(); entries += own_[depth++]->extent.entries) {
    if (depth > 0 && own_[depth]->extent.entries > std::max(kFewEntries, 2 * entries)) break;
  }
  RETURN_IF_ERROR(Merge(depth));
  // Lower layers may hold files that are replaced or removed by now.
  if (Bytes() > most_bytes_) RETURN_IF_ERROR(Merge(own_.size()));
  if (Bytes() <= most_bytes_) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "it would bring the workspace past its disk limit of {}", FormatSize(most_bytes_));
}

uint64_t State::Bytes() const {
  uint64_t bytes = 0;
  for (const auto& layer : own_) bytes += layer->extent.bytes;
  return bytes;
}

State State::OnImage(const std::string& layer) const {
  State next = *this;
  if (std::ranges::count(ground_, layer) == 0) next.ground_.insert(next.ground_.begin(), layer);
  return next;
}

State State::WithImage(std::vector<std::string> ground) const {
  State next = *this;
  next.ground_ = std::move(ground);
  return next;
}

absl::Status State::CheckOwnLayers() const {
  for (const auto& layer : own_) RETURN_IF_ERROR(layer->Check());
  return absl::OkStatus();
}

std::vector<std::string> State::LayerNames() const {
  std::vector<std::string> names;
  names.reserve(own_.size() + ground_.size());
  for (const auto& layer : own_) names.push_back(layer->name);
  names.insert(names.end(), ground_.begin(), ground_.end());
  return names;
}

std::vector<std::string> State::Folders() const {
  std::vector<std::string> folders = LayerNames();
  for (std::string& name : folders) name = JoinPath(store_->layer_folder(), name);
  return folders;
}

LayerStack State::BaseImage() const { return State(store_, ground_, most_bytes_).Stack(); }

void State::AwaitLaterTime() const {
  // Bounded, because the clock may have been set back.
  PollUntil([this] { return IsAfter(Now(CLOCK_REALTIME_COARSE), changed_); },
            std::chrono::microseconds(500), std::chrono::milliseconds(25));
}

}  // namespace patchvet::scratch
