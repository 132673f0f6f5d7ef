// What a broker must provide. Waiting, renewing and the rule for dead letters are built on it once,
// in queue.cc and lease.cc.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "queue/message.h"
#include "queue/notifier.h"
#include "queue/url.h"

namespace patchvet {

inline constexpr std::chrono::milliseconds kCancellationsKept = std::chrono::days(7);
inline constexpr std::chrono::milliseconds kDeadLettersKept = std::chrono::days(30);

// One delivery of a message.
struct Claim {
  QueueMessage message;
  Lane lane = Lane::kBatch;
  uint32_t attempt = 0;
  std::string place;  // Where the back end keeps the message.
  std::string token;  // Of this delivery alone: a holder that was replaced has the wrong one.
};

enum class Durability : uint8_t { kDurable, kExpendable };

// Safe to use from many threads.
class QueueBackend {
 public:
  virtual ~QueueBackend() = default;

  // Notifies the lane's takers in every process.
  virtual absl::Status Send(Lane lane, const QueueMessage& message, Durability durability) = 0;

  // A message whose lease has run out; else one of the key whose turn it is; else nothing.
  // The attempt is counted in the broker before this returns.
  //
  // A lease runs out in two halves. After the first, a taker only marks the holder as doubted,
  // which starts the second. The mark proves that the broker is up, so an outage takes no lease.
  virtual absl::StatusOr<std::optional<Claim>> TryTake(Lane lane) = 0;

  // These three give LeaseLost() unless `claim` is the message's latest delivery.
  virtual absl::Status Renew(const Claim& claim) = 0;
  virtual absl::Status Remove(const Claim& claim) = 0;
  // `attempts` is how many count from now on.
  virtual absl::Status Release(const Claim& claim, uint32_t attempts,
                               std::chrono::milliseconds delay) = 0;

  virtual absl::Status Cancel(std::string_view id) = 0;
  virtual absl::StatusOr<bool> IsCancelled(const Claim& claim) = 0;

  virtual absl::Status AddDeadLetter(const DeadLetter& letter) = 0;
  // The newest `limit`, in any order.
  virtual absl::StatusOr<std::vector<DeadLetter>> DeadLetters(Lane lane, size_t limit) = 0;

  virtual absl::StatusOr<LaneDepth> Depth(Lane lane) = 0;
};

inline absl::Status LeaseLost() { return absl::AbortedError("the message was taken over"); }

inline int64_t UnixMilliseconds(std::chrono::system_clock::time_point time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

inline std::chrono::system_clock::time_point FromUnixMilliseconds(int64_t count) {
  return std::chrono::system_clock::time_point(std::chrono::milliseconds(count));
}

struct BackendOptions {
  QueueUrl url;
  std::chrono::milliseconds half_lease;
  Notifier& notifier;  // Outlives the back end.
};

using OpenedBackend = absl::StatusOr<std::unique_ptr<QueueBackend>>;

OpenedBackend OpenSqliteQueue(const BackendOptions& options);
OpenedBackend OpenRedisQueue(const BackendOptions& options);
OpenedBackend OpenKafkaQueue(const BackendOptions& options);

}  // namespace patchvet
