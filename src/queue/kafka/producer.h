#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "queue/kafka/client.h"

namespace patchvet {

struct OutgoingRecord {
  std::string topic;
  int32_t partition = RD_KAFKA_PARTITION_UA;  // By default the key chooses.
  std::string_view key;
  std::string_view value;
  std::vector<std::pair<const char*, std::string>> headers;
};

// Safe to use from many threads.
class KafkaProducer {
 public:
  static absl::StatusOr<std::unique_ptr<KafkaProducer>> Open(const KafkaSettings& settings);
  ~KafkaProducer();

  // The record's offset, once all replicas in sync have it.
  absl::StatusOr<int64_t> Write(const OutgoingRecord& record);
  absl::Status WriteAndForget(const OutgoingRecord& record) { return Enqueue(record, nullptr); }

  // Also for questions about the cluster: a consumer's would wait behind its long polls.
  KafkaClient& client() { return *client_; }

 private:
  explicit KafkaProducer(std::unique_ptr<KafkaClient> client);

  absl::Status Enqueue(const OutgoingRecord& record, void* waiter);

  const std::unique_ptr<KafkaClient> client_;
  std::atomic<bool> closing_ = false;
  std::jthread thread_;
};

}  // namespace patchvet
