#include "sandbox/launcher/file_view.h"

namespace patchvet::launcher {
namespace {

// In a link, it follows the real folder, and says that the link was asked for by the other name.
constexpr std::string_view kLinkMark = "/.";

// The entry for `path`, or else for the nearest folder above it.
auto Nearest(const auto& paths, std::string_view path) {
  for (; path.starts_with('/'); path = ParentOf(path)) {
    if (const auto found = paths.find(path); found != paths.end()) return found;
  }
  return paths.end();
}

std::optional<std::string> Replace(const auto& paths, std::string_view path,
                                   std::string_view mark = "") {
  const auto found = Nearest(paths, path);
  if (found == paths.end() || found->first == found->second) return std::nullopt;
  return std::string(found->second).append(mark).append(path.substr(found->first.size()));
}

}  // namespace

std::string Normalize(std::string_view path) {
  std::string normal;
  normal.reserve(path.size());
  for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    if (name == "..") {
      normal.resize(normal.empty() ? 0 : normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append("/").append(name);
    }
  }
  return normal.empty() ? "/" : normal;
}

bool IsUnder(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string_view ParentOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

FileView::FileView(std::string skeleton) : ancestors_{"/"}, skeleton_(std::move(skeleton)) {
  HideRealName("", skeleton_);
}

void FileView::HideRealName(const std::string& path, const std::string& real) {
  names_.emplace(real, path);
}

void FileView::Add(const std::string& path, const std::string& real) {
  real_.emplace(path, real);
  for (std::string_view above = ParentOf(path); !above.empty(); above = ParentOf(above))
    ancestors_.emplace(above);
}

std::optional<std::string> FileView::Moved(std::string_view path) const {
  if (IsAbove(path)) return skeleton_ + std::string(path == "/" ? "" : path);
  return Replace(real_, path);
}

bool FileView::Has(std::string_view path) const {
  return Nearest(real_, path) != real_.end() || ancestors_.contains(path);
}

bool FileView::IsAbove(std::string_view path) const {
  return ancestors_.contains(path) && Nearest(real_, path) == real_.end();
}

std::optional<std::string> FileView::NameOf(std::string_view real) const {
  return real == skeleton_ ? "/" : Replace(names_, real);
}

std::optional<std::string> FileView::LinkTo(std::string_view target) const {
  return Replace(real_, target, kLinkMark);
}

std::optional<std::string> FileView::TargetOf(std::string_view link) const {
  std::optional<std::string> target;
  for (const auto& [path, real] : real_) {
    if (path == real || !link.starts_with(real) || !IsUnder(link.substr(real.size()), kLinkMark))
      continue;
    std::string named = std::string(path).append(link.substr(real.size() + kLinkMark.size()));
    if (!target || named.size() < target->size()) target = std::move(named);
  }
  return target;
}

}  // namespace patchvet::launcher
