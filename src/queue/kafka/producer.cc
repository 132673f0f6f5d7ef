#include "queue/kafka/producer.h"

#include <future>

#include "base/background.h"

namespace patchvet {
namespace {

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

}  // namespace

absl::StatusOr<std::unique_ptr<KafkaProducer>> KafkaProducer::Open(const KafkaSettings& settings) {
  ASSIGN_OR_RETURN(auto client, KafkaClient::Open(settings, OnDelivery));
  return std::unique_ptr<KafkaProducer>(new KafkaProducer(std::move(client)));
}

KafkaProducer::KafkaProducer(std::unique_ptr<KafkaClient> client)
    : client_(std::move(client)), thread_(StartQuietThread([this] {
        while (!closing_) rd_kafka_poll(client_->handle(), 1000);
      })) {}

KafkaProducer::~KafkaProducer() {
  closing_ = true;
  const KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy> events(
      rd_kafka_queue_get_main(client_->handle()));
  rd_kafka_queue_yield(events.get());
}

absl::StatusOr<int64_t> KafkaProducer::Write(const OutgoingRecord& record) {
  Waiter waiter;
  std::future<Delivery> report = waiter.get_future();
  RETURN_IF_ERROR(Enqueue(record, &waiter));
  const Delivery delivery = report.get();  // At the latest after message.timeout.ms.
  RETURN_IF_ERROR(client_->Check(delivery.error));
  return delivery.offset;
}

absl::Status KafkaProducer::Enqueue(const OutgoingRecord& record, void* waiter) {
  KafkaOwned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(
      rd_kafka_headers_new(record.headers.size()));
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers.get(), name, -1, value.data(), static_cast<ssize_t>(value.size()));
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

}  // namespace patchvet
