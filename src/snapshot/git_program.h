#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/cache.h"
#include "snapshot/object_store.h"

namespace patchvet {

struct GitCall {
  std::vector<std::string> arguments;
  std::vector<std::string> env;  // All of it: git inherits no variable, and so no secret.
  std::string_view input;
  std::stop_token stop;
};

struct GitAnswer {
  std::string output;
  std::string errors;
};

// Runs the host's git, which may fetch nothing. NotFound if it exits with 1, by which it says no.
absl::StatusOr<GitAnswer> CallGit(const GitCall& call);

// Takes the blob at the start of `output`, which is that of `cat-file` with this option.
inline constexpr const char* kSizeAndContent = "--batch=%(objectsize)";
absl::StatusOr<std::string_view> NextBlob(std::string_view& output, std::string_view path);

// Copies a revision's tree into `store` with the `git` program, for repositories that libgit2
// cannot open (SHA-256, reftable). Empty if there is no such revision.
absl::StatusOr<std::optional<git_oid>> ImportWithGit(const std::string& git_folder,
                                                     const std::string& revision,
                                                     const Cache& cache, ObjectStore& store);

// The id of the commit that `revision` names there; empty if there is none.
std::string CommitWithGit(const std::string& git_folder, const std::string& revision);

}  // namespace patchvet
