#pragma once

#include <array>
#include <string>
#include <thread>

#include "base/unique_fd.h"
#include "queue/notifier.h"
#include "queue/redis/connection.h"

namespace patchvet {

using LaneNames = std::array<std::string, kLanes.size()>;

// Notifies a lane's takers for each message on that lane's channel, and reconnects by itself.
// What it misses meanwhile is found at the next look.
class RedisSubscriber {
 public:
  RedisSubscriber(RedisServer server, LaneNames channels, Notifier& notifier);
  ~RedisSubscriber();

 private:
  // Until the connection fails, or this object closes.
  absl::Status Listen();

  const RedisServer server_;
  const LaneNames channels_;
  Notifier& notifier_;
  UniqueFd closing_;
  std::jthread thread_;
};

}  // namespace patchvet
