// TCP without signals, in which every wait can be ended from another thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "sandbox/network/address.h"

namespace patchvet {

// A flag that poll can wait for.
class Event {
 public:
  Event();

  explicit operator bool() const { return static_cast<bool>(fd_); }
  int fd() const { return fd_.get(); }
  void Set() const;
  void Clear() const;

 private:
  UniqueFd fd_;
};

// Small writes go out at once: the two ends have already chosen how to bundle them.
void SendWithoutDelay(int socket);

// The first of `addresses` to answer. One that is silent delays the next by a quarter second.
absl::StatusOr<UniqueFd> ConnectToAny(const std::vector<IpAddress>& addresses, uint16_t port,
                                      const Event& stop);

absl::Status Send(int socket, std::string_view bytes, const Event& stop);

// Appends at least one byte to `bytes`. An error at the end of the stream.
absl::Status Receive(int socket, std::string& bytes, const Event& stop);

// One direction of a relay.
struct Flow {
  std::string early;  // What was read before the relay began.
  // Appends to `out` what to pass on for `in`. False ends the relay. Default: all, unchanged.
  std::function<bool(std::string_view in, std::string& out)> filter;
  uint64_t passed = 0;
};

// Passes bytes both ways until both ends are done, or `stop` is set. Once `ending` is set it only
// delivers what the client has sent.
void Relay(int client, int server, Flow& outward, Flow& inward, const Event& ending,
           const Event& stop);

}  // namespace patchvet
