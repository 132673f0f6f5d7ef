#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"
#include "queue/message.h"
#include "queue/url.h"

namespace patchvet {

// A body, with room for its key and headers.
inline constexpr size_t kLargestKafkaRecord = kLargestQueueBody + (1 << 20);

struct KafkaSettings {
  static absl::StatusOr<KafkaSettings> FromUrl(const QueueUrl& url);

  std::string Topic(Lane lane) const { return prefix + "." + std::string(LaneName(lane)); }
  // In these two, a lane's partition is its number.
  std::string LeasesTopic() const { return prefix + ".leases"; }
  std::string DeadTopic() const { return prefix + ".dead"; }
  std::string CancelledTopic() const { return prefix + ".cancelled"; }

  // `text` without the value of any property that is a secret.
  std::string Redact(std::string_view text) const;

  std::string brokers;
  std::string prefix;
  int partitions = 8;
  uint64_t largest_record = kLargestKafkaRecord;
  int replicas = -1;                              // The cluster's default.
  std::map<std::string, std::string> properties;  // librdkafka's, as the user gave them.
};

}  // namespace patchvet
