#include "queue/kafka/checkpoint.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "base/numbers.h"

namespace patchvet {
namespace {

int64_t Within(int64_t offset, const OffsetRange& range) {
  return offset < range.first || offset > range.end ? range.first : offset;
}

}  // namespace

absl::StatusOr<LogSpan> FindLogSpan(KafkaClient& cluster, KafkaClient& consumer, Lane lane) {
  const std::string topic = cluster.settings().Topic(lane);
  ASSIGN_OR_RETURN(auto counts, cluster.PartitionCounts(topic));
  if (counts[topic] == 0) return cluster.Trouble(fmt::format("the topic {} has no leader", topic));
  const KafkaPartitions committed = NoPartitions();
  for (int partition = 0; partition < counts[topic]; ++partition) {
    AddPartition(committed, topic, partition, RD_KAFKA_OFFSET_INVALID);
  }
  RETURN_IF_ERROR(
      consumer.Check(rd_kafka_committed(consumer.handle(), committed.get(), kKafkaTimeoutMs)));

  LogSpan span;
  uint64_t first_note = INT64_MAX;
  for (const rd_kafka_topic_partition_t& commit : std::span(committed->elems, committed->cnt)) {
    RETURN_IF_ERROR(consumer.Check(commit.err));
    ASSIGN_OR_RETURN(const OffsetRange messages, cluster.Offsets(topic, commit.partition));
    span.start.messages.push_back(Within(commit.offset, messages));
    span.end.messages.push_back(messages.end);
    const std::string_view metadata(static_cast<char*>(commit.metadata), commit.metadata_size);
    first_note = std::min(first_note, ParseNumber(metadata).value_or(0));
  }
  ASSIGN_OR_RETURN(const OffsetRange notes,
                   cluster.Offsets(cluster.settings().LeasesTopic(), static_cast<int32_t>(lane)));
  span.start.notes = Within(static_cast<int64_t>(first_note), notes);
  span.end.notes = notes.end;
  return span;
}

void CommitCheckpoint(KafkaClient& consumer, Lane lane, const LeaseTable::Position& checkpoint) {
  const std::string topic = consumer.settings().Topic(lane);
  const std::string notes = std::to_string(checkpoint.notes);
  const KafkaPartitions commits = NoPartitions();
  for (const int64_t offset : checkpoint.messages) {
    rd_kafka_topic_partition_t& commit = AddPartition(commits, topic, commits->cnt, offset);
    commit.metadata = strdup(notes.c_str());  // The list frees it.
    commit.metadata_size = commit.metadata != nullptr ? notes.size() : 0;
  }
  rd_kafka_commit(consumer.handle(), commits.get(), /*async=*/1);
}

}  // namespace patchvet
