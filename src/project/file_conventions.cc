#include "project/file_conventions.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include "base/path.h"
#include "base/text.h"
#include "project/languages.h"

namespace patchvet {
namespace {

constexpr Notation kOtherNotations[] = {
    {".bzl .toml", "#", "", "", R"(""" ''')"},
    {".proto", "//", "/*", "*/", "", true},
    {".swift .dart", "//", "/*", "*/", R"(""")"},
    {".json .jsonc .scss .less", "//", "/*", "*/", ""},
    {".css", "", "/*", "*/", ""},
    {.extensions = ".sh .bash .zsh .pl .r .ps1 .tf .yml .yaml .cfg .ini .mk Makefile Dockerfile",
     .line_comment = "#",
     .scan_is_reliable = false},
    {".cs .php", "//", "/*", "*/", "", false, false, false},
    {".sql .lua .hs", "--", "/*", "*/", "", false, false, false},
    {".html .htm .xml .vue .svelte", "//", "<!--", "-->", "", false, false, false},
};

const FileConventions kWithoutEcosystem = {
    .sources = ".php .pl .t .lua .cs .swift .ex .exs .dart .bats .zig",
    .manifests = "composer.json",
    .lock_files = "composer.lock",
    .build_settings = "Makefile BUILD BUILD.bazel",
    .notations = kOtherNotations,
};

const FileConventions kNoConventions = {};

struct Family {
  std::string_view name;
  const FileConventions* files = &kNoConventions;
};

Family FindFamily(std::string_view path) {
  static const auto* const kByExtension = [] {
    auto* families = new std::unordered_map<std::string_view, Family>{{"", {}}};
    const auto add = [&](std::string_view extensions, const Ecosystem& ecosystem) {
      for (const std::string_view extension : Split(extensions, ' ')) {
        families->emplace(extension, Family{ecosystem.name, &ConventionsOf(ecosystem)});
      }
    };
    for (const auto* language : AllOf<&Ecosystem::languages>()) {
      add(language->extensions, EcosystemOf(*language));
    }
    for (const Ecosystem& ecosystem : Ecosystems()) {
      add(ConventionsOf(ecosystem).sources, ecosystem);
      add(ConventionsOf(ecosystem).other_sources, ecosystem);
    }
    for (const std::string_view extension : Split(kWithoutEcosystem.sources, ' ')) {
      add(extension, {.name = extension});
    }
    return families;
  }();
  const auto found = kByExtension->find(Extension(path));
  return found != kByExtension->end() ? found->second : Family();
}

// This is asked of every file of a tree, so the plain ends of the glob are compared first.
bool MatchesEnd(std::string_view glob, std::string_view path) {
  const std::string_view pattern = BaseName(glob);
  const std::string_view name = BaseName(path);
  return name.starts_with(pattern.substr(0, pattern.find_first_of("*["))) &&
         name.ends_with(pattern.substr(pattern.find_last_of("*]") + 1)) &&
         (pattern == glob || BaseName(Parent(path)) == Parent(glob)) &&
         fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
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

const FileConventions& ConventionsOf(const Ecosystem& ecosystem) {
  return ecosystem.files != nullptr ? ecosystem.files() : kNoConventions;
}

const FileConventions& ConventionsOf(std::string_view path) { return *FindFamily(path).files; }

std::string_view FamilyOf(std::string_view path) { return FindFamily(path).name; }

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
  if (!Contains(globs, "*")) return syntax::IsOneOf(BaseName(path), globs);
  return std::ranges::any_of(std::views::split(globs, ' '), [&](const auto& glob) {
    return MatchesEnd({glob.begin(), glob.end()}, path);
  });
}

const FileConventions* ConventionsListing(FileList list, std::string_view path) {
  for (const FileConventions* files : AllFileConventions()) {
    if (IsListed(path, files->*list)) return files;
  }
  return nullptr;
}

bool HasAnyOf(const FileTree& tree, std::string_view folder, std::string_view names) {
  return std::ranges::any_of(Split(names, ' '), [&](std::string_view name) {
    return !name.empty() && tree.Mode(JoinPath(folder, name));
  });
}

bool IsImportPackage(const FileTree& tree, std::string_view folder) {
  return std::ranges::any_of(AllFileConventions(), [&](const FileConventions* files) {
    return HasAnyOf(tree, folder, files->imports.package_mark);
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
           IsListed(path, files->lock_files) || IsListed(path, files->install_settings) ||
           IsListed(path, files->install_inputs);
  });
}

bool IsProjectSettings(std::string_view path) {
  using F = FileConventions;
  return std::ranges::any_of(
      std::array{&F::manifests, &F::lock_files, &F::install_settings, &F::build_settings,
                 &F::test_settings},
      [&](FileList list) { return ConventionsListing(list, path) != nullptr; });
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
