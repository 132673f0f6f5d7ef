#include "toolchain/setup_inputs.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr std::string_view kManifests =
    "pyproject.toml setup.py setup.cfg uv.lock uv.toml poetry.lock pdm.lock Pipfile Pipfile.lock "
    "pylock.toml environment.yml .python-version "
    "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml "
    "pnpm-workspace.yaml bun.lock .npmrc .yarnrc .yarnrc.yml "
    "go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml "
    "pom.xml build.gradle build.gradle.kts Gemfile Gemfile.lock composer.json composer.lock "
    "conanfile.txt conanfile.py vcpkg.json";

bool IsManifest(std::string_view path) {
  const std::string_view name = BaseName(path);
  const std::string_view extension = Extension(name);
  const std::string_view folder = BaseName(Parent(path));
  if (IsAmong(extension, ".txt .in .pip")) {
    return Contains(name, "requirements") || Contains(name, "constraints") ||
           folder == "requirements" || IsAmong(name, kManifests);
  }
  return IsAmong(name, kManifests) || IsAmong(extension, ".whl .tgz") ||
         IsAmong(folder, ".mvn .cargo") || (folder == "patches" && extension == ".patch");
}

}  // namespace

bool IsAmong(std::string_view word, std::string_view words) {
  for (size_t at = 0; !word.empty() && (at = words.find(word, at)) != std::string_view::npos;
       ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

bool IsCompiledSource(std::string_view path) {
  return IsAmong(Extension(path), ".c .cc .cpp .cxx .h .hh .hpp .pyx .pxd .pxi .rs .go .f90 .cu");
}

SetupInputs::SetupInputs(const FileTree& tree, std::string project,
                         const std::vector<std::string>& words, std::vector<std::string> globs)
    : project_(std::move(project)), globs_(std::move(globs)) {
  for (const std::string& word : words) {
    AddNamed(tree, NormalPath(JoinPath(project_, word.substr(word.find('=') + 1))));
    if (word == "make") AddNamed(tree, JoinPath(project_, "Makefile"));
  }
  static const LazyRE2 kExtension = {
      R"(ext[_-]modules|cythonize|maturin|setuptools[_-]rust|scikit[_-]build|mesonpy|cffi_modules)"};
  for (const char* name : {"setup.py", "pyproject.toml"}) {
    builds_extension_ |= RE2::PartialMatch(
        tree.Read(JoinPath(project_, name)).value_or(File{}).content, *kExtension);
  }
  builds_extension_ |= tree.Mode(JoinPath(project_, "binding.gyp")).has_value();
}

void SetupInputs::AddNamed(const FileTree& tree, const std::string& path) {
  constexpr size_t kMostNamed = 200;
  if (path.empty() || path.starts_with('/') || IsWithin(path, "..") || named_.size() >= kMostNamed)
    return;
  const absl::StatusOr<File> file = tree.Read(path);
  if (!file.ok() || !named_.insert(path).second) return;
  if (file->mode == FileMode::kSymlink) {
    return AddNamed(tree, NormalPath(JoinPath(Parent(path), file->content)));
  }
  // A requirements file may take in others, under any name.
  static const LazyRE2 kIncluded = {
      R"((?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)(\S+))"};
  const std::string text = DecodeSavedText(file->content);
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, *kIncluded, &name);) {
    AddNamed(tree, NormalPath(JoinPath(Parent(path), name)));
  }
}

SetupInputs::Role SetupInputs::RoleOf(std::string_view path) const {
  if (IsManifest(path)) return Role::kManifest;
  if (named_.contains(path)) {
    return IsAmong(Extension(path), ".txt .in .lock") ? Role::kManifest : Role::kSource;
  }
  if (builds_extension_ && IsWithin(path, project_) && IsCompiledSource(path)) return Role::kSource;
  const auto matches = [&](const std::string& glob) {
    if (glob.starts_with("../")) return GlobMatches(NormalPath(JoinPath(project_, glob)), path);
    return IsWithin(path, project_) && GlobMatches(glob, RelativePath(path, project_));
  };
  return std::ranges::any_of(globs_, matches) ? Role::kSource : Role::kNone;
}

}  // namespace patchvet
