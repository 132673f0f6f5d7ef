#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"
#include "service/http/message.h"

namespace patchvet::service {

// Each connection has a thread of its own, so one that is slow or streams holds up no other.
// Past this many, the one that has waited longest for its client is closed.
inline constexpr size_t kMostConnections = 512;

class Listener {
 public:
  // "HOST:PORT" or "[V6]:PORT"; "PORT" and ":PORT" mean loopback. Port 0 takes a free one.
  static absl::StatusOr<Listener> Open(std::string_view address);

  // "HOST:PORT", as bound.
  const std::string& address() const { return address_; }

  // Returns after `stop`, once the answers under way are sent.
  void Serve(const HttpHandler& handler, const std::stop_token& stop) const;

 private:
  Listener(UniqueFd socket, std::string address)
      : socket_(std::move(socket)), address_(std::move(address)) {}

  UniqueFd socket_;
  std::string address_;
};

// Since when a connection has been waiting for its client. `max()` while a route is at work.
using WaitingSince = std::atomic<std::chrono::steady_clock::time_point>;

// Answers requests until the client leaves, is too slow, or `socket` is shut down.
void ServeConnection(int socket, const HttpHandler& handler, WaitingSince& waiting_since);

}  // namespace patchvet::service
