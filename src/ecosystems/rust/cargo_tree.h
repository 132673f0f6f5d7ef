// What the manifests of a Rust project say, read without cargo.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "patchvet/files.h"

namespace patchvet::rust {

inline constexpr std::string_view kManifest = "Cargo.toml";
// What follows a library's root file in the ids of its doctests.
inline constexpr std::string_view kDoctests = " (doc)";

// Empty if `folder` has none, or it is malformed.
Document ManifestIn(const FileTree& tree, std::string_view folder);

// The nearest folder with a manifest, starting at `folder` itself.
std::optional<std::string> PackageOf(const FileTree& tree, std::string_view folder);

// The nearest folder whose manifest has a [workspace], or else that of the package.
std::string WorkspaceOf(const FileTree& tree, std::string_view folder);

// The outermost folders with a manifest below `project`, but for samples and vendored code.
std::set<std::string> CratesBelow(const FileTree& tree, std::string_view project);

// The packages of a workspace. A package by itself is one too.
struct CargoWorkspace {
  // On another package of the tree.
  struct Dependency {
    std::string folder;
    std::set<std::string> features;  // With "default", unless that is switched off.
    bool is_certain = false;         // It is not optional, nor for some targets or a build script.
  };
  struct Member {
    Document manifest;
    std::vector<Dependency> dependencies;
    bool is_default = false;  // A bare cargo command in the root takes it.
  };

  static CargoWorkspace In(const FileTree& tree, const std::string& root);

  std::string root;
  std::map<std::string, Member> members;  // By folder.
};

// The tables of dependencies, of each kind and for each target.
std::vector<const Document*> DependencyTables(const Document& manifest);

// The root file of the package's library, whether or not there is one.
std::string LibraryOf(const Document& manifest, const std::string& package);

// By name, over all of the tree's manifests but `ignored`: whether only tests depend on it.
std::map<std::string, bool> DependenciesOnlyOfTests(const FileTree& tree,
                                                    std::string_view ignored = "");

// As the compiler has it: with no hyphens.
std::string CrateName(std::string_view name);

// The file that holds the item `path`, such as "a::b::c", of the crate that starts at `root_file`.
std::string FileOfItem(const FileTree& tree, const std::string& root_file, std::string_view path);

}  // namespace patchvet::rust
