#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "base/wait.h"
#include "queue/backend.h"
#include "queue/kafka/client.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kMessagesKept = std::chrono::days(7);
constexpr std::chrono::seconds kWaitForLeaders(30);

struct Topic {
  std::string name;
  int partitions;
  int fewest_partitions;
  milliseconds kept;
};

std::vector<Topic> TopicsOf(const KafkaSettings& settings) {
  constexpr int kOneEach = kLanes.size();
  // A lease must outlast its message, or finished work would look new.
  std::vector<Topic> topics = {
      {settings.LeasesTopic(), kOneEach, kOneEach, 2 * kMessagesKept + std::chrono::days(1)},
      {settings.DeadTopic(), kOneEach, kOneEach, kDeadLettersKept},
      {settings.CancelledTopic(), 1, 1, kCancellationsKept}};
  for (const Lane lane : kLanes) {
    topics.push_back({settings.Topic(lane), settings.partitions, 1, kMessagesKept});
  }
  return topics;
}

absl::Status Make(KafkaClient& client, const std::vector<Topic>& topics) {
  std::vector<rd_kafka_NewTopic_t*> wanted;
  const absl::Cleanup release = [&] {
    rd_kafka_NewTopic_destroy_array(wanted.data(), wanted.size());
  };
  for (const Topic& topic : topics) {
    std::array<char, 512> error{};
    rd_kafka_NewTopic_t* made =
        rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions, client.settings().replicas,
                              error.data(), error.size());
    if (made == nullptr) return client.Trouble(error.data());
    wanted.push_back(made);
    rd_kafka_NewTopic_set_config(made, "cleanup.policy", "delete");
    rd_kafka_NewTopic_set_config(made, "retention.bytes", "-1");
    rd_kafka_NewTopic_set_config(made, "retention.ms", std::to_string(topic.kept.count()).c_str());
    rd_kafka_NewTopic_set_config(made, "max.message.bytes",
                                 std::to_string(client.settings().largest_record).c_str());
  }
  const KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers(
      rd_kafka_queue_new(client.handle()));
  rd_kafka_CreateTopics(client.handle(), wanted.data(), wanted.size(), nullptr, answers.get());
  // The request has a timeout of its own.
  const KafkaOwned<rd_kafka_event_t, rd_kafka_event_destroy> answer(
      rd_kafka_queue_poll(answers.get(), -1));
  RETURN_IF_ERROR(client.Check(rd_kafka_event_error(answer.get())));
  size_t count = 0;
  const rd_kafka_topic_result_t** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer.get()), &count);
  for (const rd_kafka_topic_result_t* result : std::span(results, count)) {
    const rd_kafka_resp_err_t error = rd_kafka_topic_result_error(result);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR && error != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
      const char* detail = rd_kafka_topic_result_error_string(result);
      const bool may_be_the_size =
          error == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || error == RD_KAFKA_RESP_ERR_INVALID_CONFIG;
      return client.Trouble(fmt::format(
          "cannot make the topic {}: {}{}", rd_kafka_topic_result_name(result),
          detail != nullptr ? detail : rd_kafka_err2str(error),
          may_be_the_size ? ". If the cluster limits the size of messages, give that limit as "
                            "message.max.bytes in the queue's URL"
                          : ""));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status EnsureTopics(KafkaClient& client) {
  const std::vector<Topic> topics = TopicsOf(client.settings());
  ASSIGN_OR_RETURN(auto counts, client.PartitionCounts());
  std::vector<Topic> missing = topics;
  std::erase_if(missing, [&](const Topic& topic) { return counts.contains(topic.name); });
  if (!missing.empty()) RETURN_IF_ERROR(Make(client, missing));

  const auto deadline = std::chrono::steady_clock::now() + kWaitForLeaders;
  for (const Topic& topic : topics) {
    while (counts[topic.name] == 0) {
      if (std::chrono::steady_clock::now() > deadline) {
        return client.Trouble(fmt::format("the topic {} has no leader", topic.name));
      }
      SleepFor(milliseconds(50));
      ASSIGN_OR_RETURN(counts, client.PartitionCounts());
    }
    if (counts[topic.name] < topic.fewest_partitions) {
      return client.Trouble(
          fmt::format("the topic {} needs {} partitions", topic.name, topic.fewest_partitions));
    }
  }
  return absl::OkStatus();
}

}  // namespace patchvet
