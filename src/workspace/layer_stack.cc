#include "workspace/layer_stack.h"

#include <sys/xattr.h>

#include <deque>
#include <numeric>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "base/whiteout.h"

namespace patchvet::scratch {
namespace {

constexpr int kMostLinks = 40;  // As in the kernel.
constexpr size_t kLongestPath = 4096;

bool IsOpaque(const std::string& folder) {
  char mark = 0;
  return lgetxattr(folder.c_str(), kOpaque, &mark, 1) == 1 && mark == 'y';
}

}  // namespace

FileMode LayerStack::Node::Mode() const {
  if (IsFolder()) return FileMode::kFolder;
  if (S_ISLNK(info.st_mode)) return FileMode::kSymlink;
  return (info.st_mode & S_IXUSR) != 0 ? FileMode::kExecutable : FileMode::kRegular;
}

LayerStack::Node LayerStack::Root() const {
  Node root{.layers = std::vector<size_t>(folders_.size())};
  std::iota(root.layers.begin(), root.layers.end(), 0);
  root.info.st_mode = S_IFDIR | 0755;
  return root;
}

std::optional<LayerStack::Node> LayerStack::Child(const Node& folder, std::string_view name) const {
  if (!folder.IsFolder() || name.empty() || name == "." || name == ".." ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) {
    return std::nullopt;
  }
  Node child{.path = JoinPath(folder.path, name)};
  for (const size_t layer : folder.layers) {
    const std::string path = JoinPath(folders_[layer], child.path);
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) continue;
    const bool is_first = child.layers.empty();
    if (IsWhiteout(info) || (!is_first && !S_ISDIR(info.st_mode))) break;
    if (is_first) child.info = info;
    child.layers.push_back(layer);
    if (!S_ISDIR(info.st_mode) || IsOpaque(path)) break;
  }
  if (child.layers.empty()) return std::nullopt;
  return child;
}

std::optional<LayerStack::Node> LayerStack::Find(std::string_view path) const {
  std::optional<Node> node = Root();
  if (path.empty()) return node;
  for (const std::string_view name : Split(path, '/')) {
    node = Child(*node, name);
    if (!node) break;
  }
  return node;
}

std::set<std::string> LayerStack::Names(const Node& folder, size_t depth) const {
  std::set<std::string> names;
  for (const size_t layer : folder.layers) {
    if (layer >= depth || !folder.IsFolder()) break;
    for (std::string& name : ListFolder(JoinPath(folders_[layer], folder.path))) {
      names.insert(std::move(name));
    }
  }
  return names;
}

std::vector<LayerStack::Node> LayerStack::Children(const Node& folder) const {
  std::vector<Node> children;
  for (const std::string& name : Names(folder)) {
    if (std::optional<Node> child = Child(folder, name)) children.push_back(*std::move(child));
  }
  return children;
}

std::string LayerStack::HostPath(const Node& node) const {
  return JoinPath(folders_[node.layers.front()], node.path);
}

absl::StatusOr<File> LayerStack::Read(const Node& node, size_t limit) const {
  if (node.IsFolder()) return NotFound("no file {}", node.path);
  if (static_cast<uint64_t>(node.info.st_size) > limit) {
    return Error(absl::StatusCode::kResourceExhausted, "{} is larger than {}", node.path,
                 FormatSize(limit));
  }
  ASSIGN_OR_RETURN(std::string content, node.Mode() == FileMode::kSymlink
                                            ? ReadLink(HostPath(node))
                                            : ReadFile(HostPath(node)));
  return File{node.Mode(), std::move(content)};
}

absl::StatusOr<std::string> LayerStack::Resolve(std::string_view path, std::string_view start,
                                                std::string_view mount_point, LastLink last) const {
  if (Contains(path, {"\0", 1})) return InvalidArgument("a path holds a NUL byte");
  if (path.size() > kLongestPath) return InvalidArgument("a path is over {} bytes", kLongestPath);
  absl::Status outside = InvalidArgument("{} leads outside the workspace", path);
  std::string reached;
  std::deque<std::string> ahead;
  // False if the way starts outside.
  const auto go_by = [&](std::string_view way) {
    if (way.starts_with('/')) {
      if (!IsWithin(way, mount_point)) return false;
      way.remove_prefix(mount_point.size());
      reached.clear();
    }
    const std::vector<std::string_view> names = Split(way, '/');
    ahead.insert(ahead.begin(), names.begin(), names.end());
    std::erase_if(ahead, [](const std::string& name) { return name.empty() || name == "."; });
    return true;
  };
  if (!go_by(path.starts_with('/') ? std::string(path) : JoinPath(start, path))) return outside;

  for (int links = 0; !ahead.empty();) {
    const std::string name = std::move(ahead.front());
    ahead.pop_front();
    if (name == "..") {
      if (reached.empty()) return outside;
      reached.resize(Parent(reached).size());
      continue;
    }
    std::string next = JoinPath(reached, name);
    const std::optional<Node> node = Find(next);
    if (node && node->Mode() == FileMode::kSymlink &&
        (!ahead.empty() || last == LastLink::kFollow)) {
      if (++links > kMostLinks) return InvalidArgument("{} leads through too many links", path);
      ASSIGN_OR_RETURN(const std::string target, ReadLink(HostPath(*node)));
      if (!go_by(target)) return outside;
    } else if (node && !node->IsFolder() && !ahead.empty()) {
      return InvalidArgument("{} is a file, not a folder", next);
    } else {
      reached = std::move(next);
    }
  }
  return reached;
}

}  // namespace patchvet::scratch
