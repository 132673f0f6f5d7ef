// The command that installs a project's dependencies.
#pragma once

#include <string>
#include <string_view>

#include "setup/package_manager.h"

namespace patchvet::node {

// Hints of a plan.
inline constexpr std::string_view kLooseLock = "node:loose-lock";
inline constexpr std::string_view kLoosePeers = "node:loose-peers";
inline constexpr std::string_view kNoScripts = "node:no-scripts";
inline constexpr std::string_view kWithout = "node:without:";  // A package's name follows.
inline constexpr std::string_view kWithBun = "node:with-bun";
inline constexpr std::string_view kWithPnpm = "node:with-pnpm";
inline constexpr std::string_view kWithYarn = "node:with-yarn";

// Shell that runs before it, and before a command of the user's.
inline constexpr std::string_view kInstallPrelude = R"sh(
PATH=$PWD/node_modules/.bin:$PATH
export PATCHVET_NPM_REGISTRY="${npm_config_registry:-https://registry.npmjs.org}"
)sh";

// Shell that has node-gyp use the headers that came with Node, and download none.
inline constexpr std::string_view kOwnHeaders =
    R"sh(node=$(readlink -f "$(command -v node)") && test -e "${node%/*/*}/include/node/node.h" )sh"
    R"sh(&& export npm_config_nodedir="${node%/*/*}" || true)sh";

// It first installs the manager itself, from the registry and into the set-up's folder.
std::string InstallCommand(const ProjectFolder& root, Toolchain& toolchain);

// The Node that the project's manager needs.
ToolRequests NodeOfManager(const ProjectFolder& project);

}  // namespace patchvet::node
