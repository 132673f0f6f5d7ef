// What package.json files say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "patchvet/files.h"

namespace patchvet::node {

// Reads as empty if `folder` has none, or it is malformed.
Document ReadPackage(const FileTree& tree, std::string_view folder);

// Whether the package in `folder`, or one above it, lists the dependency.
bool DependsOn(const FileTree& tree, std::string_view folder, std::string_view name);

// The folders of the workspaces that package.json or pnpm-workspace.yaml in `folder` lists.
std::vector<std::string> WorkspacesOf(const FileTree& tree, std::string_view folder);

// Whether a file's extension is one of JavaScript's or TypeScript's.
bool IsScriptFile(std::string_view path);

// Whether a file imports or requires the module.
bool Imports(const FileTree& tree, std::string_view path, std::string_view module);

}  // namespace patchvet::node
