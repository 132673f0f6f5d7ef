#include "base/embedded_files.h"

#include "base/text.h"
#include "embedded/SourceFiles.h"

namespace patchvet {
namespace {

const std::map<std::string_view, std::string_view>& AllEmbeddedFiles() {
  static const auto* const kFiles = [] {
    auto* files = new std::map<std::string_view, std::string_view>;
    const std::vector<std::string_view> parts = Split(embedded::SourceFiles(), '\0');
    for (size_t i = 0; i + 1 < parts.size(); i += 2) files->emplace(parts[i], parts[i + 1]);
    return files;
  }();
  return *kFiles;
}

}  // namespace

std::string_view EmbeddedFile(std::string_view path) { return AllEmbeddedFiles().at(path); }

std::map<std::string_view, std::string_view> EmbeddedFolder(std::string_view folder) {
  std::map<std::string_view, std::string_view> found;
  for (const auto& [path, text] : AllEmbeddedFiles()) {
    if (path.starts_with(folder) && path.substr(folder.size()).starts_with('/')) {
      found.emplace(path.substr(folder.size() + 1), text);
    }
  }
  return found;
}

}  // namespace patchvet
