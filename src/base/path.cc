#include "base/path.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.h"

namespace patchvet {
namespace {

// For each count from 0: whether `pattern` matches so many of the first names of `path`.
std::vector<bool> PrefixesMatching(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> names = Split(path, '/');
  std::vector<bool> reached(names.size() + 1, !Contains(pattern, "/"));
  reached[0] = true;
  bool any_part = false;
  for (const std::string_view part : Split(pattern, '/')) {
    if (part.empty() || part == ".") continue;
    any_part = true;
    const std::string glob(part);
    std::vector<bool> next(names.size() + 1, false);
    for (size_t i = 0; i <= names.size(); ++i) {
      if (part == "**") {
        next[i] = reached[i] || (i > 0 && next[i - 1]);
      } else if (i > 0 && reached[i - 1]) {
        next[i] = fnmatch(glob.c_str(), std::string(names[i - 1]).c_str(), 0) == 0;
      }
    }
    reached = std::move(next);
  }
  return any_part ? reached : std::vector{false};
}

}  // namespace

std::string JoinPath(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !name.empty() && path.back() != '/') path += '/';
  return path.append(name);
}

std::string_view Parent(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos || path == "/") return "";
  return path.substr(0, std::max<size_t>(slash, 1));
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view Extension(std::string_view path) {
  const std::string_view name = BaseName(path);
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos || dot == 0 ? "" : name.substr(dot);
}

bool IsWithin(std::string_view path, std::string_view folder) {
  if (!path.starts_with(folder)) return false;
  return folder.empty() || folder.back() == '/' || path.size() == folder.size() ||
         path[folder.size()] == '/';
}

bool HasComponent(std::string_view path, std::string_view name) {
  for (size_t at = path.find(name); at != std::string_view::npos; at = path.find(name, at + 1)) {
    if ((at == 0 || path[at - 1] == '/') && IsWithin(path.substr(at), name)) return true;
  }
  return false;
}

std::string NormalPath(std::string_view path) {
  // Most are normal already, and std::filesystem allocates for each part.
  const auto holds = [&](std::string_view part) { return path.find(part) != path.npos; };
  if (!path.starts_with('.') && !path.ends_with('/') && !path.ends_with('.') && !holds("//") &&
      !holds("./")) {
    return std::string(path);
  }
  std::string normal = std::filesystem::path(path).lexically_normal();
  if (normal.size() > 1 && normal.back() == '/') normal.pop_back();
  return normal == "." ? "" : normal;
}

std::string RelativePath(std::string_view path, std::string_view folder) {
  std::string ups;
  for (; !IsWithin(path, folder); folder = Parent(folder)) ups = JoinPath(ups, "..");
  path.remove_prefix(folder.size());
  if (!folder.empty() && path.starts_with('/')) path.remove_prefix(1);
  return JoinPath(ups, path);
}

bool GlobMatches(std::string_view pattern, std::string_view path) {
  if (pattern.ends_with('/')) pattern.remove_suffix(1);
  return std::ranges::count(PrefixesMatching(pattern, path), true) > 0;
}

bool GlobMatchesWhole(std::string_view pattern, std::string_view path) {
  if (HasComponent(pattern, ".") || Contains(pattern, "//")) return false;
  return PrefixesMatching(JoinPath(pattern, pattern.ends_with("/**") ? "*" : ""), path).back();
}

}  // namespace patchvet
