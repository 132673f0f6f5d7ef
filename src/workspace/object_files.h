// The git objects in the cache: one checked file for each blob or tree. One that is damaged counts
// as absent, and so is written again.
#pragma once

#include <string>

#include "workspace/git.h"

namespace patchvet {

// For git_odb_add_backend, which takes it over.
git_odb_backend* NewObjectFiles(std::string folder);

std::string BlobFile(const std::string& folder, const git_oid& id);

}  // namespace patchvet
