// The git objects in the cache: one checked file for each blob or tree. One that is damaged counts
// as absent, and so is written again.
#pragma once

#include <string>
#include <string_view>

#include "snapshot/git.h"
#include "snapshot/object_store.h"

namespace patchvet {

// For git_odb_add_backend, which takes it over.
git_odb_backend* NewObjectFiles(std::string folder);

std::string BlobFile(const std::string& folder, const git_oid& id);

// Like WriteBlob, but a new env file stays in memory, for as long as the store is open.
absl::StatusOr<git_oid> WriteBlobOf(std::string_view path, std::string_view content,
                                    ObjectStore& store);

}  // namespace patchvet
