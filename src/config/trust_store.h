#pragma once

#include <string>

#include "base/status.h"

namespace patchvet {

// The user's grants: one file for each project, holding the key of the settings that were granted.
// They are the user's own decisions, so they live apart from the cache, which may be deleted.
class TrustStore {
 public:
  // An empty `home` means $PATCHVET_HOME, or else the XDG configuration folder.
  explicit TrustStore(const std::string& home);

  bool Holds(const std::string& project, const std::string& key) const;
  absl::Status Record(const std::string& project, const std::string& key) const;
  absl::Status Revoke(const std::string& project) const;

 private:
  std::string FileFor(const std::string& project) const;

  std::string folder_;
};

}  // namespace patchvet
