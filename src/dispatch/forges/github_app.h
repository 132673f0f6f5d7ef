// Logging in as a GitHub App, by GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.
#pragma once

#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "http/url.h"

namespace patchvet::dispatch {

// A token of the App's installation in `project`, with at least half of its hour left. Empty if no
// App is set.
absl::StatusOr<std::string> GitHubAppToken(const http::Url& api, const std::string& project,
                                           const std::stop_token& stop);

}  // namespace patchvet::dispatch
