// One queue over SQLite, Redis Streams or Kafka. Delivery is at least once: whoever takes a message
// may have seen it before, and a reply may overtake an earlier one.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "queue/lease.h"

namespace patchvet {

// Safe to use from many threads. While the broker is away, calls other than Take give Unavailable
// within some seconds, and may or may not have had their effect; later calls reconnect.
// No error holds a password.
class Queue {
 public:
  // InvalidArgument for a bad URL, Unavailable if the broker cannot be reached or refuses us.
  static absl::StatusOr<std::unique_ptr<Queue>> Open(const QueueOptions& options);

  // Returns once the broker has stored the message. InvalidArgument if it is too large.
  absl::Status Send(Lane lane, const QueueMessage& message,
                    Durability durability = Durability::kDurable);
  // A reply that a crash may lose. It waits for no disk.
  absl::Status SendProgress(const QueueMessage& message) {
    return Send(Lane::kReplies, message, Durability::kExpendable);
  }

  // Waits for a message, from the first of `lanes` that has one, through any outage.
  // The only error is Cancelled, after `stop`.
  absl::StatusOr<Lease> Take(const std::vector<Lane>& lanes, const std::stop_token& stop);

  // Tells whoever holds job `id`, or takes it in the next seven days.
  absl::Status Cancel(std::string_view id);

  absl::StatusOr<LaneDepth> Depth(Lane lane) { return backend_->Depth(lane); }

  // The newest first.
  absl::StatusOr<std::vector<DeadLetter>> DeadLetters(size_t limit);

  // The URL without its secrets, for logs.
  const std::string& name() const { return name_; }

 private:
  Queue() = default;

  // Null if the lane has nothing to offer.
  absl::StatusOr<std::shared_ptr<HeldMessage>> TryTake(Lane lane);

  std::string name_;
  Notifier notifier_;
  std::unique_ptr<QueueBackend> backend_;
  std::optional<LeaseKeeper> keeper_;
};

}  // namespace patchvet
