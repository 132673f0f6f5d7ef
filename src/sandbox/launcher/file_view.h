// What a run at the process level finds at each path: the same as mounts would give it.
//
// This is not what confines it. Landlock does that, on the paths that the kernel is given.
#pragma once

#include <cstdint>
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
  // The host's own `path` is to be seen there.
  void Show(const std::string& path);
  // What is at `real` is to be seen at `path`.
  void Move(const std::string& path, const std::string& real);

  // Where a normal path leads, if that is somewhere else.
  std::optional<std::string> Moved(std::string_view path) const;
  // Whether a normal path is shown or moved, or leads to one that is.
  bool Has(std::string_view path) const;

  // The target to give a new link, so that the kernel follows it to what is seen at `target`.
  std::optional<std::string> LinkTo(std::string_view target) const;
  // The reverse.
  std::optional<std::string> TargetOf(std::string_view link) const;

  // A folder then has two names. The working folder is given by the one that it was entered by.
  void NoteEntered(const std::string& path, const std::string& real);
  std::optional<std::string> NameOfEntered(std::string_view real) const;

 private:
  using Paths = std::map<std::string, std::string, std::less<>>;

  void Add(const std::string& path, const std::string& real);

  Paths real_;  // By the path that is seen.
  std::set<std::string, std::less<>> ancestors_;
  Paths entered_;  // By the real path.
};

}  // namespace patchvet::launcher
