#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/files.h"

namespace patchvet::scratch {

// Marks a folder that hides those of the layers below.
inline constexpr const char* kOpaque = "user.overlay.opaque";

// Layers as an overlay would show them, read without mounting one. The host never follows a link:
// each step of a path is looked at by itself, and layers do not change.
class LayerStack {
 public:
  struct Node {
    std::string path;  // From the root.
    struct stat info{};
    // The indices of the layers that make it up, topmost first. Only a folder has several.
    std::vector<size_t> layers;

    bool IsFolder() const { return S_ISDIR(info.st_mode); }
    FileMode Mode() const;
  };

  // Absolute, topmost first.
  explicit LayerStack(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  Node Root() const;
  std::optional<Node> Child(const Node& folder, std::string_view name) const;
  // Empty also if a link is in the way.
  std::optional<Node> Find(std::string_view path) const;

  // The names that the first `depth` layers have in `folder`, also those that they remove.
  std::set<std::string> Names(const Node& folder, size_t depth = SIZE_MAX) const;
  std::vector<Node> Children(const Node& folder) const;

  // A file, or a link's target. ResourceExhausted if it is larger than `limit`.
  absl::StatusOr<File> Read(const Node& node, size_t limit) const;
  std::string HostPath(const Node& node) const;

  // Where `path` leads from the folder `start`, if the stack is mounted at `mount_point`. The
  // result need not exist. InvalidArgument if the way leaves the stack.
  enum class LastLink : uint8_t { kFollow, kKeep };
  absl::StatusOr<std::string> Resolve(std::string_view path, std::string_view start,
                                      std::string_view mount_point, LastLink last) const;

 private:
  std::vector<std::string> folders_;
};

}  // namespace patchvet::scratch
