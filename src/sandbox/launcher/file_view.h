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

// Without the final slash, so "" for what lies in the root.
std::string_view ParentOf(std::string_view path);

class FileView {
 public:
  FileView() = default;
  // The folders above all that is added, such as the root, are to be found within `skeleton`.
  explicit FileView(std::string skeleton);

  // What is at `real` is to be seen at `path`, which may be the same.
  void Add(const std::string& path, const std::string& real);
  // For a folder that the run should know only by `path`.
  void HideRealName(const std::string& path, const std::string& real);

  // Where a normal path leads, if that is somewhere else.
  std::optional<std::string> Moved(std::string_view path) const;
  // Whether a normal path lies in one that was added, or leads to one.
  bool Has(std::string_view path) const;
  // Whether it only leads to one.
  bool IsAbove(std::string_view path) const;
  bool IsInSkeleton(std::string_view real) const { return IsUnder(real, skeleton_); }
  // The run's name for a real path, if that is another.
  std::optional<std::string> NameOf(std::string_view real) const;

  // The target to give a new link, so that the kernel follows it to what is seen at `target`.
  std::optional<std::string> LinkTo(std::string_view target) const;
  // The reverse. Of several names for one folder, it takes the shortest.
  std::optional<std::string> TargetOf(std::string_view link) const;

 private:
  std::map<std::string, std::string, std::less<>> real_;   // By the path that is seen.
  std::map<std::string, std::string, std::less<>> names_;  // By the real path.
  std::set<std::string, std::less<>> ancestors_;
  std::string skeleton_;
};

}  // namespace patchvet::launcher
