// The folders of a project that are projects themselves: the packages of a monorepo, and the
// languages of a mixed one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "project/ecosystem.h"

namespace patchvet {

struct Subproject {
  std::string folder;  // From the tree's root. It may be the project's own.
  const Ecosystem* ecosystem = nullptr;
  bool has_manifest = false;
};

// Outer folders come first. Fixtures are left out, and so are examples, documentation and vendored
// code unless they hold one of `changed`.
std::vector<Subproject> FindSubprojects(const FileTree& tree, std::string_view project,
                                        const std::vector<std::string>& changed);

// Whether a folder, from that of its project, holds what merely comes with the project.
bool IsAside(std::string_view folder);

// The ecosystem with runners whose code or settings the file is. Null for any other file.
const Ecosystem* EcosystemOfFile(std::string_view path);

}  // namespace patchvet
