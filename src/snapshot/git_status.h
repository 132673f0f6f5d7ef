#pragma once

#include <optional>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "snapshot/git_view.h"

namespace patchvet {

// A path of which the index or the working file may differ from HEAD.
struct StatusEntry {
  enum class State {
    kAsStaged,  // The index decides, as it does for a file outside a sparse checkout.
    kModified,
    kUntracked,
    kUntrackedRepository,
  };

  State state = State::kAsStaged;
  std::string path;
  std::optional<FileMode> staged_mode;  // Empty if the index lacks it.
  std::string staged_id;
  std::optional<FileMode> working_mode;  // With kModified. Empty if it is deleted.
};

struct GitStatus {
  std::vector<StatusEntry> entries;
  std::string warnings;  // Such as of a folder that cannot be read.
};

// Git does not look into submodules for this.
absl::StatusOr<GitStatus> ReadGitStatus(const GitView& git, bool with_untracked);

}  // namespace patchvet
