#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "dispatch/git/connection.h"

namespace patchvet::dispatch {

struct GitOutput {
  bool succeeded = false;
  std::string printed;
  std::string complaints;
};

// Runs the git program with the user's own settings, credential helpers and SSH agent, but with no
// hook and no prompt. It inherits no credential of Patchvet's, nor the variable `withheld`.
absl::StatusOr<GitOutput> RunGit(const std::string& git_folder,
                                 const std::vector<std::string>& arguments,
                                 GitConnection connection, const std::string& withheld,
                                 const std::stop_token& stop);

}  // namespace patchvet::dispatch
