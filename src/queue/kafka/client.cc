#include "queue/kafka/client.h"

#include <syslog.h>

#include <algorithm>
#include <array>
#include <future>
#include <span>

#include "base/background.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Properties = std::map<std::string, std::string>;

constexpr std::chrono::seconds kWaitForClosing(1);

Properties Defaults(const KafkaSettings& settings) {
  return {
      {"client.id", "patchvet"},
      {"group.id", settings.prefix},
      {"message.max.bytes", std::to_string(settings.largest_record)},
      {"message.timeout.ms", "10000"},
      {"linger.ms", "0"},
      {"socket.nagle.disable", "true"},
      // A holder must be back soon after the broker is, to keep its lease.
      {"reconnect.backoff.max.ms", "500"},
      {"fetch.error.backoff.ms", "100"},
      {"log.connection.close", "false"},
      {"log.thread.name", "false"},
  };
}

// The queue's promises rest on these, so the user's properties do not change them.
Properties Required(const KafkaSettings& settings) {
  return {
      {"bootstrap.servers", settings.brokers}, {"acks", "all"},
      {"allow.auto.create.topics", "false"},   {"auto.offset.reset", "error"},
      {"enable.auto.commit", "false"},         {"enable.auto.offset.store", "false"},
      {"enable.partition.eof", "false"},       {"partitioner", "murmur2"},
  };
}

absl::Status Configure(rd_kafka_conf_t* configuration, const Properties& properties) {
  for (const auto& [name, value] : properties) {
    std::array<char, 512> error{};  // Not shown: it quotes the value.
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(configuration, name.c_str(), value.c_str(), error.data(), error.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      return InvalidArgument("librdkafka has no property {}", name);
    }
    if (result != RD_KAFKA_CONF_OK) {
      return InvalidArgument("librdkafka cannot take the value of {}", name);
    }
  }
  return absl::OkStatus();
}

void OnLog(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
  if (level <= LOG_ERR && std::string_view(facility) == "FAIL") {
    static_cast<KafkaErrorLog*>(rd_kafka_opaque(handle))->Exchange(text);
  }
}

void OnError(rd_kafka_t* /*handle*/, int error, const char* /*text*/, void* errors) {
  if (error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
      error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    static_cast<KafkaErrorLog*>(errors)->missing_partition = true;
  }
}

// Older versions repeat their nonce in the last message, and Kafka 4 blames the password.
std::string ScramAdvice(std::string_view cause) {
  constexpr int kFirstRightVersion = 0x02060100;
  if (rd_kafka_version() >= kFirstRightVersion || !Contains(cause, "SCRAM") ||
      !Contains(cause, "invalid credentials")) {
    return "";
  }
  return fmt::format(
      ". The password may be right: librdkafka {} cannot log in to Kafka 4 by SCRAM. Install "
      "2.6.1 or later, or use PLAIN over TLS or a client's certificate",
      rd_kafka_version_str());
}

std::string_view Bytes(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

}  // namespace

rd_kafka_topic_partition_t& AddPartition(const KafkaPartitions& list, const std::string& topic,
                                         int32_t partition, int64_t offset) {
  rd_kafka_topic_partition_t& added =
      *rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition);
  added.offset = offset;
  return added;
}

std::string_view ValueOf(const rd_kafka_message_t& record) {
  return Bytes(record.payload, record.len);
}

std::string_view HeaderOf(const rd_kafka_message_t& record, const char* name) {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  if (rd_kafka_message_headers(&record, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    rd_kafka_header_get_last(headers, name, &value, &size);
  }
  return Bytes(value, size);
}

QueueMessage MessageOf(const rd_kafka_message_t& record) {
  return {.id = std::string(HeaderOf(record, "id")),
          .key = std::string(Bytes(record.key, record.key_len)),
          .body = std::string(ValueOf(record)),
          .failure = std::string(HeaderOf(record, "failure"))};
}

absl::StatusOr<std::unique_ptr<KafkaClient>> KafkaClient::Open(const KafkaSettings& settings,
                                                               OnDelivery on_delivery) {
  std::unique_ptr<KafkaClient> client(new KafkaClient(settings));
  KafkaOwned<rd_kafka_conf_t, rd_kafka_conf_destroy> configuration(rd_kafka_conf_new());
  for (const Properties& properties :
       {Defaults(settings), settings.properties, Required(settings)}) {
    RETURN_IF_ERROR(Configure(configuration.get(), properties));
  }
  rd_kafka_conf_set_opaque(configuration.get(), client->errors_.get());
  rd_kafka_conf_set_log_cb(configuration.get(), OnLog);
  rd_kafka_conf_set_error_cb(configuration.get(), OnError);
  if (on_delivery != nullptr) rd_kafka_conf_set_dr_msg_cb(configuration.get(), on_delivery);
  std::array<char, 512> error{};
  client->handle_ = rd_kafka_new(on_delivery != nullptr ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER,
                                 configuration.get(), error.data(), error.size());
  if (client->handle_ == nullptr) {
    return InvalidArgument("Kafka's properties: {}", settings.Redact(error.data()));
  }
  std::ignore = configuration.release();  // The handle has it now.
  if (on_delivery == nullptr) rd_kafka_poll_set_consumer(client->handle_);
  return client;
}

// librdkafka 2.0 never finishes closing a consumer whose topics have vanished, so this waits only
// for a while. A consumer has joined no group, and so has no goodbye to say.
KafkaClient::~KafkaClient() {
  if (handle_ == nullptr) return;
  const auto closed = std::make_shared<std::promise<void>>();
  const std::future<void> closing = closed->get_future();
  StartQuietThread([handle = handle_, kept_for_the_log = errors_, closed] {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    closed->set_value();
  }).detach();
  closing.wait_for(kWaitForClosing);
}

absl::StatusOr<std::map<std::string, int>> KafkaClient::PartitionCounts(const std::string& topic) {
  const KafkaOwned<rd_kafka_topic_t, rd_kafka_topic_destroy> only(
      topic.empty() ? nullptr : rd_kafka_topic_new(handle_, topic.c_str(), nullptr));
  const rd_kafka_metadata_t* answer = nullptr;
  RETURN_IF_ERROR(
      Check(rd_kafka_metadata(handle_, only ? 0 : 1, only.get(), &answer, kKafkaTimeoutMs)));
  const KafkaOwned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  std::map<std::string, int> counts;
  for (const auto& described : std::span(metadata->topics, metadata->topic_cnt)) {
    const bool led =
        std::ranges::all_of(std::span(described.partitions, described.partition_cnt),
                            [](const auto& partition) { return partition.leader >= 0; });
    counts[described.topic] = led ? described.partition_cnt : 0;
  }
  return counts;
}

absl::StatusOr<OffsetRange> KafkaClient::Offsets(const std::string& topic, int32_t partition) {
  OffsetRange range;
  RETURN_IF_ERROR(Check(rd_kafka_query_watermark_offsets(
      handle_, topic.c_str(), partition, &range.first, &range.end, kKafkaTimeoutMs)));
  return range;
}

absl::Status KafkaClient::Check(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
      error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE) {
    return InvalidArgument("the message is larger than Kafka at {} takes", settings_.brokers);
  }
  absl::Status logged = TakeError();
  if (logged.ok()) return Trouble(rd_kafka_err2str(error));
  return Unavailable("{}; then {}", Message(logged), rd_kafka_err2str(error));
}

absl::Status KafkaClient::Trouble(std::string_view cause) const {
  return Unavailable("cannot use Kafka at {}: {}{}", settings_.brokers, settings_.Redact(cause),
                     ScramAdvice(cause));
}

absl::Status KafkaClient::TakeError() {
  const std::string logged = errors_->Exchange("");
  return logged.empty() ? absl::OkStatus() : Trouble(logged);
}

}  // namespace patchvet
