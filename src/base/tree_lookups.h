// Reading from a tree where a missing file is no error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/path.h"
#include "patchvet/files.h"

namespace patchvet {

// These are empty if there is no such file.
inline std::string_view ContentOf(const std::optional<File>& file) {
  return file ? file->content : std::string_view();
}
inline std::string ContentOf(const FileTree& tree, std::string_view path) {
  return tree.Read(path).value_or(File()).content;
}

// `folder`, or else the nearest folder above it, that has an entry called `name`.
inline std::optional<std::string> FolderHolding(const FileTree& tree, std::string_view folder,
                                                std::string_view name) {
  for (; !tree.Mode(JoinPath(folder, name)); folder = Parent(folder)) {
    if (folder.empty()) return std::nullopt;
  }
  return std::string(folder);
}

}  // namespace patchvet
