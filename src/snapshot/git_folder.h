// Where a checkout keeps what git knows of it.
#pragma once

#include <string>

namespace patchvet {

// Empty if `checkout` is none.
std::string GitFolderOf(const std::string& checkout);

// The folder that linked worktrees share; else `git_folder` itself.
std::string CommonFolderOf(const std::string& git_folder);

std::string ObjectFolderOf(const std::string& git_folder);

}  // namespace patchvet
