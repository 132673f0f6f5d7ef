#include "queue/kafka/follower.h"

#include <algorithm>
#include <span>

#include "base/background.h"
#include "queue/backend.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr int kPollMs = 250;
constexpr milliseconds kBetweenCommits(1000);
constexpr std::chrono::minutes kBetweenUpkeeps(1);
constexpr size_t kBodyBytesHeld = 128 << 20;
constexpr size_t kRefusalsRemembered = 10'000;

std::chrono::system_clock::time_point TimeOf(const rd_kafka_message_t& record) {
  return FromUnixMilliseconds(rd_kafka_message_timestamp(&record, nullptr));
}

// A process that starts in the middle of a long delay does not wait all of it again. Only a delay
// goes by the writer's clock: if that is wrong, no message gets two holders.
std::optional<LeaseNote> NoteOf(const rd_kafka_message_t& record) {
  std::optional<LeaseNote> note = LeaseNote::Parse(ValueOf(record));
  if (note && note->kind == LeaseNote::Kind::kRelease) {
    const auto age =
        std::chrono::floor<milliseconds>(std::chrono::system_clock::now() - TimeOf(record));
    note->wait -= std::clamp(age, milliseconds(0), note->wait);
  }
  return note;
}

}  // namespace

absl::StatusOr<std::shared_ptr<LaneFollower>> LaneFollower::Start(KafkaClient& cluster, Lane lane,
                                                                  Notifier& notifier) {
  ASSIGN_OR_RETURN(auto consumer, KafkaClient::Open(cluster.settings()));
  ASSIGN_OR_RETURN(const LogSpan span, FindLogSpan(cluster, *consumer, lane));
  std::shared_ptr<LaneFollower> follower(
      new LaneFollower(cluster, std::move(consumer), lane, notifier, span));
  RETURN_IF_ERROR(follower->Assign());
  follower->NoticeCatchingUp();
  follower->thread_ = StartQuietThread([self = follower.get()] { self->Work(); });
  return follower;
}

LaneFollower::LaneFollower(KafkaClient& cluster, std::unique_ptr<KafkaClient> consumer, Lane lane,
                           Notifier& notifier, const LogSpan& span)
    : cluster_(cluster),
      consumer_(std::move(consumer)),
      lane_(lane),
      topic_(cluster.settings().Topic(lane)),
      leases_topic_(cluster.settings().LeasesTopic()),
      notifier_(notifier),
      first_end_(span.end),
      leases_(span.start) {}

LaneFollower::~LaneFollower() {
  closing_ = true;
  const KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy> records(
      rd_kafka_queue_get_consumer(consumer_->handle()));
  rd_kafka_queue_yield(records.get());
}

absl::StatusOr<std::optional<LeaseTable::Offer>> LaneFollower::NextOffer() {
  const std::scoped_lock lock(mutex_);
  std::optional<LeaseTable::Offer> offer;
  if (caught_up_) offer = leases_.NextOffer(Clock::now());
  if (!offer) RETURN_IF_ERROR(consumer_->TakeError());
  return offer;
}

absl::StatusOr<bool> LaneFollower::NoteCounted(int64_t offset) {
  std::unique_lock lock(mutex_);
  if (!advanced_.wait_for(lock, milliseconds(kKafkaTimeoutMs),
                          [&] { return leases_.read().notes > offset; })) {
    return consumer_->Check(RD_KAFKA_RESP_ERR__TIMED_OUT);
  }
  return !refused_notes_.contains(offset);
}

bool LaneFollower::IsCancelled(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  return cancellations_.contains(id);
}

absl::StatusOr<LaneDepth> LaneFollower::Depth() {
  std::unique_lock lock(mutex_);
  if (!advanced_.wait_for(lock, milliseconds(kKafkaTimeoutMs), [&] { return caught_up_; })) {
    return consumer_->Check(RD_KAFKA_RESP_ERR__TIMED_OUT);
  }
  LaneDepth depth = leases_.Depth(Clock::now());
  const std::vector<int64_t> read = leases_.read().messages;
  lock.unlock();
  for (size_t partition = 0; paused_ && partition < read.size(); ++partition) {
    ASSIGN_OR_RETURN(const OffsetRange range,
                     cluster_.Offsets(topic_, static_cast<int32_t>(partition)));
    depth.waiting += std::max<int64_t>(0, range.end - read[partition]);
  }
  return depth;
}

KafkaPartitions LaneFollower::MessagePartitions() const {
  KafkaPartitions list = NoPartitions();
  for (const int64_t offset : leases_.read().messages)
    AddPartition(list, topic_, list->cnt, offset);
  return list;
}

absl::Status LaneFollower::Assign() {
  const KafkaPartitions list = MessagePartitions();
  AddPartition(list, leases_topic_, static_cast<int32_t>(lane_), leases_.read().notes);
  if (lane_ != Lane::kReplies) {
    const std::string topic = cluster_.settings().CancelledTopic();
    ASSIGN_OR_RETURN(const OffsetRange range, cluster_.Offsets(topic, 0));
    cancellations_behind_ = range.end - range.first;
    AddPartition(list, topic, 0, range.first);
  }
  // Otherwise librdkafka looks for the topics' leaders only a second later.
  std::set<std::string> topics;
  for (const auto& partition : std::span(list->elems, list->cnt)) topics.insert(partition.topic);
  for (const std::string& topic : topics)
    RETURN_IF_ERROR(consumer_->PartitionCounts(topic).status());
  return consumer_->Check(rd_kafka_assign(consumer_->handle(), list.get()));
}

void LaneFollower::Work() {
  Clock::time_point next_commit = Clock::now();
  Clock::time_point next_upkeep = Clock::now() + kBetweenUpkeeps;
  while (!closing_) {
    if (const KafkaRecord record{rd_kafka_consumer_poll(consumer_->handle(), kPollMs)}) {
      Read(*record);
    }
    if (consumer_->missing_partition()) outdated_ = true;
    LimitMemory();
    NoticeCatchingUp();
    if (Clock::now() > next_upkeep) {
      NoticeNewPartitions();
      ForgetOldCancellations();
      committed_ = {};  // The broker forgets offsets that are not committed again.
      next_upkeep = Clock::now() + kBetweenUpkeeps;
    }
    if (Clock::now() > next_commit) {
      Commit();
      next_commit = Clock::now() + kBetweenCommits;
    }
  }
}

void LaneFollower::Read(const rd_kafka_message_t& record) {
  if (record.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    if (record.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) outdated_ = true;
    consumer_->LogError(rd_kafka_message_errstr(&record));
    return;
  }
  const std::string_view topic = rd_kafka_topic_name(record.rkt);
  const std::scoped_lock lock(mutex_);
  if (topic == topic_) {
    leases_.AddMessage(record.partition, record.offset, MessageOf(record), TimeOf(record));
    notifier_.Notify(lane_);
  } else if (topic == leases_topic_) {
    const std::optional<LeaseNote> note = NoteOf(record);
    if (!leases_.AddNote(record.offset, note, Clock::now())) refused_notes_.insert(record.offset);
    if (refused_notes_.size() > kRefusalsRemembered) refused_notes_.erase(refused_notes_.begin());
    if (note && note->kind == LeaseNote::Kind::kRelease) notifier_.Notify(lane_);
    advanced_.notify_all();
  } else {
    cancellations_[std::string(ValueOf(record))] = TimeOf(record);
    --cancellations_behind_;
  }
}

void LaneFollower::ForgetOldCancellations() {
  const std::scoped_lock lock(mutex_);
  const auto oldest = std::chrono::system_clock::now() - kCancellationsKept;
  std::erase_if(cancellations_, [&](const auto& entry) { return entry.second < oldest; });
}

void LaneFollower::NoticeCatchingUp() {
  const std::scoped_lock lock(mutex_);
  if (caught_up_) return;
  const LeaseTable::Position& read = leases_.read();
  caught_up_ =
      read.notes >= first_end_.notes && cancellations_behind_ <= 0 &&
      (paused_ || std::ranges::equal(read.messages, first_end_.messages, std::greater_equal()));
  if (!caught_up_) return;
  advanced_.notify_all();
  notifier_.Notify(lane_);
}

// A large backlog stays in the broker, unless all that has been read of it is held or delayed.
void LaneFollower::LimitMemory() {
  {
    const std::scoped_lock lock(mutex_);
    const size_t limit = paused_ ? kBodyBytesHeld / 2 : kBodyBytesHeld;
    const bool full = leases_.body_bytes() > limit && leases_.NextOffer(Clock::now());
    if (paused_.exchange(full) == full) return;
  }
  rd_kafka_t* const handle = consumer_->handle();
  if (paused_) {
    rd_kafka_pause_partitions(handle, MessagePartitions().get());
    return;
  }
  // Pausing drops what was fetched ahead. Where to go on is the lease table's to say: librdkafka
  // knows it only for a partition from which it has delivered something.
  const KafkaOwned<rd_kafka_error_t, rd_kafka_error_destroy> error(
      rd_kafka_seek_partitions(handle, MessagePartitions().get(), /*timeout_ms=*/0));
  if (error) outdated_ = true;
  rd_kafka_resume_partitions(handle, MessagePartitions().get());
}

// Only this thread changes the lease table, so it reads without the lock.
void LaneFollower::Commit() {
  LeaseTable::Position checkpoint = leases_.Checkpoint();
  if (outdated_ || checkpoint == committed_) return;
  CommitCheckpoint(*consumer_, lane_, checkpoint);
  committed_ = std::move(checkpoint);
}

void LaneFollower::NoticeNewPartitions() {
  absl::StatusOr<std::map<std::string, int>> counts = cluster_.PartitionCounts(topic_);
  if (counts.ok() && (*counts)[topic_] > std::ssize(first_end_.messages)) outdated_ = true;
}

}  // namespace patchvet
