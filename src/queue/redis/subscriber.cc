#include "queue/redis/subscriber.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/background.h"
#include "base/child_process.h"
#include "base/text.h"

namespace patchvet {

constexpr std::chrono::milliseconds kBetweenConnections(500);
constexpr std::chrono::milliseconds kAfterRefusal = std::chrono::minutes(1);

RedisSubscriber::RedisSubscriber(RedisServer server, LaneNames channels, Notifier& notifier)
    : server_(std::move(server)),
      channels_(std::move(channels)),
      notifier_(notifier),
      closing_(eventfd(0, EFD_CLOEXEC)) {
  if (!closing_) return;
  thread_ = StartQuietThread([this] {
    // The calls that need the server report an outage. Without the channels, takers poll.
    for (bool closing = false; !closing;) {
      const bool refused = Contains(Message(Listen()), "NOPERM");
      closing = WaitReadable(closing_.get(), refused ? kAfterRefusal : kBetweenConnections);
    }
  });
}

RedisSubscriber::~RedisSubscriber() { eventfd_write(closing_.get(), 1); }

absl::Status RedisSubscriber::Listen() {
  ASSIGN_OR_RETURN(const auto connection, RedisConnection::Open(server_));
  RedisCommand subscribe = {"SUBSCRIBE"};
  subscribe.insert(subscribe.end(), channels_.begin(), channels_.end());
  ASSIGN_OR_RETURN(RedisReply reply, connection->Call(subscribe));
  while (true) {
    // Both a message and the confirmation of a subscription name the channel second.
    for (const Lane lane : kLanes) {
      if (reply->elements == 3 && reply->element[1]->type == REDIS_REPLY_STRING &&
          channels_[static_cast<size_t>(lane)] == reply->element[1]->str) {
        notifier_.Notify(lane);
      }
    }
    std::array<pollfd, 2> waits = {
        {{connection->socket(), POLLIN, 0}, {closing_.get(), POLLIN, 0}}};
    if (poll(waits.data(), waits.size(), connection->HasInput() ? 0 : -1) < 0) {
      return ErrnoError("cannot wait for Redis");
    }
    if (waits[1].revents != 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(reply, connection->Receive());
  }
}

}  // namespace patchvet
