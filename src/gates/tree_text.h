#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "patchvet/files.h"

namespace patchvet {

// A file's text without a byte-order mark. Empty if there is no such file.
inline std::string TextOf(const FileTree& tree, std::string_view folder, std::string_view name) {
  const auto file = tree.Read(JoinPath(folder, name));
  return file.ok() ? DecodeSavedText(file->content) : "";
}

// `folder` and each folder above it, ending with the tree's root.
inline std::vector<std::string_view> FoldersUpFrom(std::string_view folder) {
  std::vector<std::string_view> folders = {folder};
  while (!folders.back().empty()) folders.push_back(Parent(folders.back()));
  return folders;
}

}  // namespace patchvet
