#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "queue/kafka/checkpoint.h"
#include "queue/notifier.h"

namespace patchvet {

// Keeps one lane's lease table, and the cancellations, up to date with the broker.
class LaneFollower {
 public:
  // Returns before it has caught up. `cluster` and `notifier` must outlive it.
  static absl::StatusOr<std::shared_ptr<LaneFollower>> Start(KafkaClient& cluster, Lane lane,
                                                             Notifier& notifier);
  ~LaneFollower();

  // The topic has changed under it, and a new follower must take its place.
  bool outdated() const { return outdated_; }

  // Nothing until it has caught up. In place of nothing, any news of trouble.
  absl::StatusOr<std::optional<LeaseTable::Offer>> NextOffer();
  // Waits until the note at `offset` has been read.
  absl::StatusOr<bool> NoteCounted(int64_t offset);
  bool IsCancelled(const std::string& id);
  absl::StatusOr<LaneDepth> Depth();

 private:
  using Clock = LeaseTable::Clock;

  LaneFollower(KafkaClient& cluster, std::unique_ptr<KafkaClient> consumer, Lane lane,
               Notifier& notifier, const LogSpan& span);

  KafkaPartitions MessagePartitions() const;
  absl::Status Assign();
  void Work();
  void Read(const rd_kafka_message_t& record);
  void ForgetOldCancellations();
  void NoticeCatchingUp();
  void LimitMemory();
  void Commit();
  void NoticeNewPartitions();

  KafkaClient& cluster_;
  const std::unique_ptr<KafkaClient> consumer_;
  const Lane lane_;
  const std::string topic_;
  const std::string leases_topic_;
  Notifier& notifier_;
  const LeaseTable::Position first_end_;
  std::atomic<bool> closing_ = false;
  std::atomic<bool> outdated_ = false;
  std::atomic<bool> paused_ = false;

  std::mutex mutex_;
  std::condition_variable advanced_;
  LeaseTable leases_;
  bool caught_up_ = false;
  std::set<int64_t> refused_notes_;  // The latest.
  std::map<std::string, std::chrono::system_clock::time_point> cancellations_;
  int64_t cancellations_behind_ = 0;

  LeaseTable::Position committed_;
  std::jthread thread_;
};

}  // namespace patchvet
