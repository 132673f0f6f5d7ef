// librdkafka's objects with owners, and its errors as statuses.
#pragma once

#include <librdkafka/rdkafka.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "queue/kafka/settings.h"

namespace patchvet {

inline constexpr int kKafkaTimeoutMs = 5000;

template <auto Destroy>
struct KafkaDeleter {
  void operator()(auto* object) const { Destroy(object); }
};
template <typename T, auto Destroy>
using KafkaOwned = std::unique_ptr<T, KafkaDeleter<Destroy>>;

using KafkaRecord = KafkaOwned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaPartitions =
    KafkaOwned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline KafkaPartitions NoPartitions() {
  return KafkaPartitions(rd_kafka_topic_partition_list_new(0));
}

rd_kafka_topic_partition_t& AddPartition(const KafkaPartitions& list, const std::string& topic,
                                         int32_t partition, int64_t offset);

std::string_view ValueOf(const rd_kafka_message_t& record);
// Empty if the record has none of that name.
std::string_view HeaderOf(const rd_kafka_message_t& record, const char* name);
QueueMessage MessageOf(const rd_kafka_message_t& record);

struct OffsetRange {
  int64_t first = 0;
  int64_t end = 0;
};

// Errors come from librdkafka's own threads, which retry by themselves.
struct KafkaErrorLog {
  // Gives the last error, unless that has been taken.
  std::string Exchange(std::string_view error) {
    const std::scoped_lock lock(mutex);
    return std::exchange(last, std::string(error));
  }

  std::mutex mutex;
  std::string last;
  std::atomic<bool> missing_partition = false;
};

// Safe to use from many threads.
class KafkaClient {
 public:
  using OnDelivery = void (*)(rd_kafka_t*, const rd_kafka_message_t*, void*);

  // A consumer, unless there is `on_delivery`.
  static absl::StatusOr<std::unique_ptr<KafkaClient>> Open(const KafkaSettings& settings,
                                                           OnDelivery on_delivery = nullptr);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  rd_kafka_t* handle() const { return handle_; }
  const KafkaSettings& settings() const { return settings_; }

  // How many partitions each topic has, or only `topic`; 0 while one of them has no leader.
  absl::StatusOr<std::map<std::string, int>> PartitionCounts(const std::string& topic = "");
  absl::StatusOr<OffsetRange> Offsets(const std::string& topic, int32_t partition);

  // OK for no error. Adds the last logged error, since a failed login shows only as a timeout.
  absl::Status Check(rd_kafka_resp_err_t error);
  absl::Status Trouble(std::string_view cause) const;

  void LogError(std::string_view logged) { errors_->Exchange(logged); }
  absl::Status TakeError();
  // Whether one that it was reading has ever been found to be gone.
  bool missing_partition() const { return errors_->missing_partition; }

 private:
  explicit KafkaClient(KafkaSettings settings) : settings_(std::move(settings)) {}

  const KafkaSettings settings_;
  const std::shared_ptr<KafkaErrorLog> errors_ = std::make_shared<KafkaErrorLog>();
  rd_kafka_t* handle_ = nullptr;
};

// Makes the queue's topics that are missing, and waits for their leaders. Those that exist stay as
// they are, so an operator may make them for a client that is not allowed to.
absl::Status EnsureTopics(KafkaClient& client);

}  // namespace patchvet
