#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "dispatch/forges/forge.h"
#include "dispatch/git/remote.h"

namespace patchvet::dispatch {

// Which project on which forge, and whose token. Each field may be left to Complete.
struct ForgeLocation {
  // Fills in what is empty from the URL of the project's git remote, and checks the rest.
  absl::Status Complete(const std::string& remote_url);

  // These two are for a complete location. Without a token, the first is InvalidArgument and the
  // second offers none.
  absl::StatusOr<std::unique_ptr<Forge>> Connect(const std::stop_token& stop) const;
  GitAccess Access(const std::stop_token& stop) const;
  // The variable's, or else a GitHub App's. Empty if there is neither.
  absl::StatusOr<std::string> Token(const std::stop_token& stop) const;

  std::string forge;
  std::string api_url;
  std::string project;
  std::string token_variable;
};

}  // namespace patchvet::dispatch
