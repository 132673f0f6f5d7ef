// Circuit breakers: a model or forge that keeps failing is left alone for a while.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/status.h"
#include "http/url.h"
#include "service/clock.h"

namespace patchvet::service {

// One for each name. Three faults in a row open it for ten seconds. Then one call is let through:
// if that fails too, the pause doubles, up to five minutes. Safe to use from several threads.
class Breakers {
 public:
  // Unavailable, with a dispatch::RetryAfter, while it is open.
  absl::Status Check(const std::string& name, Clock::time_point now = Clock::now()) const;
  // The same, for a call that is about to be made.
  absl::Status Admit(const std::string& name, Clock::time_point now = Clock::now());

  // Unavailable is a fault, and opens it at once if it says for how long. Any other answer shows
  // that the server is there.
  void Record(const std::string& name, const absl::Status& outcome,
              Clock::time_point now = Clock::now());

  // Of each that has had a fault, how long it stays open.
  std::map<std::string, Clock::duration> States(Clock::time_point now = Clock::now()) const;

 private:
  struct State {
    int faults = 0;
    Clock::duration pause{};  // Zero while it is closed.
    Clock::time_point open_until;
    bool probing = false;
  };

  absl::Status CheckLocked(const std::string& name, Clock::time_point now) const;

  mutable std::mutex mutex_;
  std::map<std::string, State> states_;
};

// What stands for a server in a breaker's name.
inline std::string HostOf(const std::string& url) {
  const std::optional<http::Url> parsed = http::Url::ParseRemote(url);
  return parsed ? parsed->HostAndPort() : http::WithoutLogin(url);
}

}  // namespace patchvet::service
