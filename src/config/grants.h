// A repository's settings can request access to the host. The caller grants it, or it is refused.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace patchvet {

// With "~/" for the home folder, as people write it in settings.
std::string AbsolutePath(const std::string& path, const std::string& start);

// What one settings file requests.
struct AccessRequests {
  std::string start;                       // Of relative paths.
  std::vector<std::string> granted_paths;  // By flags or options.
  // Each says where a path really leads, so that a grant does not outlast a change of a link.
  std::vector<std::string> descriptions;
  // InvalidArgument, with the ways to grant it, for the first that the caller has not granted.
  absl::Status refusal;

  // These two return the path, made absolute.
  std::string ForPath(std::string_view key, const std::string& asked);
  // Only a flag that replaces the setting, or `trust`, grants it.
  std::string ForImage(const std::string& asked);

  // The setting `key` requests `what`, which `flag` would grant.
  void Refuse(std::string_view key, std::string_view what, std::string_view flag);
};

}  // namespace patchvet
