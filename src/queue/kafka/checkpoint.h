// A lease table's checkpoint as the group's committed offsets, where Kafka's own tools see it as
// lag. The position in the notes is their metadata. Any process may commit: an older checkpoint
// that replaces a newer one only leaves more to read.
#pragma once

#include "queue/kafka/client.h"
#include "queue/kafka/lease_table.h"

namespace patchvet {

struct LogSpan {
  LeaseTable::Position start;  // The checkpoint, or the oldest that the broker still has.
  LeaseTable::Position end;
};

// `cluster` answers for the topics, and `consumer` for the group.
absl::StatusOr<LogSpan> FindLogSpan(KafkaClient& cluster, KafkaClient& consumer, Lane lane);

// Does not wait for the broker.
void CommitCheckpoint(KafkaClient& consumer, Lane lane, const LeaseTable::Position& checkpoint);

}  // namespace patchvet
