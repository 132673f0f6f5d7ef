#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/run_program.h"
#include "snapshot/cache.h"
#include "snapshot/object_store.h"

namespace patchvet {

// Runs the host's git, which may fetch nothing; `git.argv` has only its arguments. NotFound if it
// exits with 1, by which it says no.
absl::StatusOr<ProgramOutput> CallGit(HostProgram git, const std::stop_token& stop);

// Empty for a folder, and for "000000".
std::optional<FileMode> ParseGitMode(std::string_view octal);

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

// The id of the newest commit that both HEAD and `revision` have in their history.
absl::StatusOr<std::string> ForkPoint(const std::string& git_folder, const std::string& revision);

struct LoggedCommit {
  std::string id;
  std::string parent;  // The first.
  std::string subject;
};

// Up to `count` commits that have a parent and change `folder`, from `revision` back along first
// parents, as far as the commit `since`. InvalidArgument if there is none.
absl::StatusOr<std::vector<LoggedCommit>> LastCommits(const std::string& git_folder,
                                                      const std::string& revision,
                                                      const std::string& folder, uint32_t count,
                                                      const std::string& since = "");

// The nearest tag with a digit in its name that `revision` has in its history, if there is one.
std::optional<std::string> VersionTag(const std::string& git_folder, const std::string& revision);

}  // namespace patchvet
