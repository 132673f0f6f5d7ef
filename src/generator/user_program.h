#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace patchvet {

// The user's own shell command, outside the sandbox. It has the host's environment, but for the
// credentials of forges and the service.
struct UserProgram {
  std::string command;
  std::string folder;  // Empty: the host's own.
  std::vector<std::string> more_env;
};

// Returns what it printed. Unavailable, with the end of its errors, unless it exits with 0 within
// half an hour. Its process group ends with it, and with the host.
absl::StatusOr<std::string> RunUserProgram(const UserProgram& program, std::string_view input,
                                           const std::stop_token& stop);

}  // namespace patchvet
