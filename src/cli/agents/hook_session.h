// What `hook` remembers of one session of an agent in one checkout.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "base/unique_fd.h"
#include "cli/agents/repair_check.h"

namespace patchvet::cli {

// One process at a time holds it, since an agent may run the same hook from two files of settings.
class HookSession {
 public:
  struct State {
    std::string project;
    std::string base;      // The hash of the files at the start. Empty: HEAD.
    std::string judged;    // That of the files which were judged last.
    std::string feedback;  // For those, while the agent is to be sent back.
    std::string told;      // A hash of the last message, and of the files that it was about.
    uint32_t blocks = 0;   // In a row.
    Breakage breakage;     // The last, until it is repaired.
    std::string review;    // For the user, if the agent stands by the judged files.
  };

  static absl::StatusOr<HookSession> Open(const std::string& folder, const std::string& key);

  absl::Status Save() const;

  State state;

 private:
  UniqueFd file_;
};

// Removes the sessions that have had no event for a month.
void ForgetOldSessions(const std::string& folder);

}  // namespace patchvet::cli
