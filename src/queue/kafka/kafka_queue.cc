// The queue on Kafka: a topic for each lane, partitioned by key. lease_table.h explains the leases.
#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "base/background.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "queue/backend.h"
#include "queue/kafka/client.h"
#include "queue/kafka/follower.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;
using Kind = LeaseNote::Kind;

constexpr int kMostRacesPerLook = 8;

struct Delivery {
  rd_kafka_resp_err_t error;
  int64_t offset;
};
using Waiter = std::promise<Delivery>;

void OnDelivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* record, void* /*client*/) {
  if (record->_private == nullptr) return;
  // Moved out, since the writer's frame may be gone before set_value has returned.
  Waiter(std::move(*static_cast<Waiter*>(record->_private)))
      .set_value({record->err, record->offset});
}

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
  // `client` was opened with OnDelivery.
  explicit KafkaProducer(std::unique_ptr<KafkaClient> client)
      : client_(std::move(client)), thread_(StartQuietThread([this] {
          while (!closing_) rd_kafka_poll(client_->handle(), 1000);
        })) {}

  ~KafkaProducer() {
    closing_ = true;
    const KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy> events(
        rd_kafka_queue_get_main(client_->handle()));
    rd_kafka_queue_yield(events.get());
  }

  // The record's offset, once all replicas in sync have it.
  absl::StatusOr<int64_t> Write(const OutgoingRecord& record) {
    Waiter waiter;
    std::future<Delivery> report = waiter.get_future();
    RETURN_IF_ERROR(Enqueue(record, &waiter));
    const Delivery delivery = report.get();  // At the latest after message.timeout.ms.
    RETURN_IF_ERROR(client_->Check(delivery.error));
    return delivery.offset;
  }

  absl::Status WriteAndForget(const OutgoingRecord& record) { return Enqueue(record, nullptr); }

  // Also for questions about the cluster: a consumer's would wait behind its long polls.
  KafkaClient& client() { return *client_; }

 private:
  absl::Status Enqueue(const OutgoingRecord& record, void* waiter) {
    KafkaOwned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
        rd_kafka_headers_new(record.headers.size()));
    for (const auto& [name, value] : record.headers) {
      rd_kafka_header_add(headers.get(), name, -1, value.data(),
                          static_cast<ssize_t>(value.size()));
    }
    RETURN_IF_ERROR(client_->Check(rd_kafka_producev(
        client_->handle(), RD_KAFKA_V_TOPIC(record.topic.c_str()),
        RD_KAFKA_V_PARTITION(record.partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(record.key.data(), record.key.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(record.value.data()), record.value.size()),
        RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_OPAQUE(waiter), RD_KAFKA_V_END)));
    std::ignore = headers.release();  // The record has them now.
    return absl::OkStatus();
  }

  const std::unique_ptr<KafkaClient> client_;
  std::atomic<bool> closing_ = false;
  std::jthread thread_;
};

OutgoingRecord RecordOf(std::string topic, const QueueMessage& message) {
  return {.topic = std::move(topic),
          .key = message.key,
          .value = message.body,
          .headers = {{"id", message.id}, {"failure", message.failure}}};
}

class KafkaQueue final : public QueueBackend {
 public:
  KafkaQueue(std::unique_ptr<KafkaProducer> producer, const BackendOptions& options)
      : producer_(std::move(producer)),
        cluster_(producer_->client()),
        settings_(cluster_.settings()),
        half_lease_(options.half_lease),
        notifier_(options.notifier) {}

  absl::Status Send(Lane lane, const QueueMessage& message, Durability durability) override {
    const OutgoingRecord record = RecordOf(settings_.Topic(lane), message);
    return durability == Durability::kDurable ? producer_->Write(record).status()
                                              : producer_->WriteAndForget(record);
  }

  absl::StatusOr<std::optional<Claim>> TryTake(Lane lane) override {
    ASSIGN_OR_RETURN(const auto follower, Follower(lane));
    for (int race = 0; race < kMostRacesPerLook; ++race) {
      ASSIGN_OR_RETURN(std::optional<LeaseTable::Offer> offer, follower->NextOffer());
      if (!offer) return std::nullopt;
      LeaseNote& note = offer->note;
      note.wait = half_lease_;
      note.token = RandomHex(8);
      ASSIGN_OR_RETURN(const bool counted, Post(*follower, lane, note));
      if (counted && note.kind == Kind::kClaim) {
        return Claim{*offer->message, lane, note.attempts, note.Text(), note.token};
      }
    }
    notifier_.Notify(lane);
    return std::nullopt;
  }

  absl::Status Renew(const Claim& claim) override {
    return AsHolder(claim, Kind::kRenew, claim.attempt, half_lease_);
  }

  absl::Status Remove(const Claim& claim) override {
    return AsHolder(claim, Kind::kFinish, claim.attempt, {});
  }

  absl::Status Release(const Claim& claim, uint32_t attempts, milliseconds delay) override {
    return AsHolder(claim, Kind::kRelease, attempts, delay);
  }

  absl::Status Cancel(std::string_view id) override {
    return producer_->Write({.topic = settings_.CancelledTopic(), .partition = 0, .value = id})
        .status();
  }

  absl::StatusOr<bool> IsCancelled(const Claim& claim) override {
    ASSIGN_OR_RETURN(const auto follower, Follower(claim.lane));
    return follower->IsCancelled(claim.message.id);
  }

  absl::Status AddDeadLetter(const DeadLetter& letter) override {
    OutgoingRecord record = RecordOf(settings_.DeadTopic(), letter.message);
    record.partition = static_cast<int32_t>(letter.lane);
    record.headers.emplace_back("attempts", std::to_string(letter.attempts));
    return producer_->Write(record).status();
  }

  absl::StatusOr<std::vector<DeadLetter>> DeadLetters(Lane lane, size_t limit) override {
    const auto partition = static_cast<int32_t>(lane);
    ASSIGN_OR_RETURN(const OffsetRange range, cluster_.Offsets(settings_.DeadTopic(), partition));
    int64_t next = std::max(range.first, range.end - static_cast<int64_t>(limit));
    std::vector<DeadLetter> letters;
    if (next == range.end) return letters;
    ASSIGN_OR_RETURN(const auto consumer, KafkaClient::Open(settings_));
    const KafkaPartitions list = NoPartitions();
    AddPartition(list, settings_.DeadTopic(), partition, next);
    RETURN_IF_ERROR(consumer->Check(rd_kafka_assign(consumer->handle(), list.get())));
    while (next < range.end) {
      const KafkaRecord record(rd_kafka_consumer_poll(consumer->handle(), kKafkaTimeoutMs));
      RETURN_IF_ERROR(consumer->Check(record ? record->err : RD_KAFKA_RESP_ERR__TIMED_OUT));
      const uint64_t attempts = ParseNumber(HeaderOf(*record, "attempts")).value_or(0);
      letters.push_back({MessageOf(*record), lane, static_cast<uint32_t>(attempts),
                         FromUnixMilliseconds(rd_kafka_message_timestamp(record.get(), nullptr))});
      next = record->offset + 1;
    }
    return letters;
  }

  absl::StatusOr<LaneDepth> Depth(Lane lane) override {
    ASSIGN_OR_RETURN(const auto follower, Follower(lane));
    ASSIGN_OR_RETURN(const OffsetRange dead,
                     cluster_.Offsets(settings_.DeadTopic(), static_cast<int32_t>(lane)));
    ASSIGN_OR_RETURN(LaneDepth depth, follower->Depth());
    depth.dead = dead.end - dead.first;
    return depth;
  }

 private:
  struct Following {
    std::timed_mutex mutex;
    std::shared_ptr<LaneFollower> follower;
  };

  // A process reads only the lanes that it asks about.
  absl::StatusOr<std::shared_ptr<LaneFollower>> Follower(Lane lane) {
    Following& following = lanes_[static_cast<size_t>(lane)];
    const std::unique_lock lock(following.mutex,
                                std::chrono::system_clock::now() + milliseconds(kKafkaTimeoutMs));
    if (!lock) return cluster_.Check(RD_KAFKA_RESP_ERR__TIMED_OUT);
    if (following.follower && !following.follower->outdated()) return following.follower;
    if (following.follower) RETURN_IF_ERROR(EnsureTopics(cluster_));  // They may be gone.
    ASSIGN_OR_RETURN(following.follower, LaneFollower::Start(cluster_, lane, notifier_));
    return following.follower;
  }

  // Whether the note counted.
  absl::StatusOr<bool> Post(LaneFollower& follower, Lane lane, const LeaseNote& note) {
    ASSIGN_OR_RETURN(const int64_t offset,
                     producer_->Write({.topic = settings_.LeasesTopic(),
                                       .partition = static_cast<int32_t>(lane),
                                       .value = note.Text()}));
    return follower.NoteCounted(offset);
  }

  // A claim's place is the note that won it.
  absl::Status AsHolder(const Claim& claim, Kind kind, uint32_t attempts, milliseconds wait) {
    std::optional<LeaseNote> note = LeaseNote::Parse(claim.place);
    if (!note) return LeaseLost();
    note->kind = kind;
    note->attempts = attempts;
    note->wait = wait;
    ASSIGN_OR_RETURN(const auto follower, Follower(claim.lane));
    ASSIGN_OR_RETURN(const bool counted, Post(*follower, claim.lane, *note));
    return counted ? absl::OkStatus() : LeaseLost();
  }

  const std::unique_ptr<KafkaProducer> producer_;
  KafkaClient& cluster_;
  const KafkaSettings& settings_;
  const milliseconds half_lease_;
  Notifier& notifier_;
  std::array<Following, kLanes.size()> lanes_;
};

}  // namespace

OpenedBackend OpenKafkaQueue(const BackendOptions& options) {
  ASSIGN_OR_RETURN(const KafkaSettings settings, KafkaSettings::FromUrl(options.url));
  ASSIGN_OR_RETURN(auto client, KafkaClient::Open(settings, OnDelivery));
  auto producer = std::make_unique<KafkaProducer>(std::move(client));
  RETURN_IF_ERROR(EnsureTopics(producer->client()));
  return std::make_unique<KafkaQueue>(std::move(producer), options);
}

}  // namespace patchvet
