// The queue on Redis Streams. queue.lua has the layout and the logic.
#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "base/background.h"
#include "base/child_process.h"
#include "base/embedded_files.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "queue/backend.h"
#include "queue/notifier.h"
#include "queue/redis/connection.h"

namespace patchvet {
namespace {

using std::to_string;
using std::chrono::milliseconds;

// What is missing reads as empty.
const redisReply& At(const redisReply& list, size_t index) {
  static constexpr redisReply kNothing{};
  return index < list.elements ? *list.element[index] : kNothing;
}

std::string Text(const redisReply& reply) { return {reply.str, reply.str + reply.len}; }

std::string Field(const redisReply& fields, std::string_view name) {
  for (size_t at = 0; at < fields.elements; at += 2) {
    if (Text(At(fields, at)) == name) return Text(At(fields, at + 1));
  }
  return "";
}

QueueMessage ReadMessage(const redisReply& fields) {
  return {Field(fields, "id"), Field(fields, "key"), Field(fields, "body"),
          Field(fields, "failure")};
}

constexpr std::chrono::milliseconds kBetweenConnections(500);
constexpr std::chrono::milliseconds kAfterRefusal = std::chrono::minutes(1);

using LaneNames = std::array<std::string, kLanes.size()>;

// Notifies a lane's takers for each message on that lane's channel, and reconnects by itself.
// What it misses meanwhile is found at the next look.
class RedisSubscriber {
 public:
  RedisSubscriber(RedisServer server, LaneNames channels, Notifier& notifier)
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

  ~RedisSubscriber() { eventfd_write(closing_.get(), 1); }

 private:
  // Until the connection fails, or this object closes.
  absl::Status Listen() {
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

  const RedisServer server_;
  const LaneNames channels_;
  Notifier& notifier_;
  UniqueFd closing_;
  std::jthread thread_;
};

class RedisQueue final : public QueueBackend {
 public:
  RedisQueue(RedisServer server, const BackendOptions& options)
      : server_(std::move(server)),
        prefix_(options.url.prefix),
        half_lease_(to_string(options.half_lease.count())) {
    for (const Lane lane : kLanes) {
      lanes_[static_cast<size_t>(lane)] = fmt::format("{}:{}", prefix_, LaneName(lane));
    }
  }

  absl::Status Start(Notifier& notifier) {
    ASSIGN_OR_RETURN(const RedisReply digest, LoadScript());
    script_digest_ = Text(*digest);
    for (const Lane lane : kLanes) RETURN_IF_ERROR(Run(lane, {"check"}).status());
    subscriber_.emplace(server_, lanes_, notifier);
    return absl::OkStatus();
  }

  absl::Status Send(Lane lane, const QueueMessage& message, Durability /*durability*/) override {
    return Run(lane, {"send", message.key, message.id, message.body, message.failure}).status();
  }

  absl::StatusOr<std::optional<Claim>> TryTake(Lane lane) override {
    const std::string token = RandomHex(8);
    // New messages and those that were given back alternate, so that neither starves the other.
    std::atomic<bool>& new_first = new_first_[static_cast<size_t>(lane)];
    ASSIGN_OR_RETURN(const RedisReply taken,
                     Run(lane, {"take", token, half_lease_, new_first ? "1" : "0"}));
    if (taken->elements == 0) return std::nullopt;
    new_first = !new_first;
    return Claim{ReadMessage(At(*taken, 2)), lane, static_cast<uint32_t>(At(*taken, 1).integer),
                 Text(At(*taken, 0)), token};
  }

  absl::Status Renew(const Claim& claim) override {
    return AsHolder(claim, "renew", {half_lease_});
  }

  absl::Status Remove(const Claim& claim) override { return AsHolder(claim, "remove", {}); }

  absl::Status Release(const Claim& claim, uint32_t attempts, milliseconds delay) override {
    return AsHolder(claim, "release", {to_string(attempts), to_string(delay.count())});
  }

  absl::Status Cancel(std::string_view id) override {
    return Call({"SET", CancellationKey(id), "", "PX", to_string(kCancellationsKept.count())})
        .status();
  }

  absl::StatusOr<bool> IsCancelled(const Claim& claim) override {
    ASSIGN_OR_RETURN(const RedisReply found, Call({"EXISTS", CancellationKey(claim.message.id)}));
    return found->integer != 0;
  }

  absl::Status AddDeadLetter(const DeadLetter& letter) override {
    const QueueMessage& message = letter.message;
    return Run(letter.lane, {"bury", to_string(kDeadLettersKept.count()), message.key, message.id,
                             message.body, message.failure, to_string(letter.attempts),
                             to_string(UnixMilliseconds(letter.time))})
        .status();
  }

  absl::StatusOr<std::vector<DeadLetter>> DeadLetters(Lane lane, size_t limit) override {
    ASSIGN_OR_RETURN(const RedisReply entries, Call({"XREVRANGE", Name(lane) + ":dead", "+", "-",
                                                     "COUNT", to_string(limit)}));
    std::vector<DeadLetter> letters;
    for (size_t index = 0; index < entries->elements; ++index) {
      const redisReply& fields = At(At(*entries, index), 1);
      const auto number = [&](std::string_view name) {
        return ParseNumber(Field(fields, name)).value_or(0);
      };
      letters.push_back({ReadMessage(fields), lane, static_cast<uint32_t>(number("attempts")),
                         FromUnixMilliseconds(static_cast<int64_t>(number("time")))});
    }
    return letters;
  }

  absl::StatusOr<LaneDepth> Depth(Lane lane) override {
    ASSIGN_OR_RETURN(const RedisReply depth, Run(lane, {"depth"}));
    const auto count = [&](size_t at) { return static_cast<uint64_t>(At(*depth, at).integer); };
    return LaneDepth{count(0), count(1), count(2), milliseconds(At(*depth, 3).integer)};
  }

 private:
  const std::string& Name(Lane lane) const { return lanes_[static_cast<size_t>(lane)]; }

  std::string CancellationKey(std::string_view id) const {
    return fmt::format("{}:cancelled:{}", prefix_, id);
  }

  absl::Status AsHolder(const Claim& claim, std::string_view operation, RedisCommand arguments) {
    arguments.insert(arguments.begin(), {operation, claim.place, claim.token});
    ASSIGN_OR_RETURN(const RedisReply done, Run(claim.lane, std::move(arguments)));
    return done->integer == 0 ? LeaseLost() : absl::OkStatus();
  }

  absl::StatusOr<RedisReply> LoadScript() {
    return Call({"SCRIPT", "LOAD", EmbeddedFile("queue/redis/queue.lua")});
  }

  absl::StatusOr<RedisReply> Run(Lane lane, RedisCommand operation) {
    operation.insert(operation.begin(), {"EVALSHA", script_digest_, "0", Name(lane)});
    absl::StatusOr<RedisReply> reply = Call(operation);
    if (!absl::IsNotFound(reply.status())) return reply;
    RETURN_IF_ERROR(LoadScript().status());  // A server forgets its scripts when it restarts.
    return Call(operation);
  }

  // Any error costs the connection: after a failover, its server may be a replica for good.
  absl::StatusOr<RedisReply> Call(const RedisCommand& command) {
    absl::StatusOr<std::unique_ptr<RedisConnection>> connection = Borrow();
    absl::StatusOr<RedisReply> reply =
        connection.ok() ? (*connection)->Call(command) : connection.status();
    const std::scoped_lock lock(mutex_);
    if (reply.ok()) {
      idle_.push_back(*std::move(connection));
    } else {
      idle_.clear();
    }
    return reply;
  }

  absl::StatusOr<std::unique_ptr<RedisConnection>> Borrow() {
    for (const std::scoped_lock lock(mutex_); !idle_.empty();) {
      std::unique_ptr<RedisConnection> connection = std::move(idle_.back());
      idle_.pop_back();
      if (!connection->HasInput()) return connection;
    }
    return RedisConnection::Open(server_);
  }

  const RedisServer server_;
  const std::string prefix_;
  const std::string half_lease_;  // In milliseconds.
  LaneNames lanes_;
  std::string script_digest_;
  std::array<std::atomic<bool>, kLanes.size()> new_first_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<RedisConnection>> idle_;
  std::optional<RedisSubscriber> subscriber_;
};

}  // namespace

OpenedBackend OpenRedisQueue(const BackendOptions& options) {
  ASSIGN_OR_RETURN(RedisServer server, RedisServer::FromUrl(options.url));
  auto queue = std::make_unique<RedisQueue>(std::move(server), options);
  RETURN_IF_ERROR(queue->Start(options.notifier));
  return queue;
}

}  // namespace patchvet
