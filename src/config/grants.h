// A repository only asks. What it asks of the host is granted by the caller, or refused.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace patchvet {

// With "~/" for the home folder, as people write it in settings.
std::string AbsolutePath(const std::string& path, const std::string& start);

// Gathers the asks of one settings file.
class Asks {
 public:
  // What the caller has granted by flags or options.
  struct Granted {
    std::vector<std::string> paths;
    std::vector<std::string> variables;
    std::vector<std::string> hosts;
    std::vector<std::string> setup_hosts;
  };

  // Relative asks start from `start`.
  Asks(Granted granted, std::string start);

  // Returns the path, made absolute.
  std::string ForPath(std::string_view key, const std::string& asked);
  void ForVariable(std::string_view key, const std::string& name);
  void ForHost(const std::string& host);
  void ForSetupHost(const std::string& host, bool is_usual);
  // Only a flag that replaces the setting, or `trust`, grants it. Returns the path, made absolute.
  std::string ForImage(const std::string& asked);

  void ForGenerator(std::string description) { descriptions_.push_back(std::move(description)); }

  // Each says where a path really leads, so that a grant does not outlast a change of a link.
  const std::vector<std::string>& descriptions() const { return descriptions_; }

  // InvalidArgument, with the ways to grant it, for the first ask that the caller has not granted.
  const absl::Status& refusal() const { return refusal_; }

 private:
  void Refuse(std::string_view key, std::string_view what, std::string_view flag);

  Granted granted_;
  std::string start_;
  std::vector<std::string> descriptions_;
  absl::Status refusal_;
};

}  // namespace patchvet
