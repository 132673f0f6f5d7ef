// One queue over SQLite, Redis Streams or Kafka. Delivery is at least once: whoever takes a message
// may have seen it before, and a reply may overtake an earlier one.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "queue/message.h"

namespace patchvet {

class LeaseKeeper;
struct HeldMessage;

struct QueueOptions {
  // A file's path, sqlite://PATH, redis://, rediss:// or kafka://. See docs/queues.md.
  std::string url;
  // How long after its holder's last sign of life a message is taken over.
  std::chrono::milliseconds lease = std::chrono::seconds(8);
  // A job that has failed or lost its worker this often is a dead letter. A reply never is.
  uint32_t max_attempts = 5;
  // Told, from any thread, of an outage that the queue is waiting out.
  std::function<void(const absl::Status&)> on_trouble;
};

// The right to work on one message. The queue renews it for as long as this object lives, which
// must not be longer than the queue. End it with Finish, Fail or GiveBack: otherwise, or if that
// call fails, it runs out as if its holder had died. These three give Aborted if it was lost.
class Lease {
 public:
  Lease(Lease&& other) noexcept;
  Lease& operator=(Lease&&) = delete;
  ~Lease();

  const QueueMessage& message() const;
  Lane lane() const;
  // 1, plus the earlier holders that failed or died.
  uint32_t attempt() const;

  // Fires once either of the next two is true, which may be so from the start.
  std::stop_token stop_token() const;
  // Queue::Cancel named this job. Finish it.
  bool cancelled() const;
  // Someone else has taken it over. An outage alone does not lose a lease.
  bool lost() const;

  // Removes the message. Send the result first.
  absl::Status Finish();
  // Offers it again after `delay`; or, on the last attempt, makes it a dead letter.
  absl::Status Fail(std::string_view reason, std::chrono::milliseconds delay = {});
  // Offers it again after `delay`, and does not count this attempt.
  absl::Status GiveBack(std::chrono::milliseconds delay = {});

 private:
  friend class Queue;
  Lease(LeaseKeeper& keeper, std::shared_ptr<HeldMessage> held);

  LeaseKeeper* keeper_;
  std::shared_ptr<HeldMessage> held_;
};

// Safe to use from many threads. While the broker is away, calls other than Take give Unavailable
// within some seconds, and may or may not have had their effect; later calls reconnect.
// No error holds a password.
class Queue {
 public:
  // InvalidArgument for a bad URL, Unavailable if the broker cannot be reached or refuses us.
  static absl::StatusOr<std::unique_ptr<Queue>> Open(const QueueOptions& options);
  ~Queue();

  // Returns once the broker has stored the message. InvalidArgument if it is too large.
  absl::Status Send(Lane lane, const QueueMessage& message);
  // A reply that a crash may lose. It waits for no disk.
  absl::Status SendProgress(const QueueMessage& message);

  // Waits for a message, from the first of `lanes` that has one, through any outage.
  // The only error is Cancelled, after `stop`.
  absl::StatusOr<Lease> Take(const std::vector<Lane>& lanes, const std::stop_token& stop);

  // Tells whoever holds job `id`, or takes it in the next seven days.
  absl::Status Cancel(std::string_view id);

  absl::StatusOr<LaneDepth> Depth(Lane lane);

  // The newest first.
  absl::StatusOr<std::vector<DeadLetter>> DeadLetters(size_t limit);

  // The URL without its secrets, for logs.
  const std::string& name() const;

 private:
  struct Parts;
  explicit Queue(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace patchvet
