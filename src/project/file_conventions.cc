#include "project/file_conventions.h"

#include <fnmatch.h>

#include <algorithm>
#include <string>

#include "base/path.h"
#include "base/text.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

const FileConventions kWithoutEcosystem = {
    .sources = ".php .pl .t .lua .cs .swift .ex .exs .dart .bats .zig",
    .manifests = "composer.json",
    .lock_files = "composer.lock",
    .build_settings = "Makefile BUILD BUILD.bazel",
};

bool MatchesEnd(std::string_view glob, std::string_view path) {
  const std::string_view name = BaseName(glob);
  if (name != glob && BaseName(Parent(path)) != Parent(glob)) return false;
  if (!Contains(name, "*")) return name == BaseName(path);
  return fnmatch(std::string(name).c_str(), std::string(BaseName(path)).c_str(), 0) == 0;
}

}  // namespace

const std::vector<const FileConventions*>& AllFileConventions() {
  static const auto* const kAll = [] {
    auto* all = new std::vector<const FileConventions*>;
    for (const Ecosystem& ecosystem : Ecosystems()) {
      if (ecosystem.files != nullptr) all->push_back(&ecosystem.files());
    }
    all->push_back(&kWithoutEcosystem);
    return all;
  }();
  return *kAll;
}

std::vector<std::string_view> AllListed(FileList list) {
  std::vector<std::string_view> words;
  for (const FileConventions* files : AllFileConventions()) {
    for (const std::string_view word : Split(files->*list, ' ')) {
      if (!word.empty() && std::ranges::count(words, word) == 0) words.push_back(word);
    }
  }
  return words;
}

bool IsListed(std::string_view path, std::string_view globs) {
  // This is asked of every file of a tree, and most lists have only plain names.
  if (!Contains(globs, "*")) return syntax::IsOneOf(BaseName(path), globs);
  return std::ranges::any_of(Split(globs, ' '),
                             [&](std::string_view glob) { return MatchesEnd(glob, path); });
}

const FileConventions* ConventionsListing(FileList list, std::string_view path) {
  for (const FileConventions* files : AllFileConventions()) {
    if (IsListed(path, files->*list)) return files;
  }
  return nullptr;
}

const Ecosystem* EcosystemListing(FileList list, std::string_view path) {
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.files != nullptr && IsListed(path, ecosystem.files().*list)) return &ecosystem;
  }
  return nullptr;
}

bool HasAnyOf(const FileTree& tree, std::string_view folder, std::string_view names) {
  return std::ranges::any_of(Split(names, ' '), [&](std::string_view name) {
    return !name.empty() && tree.Mode(JoinPath(folder, name));
  });
}

bool IsManifest(std::string_view path) {
  return ConventionsListing(&FileConventions::manifests, path) != nullptr;
}

bool IsLockFile(std::string_view path) {
  return ConventionsListing(&FileConventions::lock_files, path) != nullptr;
}

bool DecidesDependencies(std::string_view path) {
  return std::ranges::any_of(AllFileConventions(), [&](const FileConventions* files) {
    return (!files->manifests_are_build_scripts && IsListed(path, files->manifests)) ||
           IsListed(path, files->lock_files) || IsListed(path, files->install_settings);
  });
}

bool IsProjectSettings(std::string_view path) {
  return IsManifest(path) || DecidesDependencies(path) ||
         ConventionsListing(&FileConventions::build_settings, path) != nullptr ||
         ConventionsListing(&FileConventions::test_settings, path) != nullptr;
}

bool IsDependencyFolder(std::string_view path) {
  return ConventionsListing(&FileConventions::dependency_folders, path) != nullptr;
}

bool IsCacheFolder(std::string_view path) {
  return ConventionsListing(&FileConventions::cache_folders, path) != nullptr;
}

bool IsInDependencyFolder(std::string_view path) {
  static const auto* const kNames =
      new std::vector(AllListed(&FileConventions::dependency_folders));
  return std::ranges::any_of(*kNames,
                             [&](std::string_view name) { return HasComponent(path, name); });
}

const FileConventions::Bytecode* BytecodeAt(std::string_view path) {
  const std::string name = AsciiLower(BaseName(path));
  const std::string_view ending =
      std::string_view(name).substr(std::min(name.rfind('.'), name.size()));
  for (const FileConventions* files : AllFileConventions()) {
    const FileConventions::Bytecode& bytecode = files->bytecode;
    if (syntax::IsOneOf(ending, bytecode.extensions) || syntax::IsOneOf(name, bytecode.folder)) {
      return &bytecode;
    }
  }
  return nullptr;
}

}  // namespace patchvet
