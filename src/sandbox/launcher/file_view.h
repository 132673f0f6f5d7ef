// What a run at the process level finds at each path: the same as mounts would give it.
//
// This is not what confines it. Landlock does that, on the paths that the kernel is given.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace patchvet::launcher {

// For an absolute path: without ".", ".." and repeated or final slashes.
std::string Normalize(std::string_view path);

// Whether `path` is `folder` or lies in it.
bool IsUnder(std::string_view path, std::string_view folder);

class FileView {
 public:
  // What is at `real` is to be seen at `path`, which may be the same.
  void Add(const std::string& path, const std::string& real);

  // Where a normal path leads, if that is somewhere else.
  std::optional<std::string> Moved(std::string_view path) const;
  // Whether a normal path lies in one that was added, or leads to one.
  bool Has(std::string_view path) const;

  // The target to give a new link, so that the kernel follows it to what is seen at `target`.
  std::optional<std::string> LinkTo(std::string_view target) const;
  // The reverse. Of several names for one folder, it takes the shortest.
  std::optional<std::string> TargetOf(std::string_view link) const;

 private:
  std::map<std::string, std::string, std::less<>> real_;  // By the path that is seen.
  std::set<std::string, std::less<>> ancestors_;
};

}  // namespace patchvet::launcher
