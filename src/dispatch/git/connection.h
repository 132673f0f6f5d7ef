// How a git that talks to a remote gets its login, and keeps every login off plain HTTP.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace patchvet::dispatch {

using GitSettings = std::vector<std::pair<std::string, std::string>>;

// A token, and the one place that it may go to.
struct GitAccess {
  std::string origin;  // "https://host".
  std::string user;
  std::string token;
};

// For one start of git.
struct GitConnection {
  // Without a `login.origin`, git uses the user's own credentials. Over plain HTTP beyond loopback
  // it uses none.
  static absl::StatusOr<GitConnection> To(const std::string& url, const GitAccess& login = {});

  // `inherited` with this connection's variables and settings, and with no prompt.
  std::vector<std::string> Environment(std::vector<std::string> inherited) const;

  GitSettings settings;
  std::vector<std::string> variables;
  // Git's descriptor 4. Other processes can read an environment or a file in /proc, but no socket.
  UniqueFd login;
};

// InvalidArgument if `url` would send credentials of its own over plain HTTP.
absl::Status CheckRemoteUrl(const std::string& url);

}  // namespace patchvet::dispatch
