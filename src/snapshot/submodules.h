#pragma once

#include <memory>
#include <string>
#include <vector>

#include "snapshot/snapshot.h"

namespace patchvet {

struct Submodule {
  std::string name;
  std::string path;
  std::string ignore;  // As git's setting of that name.
  std::string url;
};

// As the tree's `.gitmodules` lists them.
std::vector<Submodule> SubmodulesOf(const FileTree& tree);

// `tree` with each submodule's files in place of its commit, where `checkout` has them.
absl::StatusOr<git_oid> ExpandSubmodules(const std::shared_ptr<ObjectStore>& store,
                                         const git_oid& tree, const std::string& checkout);

}  // namespace patchvet
