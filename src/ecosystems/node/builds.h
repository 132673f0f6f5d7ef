// What a project builds from its own source before its tests can run.
#pragma once

#include <string>
#include <vector>

#include "setup/package_manager.h"

namespace patchvet::node {

// The script that builds the package in `folder`. Empty if it has none.
std::string BuildScriptOf(const FileTree& tree, const std::string& folder);

// Shell for the project's folder that builds these packages of its workspace, each after the
// siblings that it needs.
std::string BuildCommand(const ProjectFolder& project, const std::vector<std::string>& packages);

// The siblings that the tests load as build output, the project's own install scripts, and an
// addon.
Rebuild RebuildOf(const ProjectFolder& project);

}  // namespace patchvet::node
