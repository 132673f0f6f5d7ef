#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <thread>

#include "queue/backend.h"

namespace patchvet {

struct QueueOptions {
  // A file's path, sqlite://PATH, redis://, rediss:// or kafka://. See docs/reference/queues.md.
  std::string url;
  // How long after its holder's last sign of life a message is taken over.
  std::chrono::milliseconds lease = std::chrono::seconds(8);
  // A job that has failed or lost its worker this often is a dead letter. A reply never is.
  uint32_t max_attempts = 5;
  // Told, from any thread, of an outage that the queue is waiting out.
  std::function<void(const absl::Status&)> on_trouble;
};

struct HeldMessage {
  Claim claim;
  std::stop_source stop;
  std::atomic<bool> cancelled = false;
  std::atomic<bool> lost = false;

  std::mutex mutex;  // Keeps a renewal from crossing the call that ends the lease.
  bool ended = false;
  std::chrono::steady_clock::time_point renewed;
};

// Renews the leases that this process holds, and watches for their cancellation.
class LeaseKeeper {
 public:
  LeaseKeeper(QueueBackend& backend, QueueOptions options);
  ~LeaseKeeper() { closing_.request_stop(); }

  // Null if the job has had all its attempts, and is now a dead letter.
  absl::StatusOr<std::shared_ptr<HeldMessage>> Hold(Claim claim);

  // Passes a failure on to QueueOptions::on_trouble, but not more often than a log can bear.
  void Report(const absl::Status& trouble);

 private:
  friend class Lease;
  using Clock = std::chrono::steady_clock;

  void Work();
  absl::Status Renew(HeldMessage& held);
  absl::Status NoticeCancellation(HeldMessage& held);
  bool IsOutOfAttempts(Lane lane, uint32_t attempts) const;
  absl::Status MoveToDeadLetters(const Claim& claim, uint32_t attempts, std::string_view reason);

  QueueBackend& backend_;
  const QueueOptions options_;
  std::mutex mutex_;
  std::stop_source closing_;
  std::set<std::shared_ptr<HeldMessage>> held_;
  Clock::time_point next_report_;
  std::jthread thread_;
};

// The right to work on one message. The queue renews it for as long as this object lives, which
// must not be longer than the queue. End it with Finish, Fail or GiveBack: otherwise, or if that
// call fails, it runs out as if its holder had died. These three give Aborted if it was lost.
class Lease {
 public:
  Lease(Lease&& other) noexcept = default;
  Lease& operator=(Lease&&) = delete;
  ~Lease();

  const QueueMessage& message() const { return held_->claim.message; }
  Lane lane() const { return held_->claim.lane; }
  // 1, plus the earlier holders that failed or died.
  uint32_t attempt() const { return held_->claim.attempt; }

  // Fires once either of the next two is true, which may be so from the start.
  std::stop_token stop_token() const { return held_->stop.get_token(); }
  // Queue::Cancel named this job. Finish it.
  bool cancelled() const { return held_->cancelled; }
  // Someone else has taken it over. An outage alone does not lose a lease.
  bool lost() const { return held_->lost; }

  // Removes the message. Send the result first.
  absl::Status Finish();
  // Offers it again after `delay`; or, on the last attempt, makes it a dead letter.
  absl::Status Fail(std::string_view reason, std::chrono::milliseconds delay = {});
  // Offers it again after `delay`, and does not count this attempt.
  absl::Status GiveBack(std::chrono::milliseconds delay = {});

 private:
  friend class Queue;
  Lease(LeaseKeeper& keeper, std::shared_ptr<HeldMessage> held)
      : keeper_(&keeper), held_(std::move(held)) {}

  LeaseKeeper* keeper_;
  std::shared_ptr<HeldMessage> held_;
};

}  // namespace patchvet
