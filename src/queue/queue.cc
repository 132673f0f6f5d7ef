#include "queue/queue.h"

#include <algorithm>
#include <set>

#include "base/numbers.h"

namespace patchvet {
namespace {

struct Scheme {
  std::string_view name;
  OpenedBackend (*open)(const BackendOptions&);
};

constexpr std::array kSchemes = {
    Scheme{"sqlite", OpenSqliteQueue},
    Scheme{"redis", OpenRedisQueue},
    Scheme{"rediss", OpenRedisQueue},
    Scheme{"kafka", OpenKafkaQueue},
};

constexpr std::chrono::milliseconds kShortestLease(100);
constexpr size_t kMostDeadLettersListed = 10'000;

absl::Status CheckSize(const QueueMessage& message) {
  if (message.body.size() > kLargestQueueBody) {
    return InvalidArgument("a message of {} is over the queue's limit of {}",
                           FormatSize(message.body.size()), FormatSize(kLargestQueueBody));
  }
  if (message.id.empty() || std::max(message.id.size(), message.key.size()) > kLongestQueueName) {
    return InvalidArgument("a message needs an id, and its id and key may have {} bytes each",
                           kLongestQueueName);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Queue>> Queue::Open(const QueueOptions& options) {
  if (options.lease < kShortestLease || options.max_attempts == 0) {
    return InvalidArgument("the queue needs a lease of at least {}, and at least one attempt",
                           FormatDuration(kShortestLease));
  }
  ASSIGN_OR_RETURN(const QueueUrl url, ParseQueueUrl(options.url));
  const auto* scheme = std::ranges::find(kSchemes, url.scheme, &Scheme::name);
  if (scheme == kSchemes.end()) {
    return InvalidArgument(
        "the queue's URL must start with sqlite://, redis://, rediss:// or kafka://");
  }
  std::unique_ptr<Queue> queue(new Queue());
  queue->name_ = url.Name();
  ASSIGN_OR_RETURN(queue->backend_, scheme->open({url, options.lease / 2, queue->notifier_}));
  queue->keeper_.emplace(*queue->backend_, options);
  return queue;
}

absl::StatusOr<std::shared_ptr<HeldMessage>> Queue::TryTake(Lane lane) {
  std::shared_ptr<HeldMessage> held;
  while (!held && notifier_.ShouldPoll(lane)) {
    ASSIGN_OR_RETURN(std::optional<Claim> claim, backend_->TryTake(lane));
    if (!claim) break;
    notifier_.Notify(lane);  // There may be more.
    ASSIGN_OR_RETURN(held, keeper_->Hold(*std::move(claim)));
  }
  return held;
}

absl::Status Queue::Send(Lane lane, const QueueMessage& message, Durability durability) {
  RETURN_IF_ERROR(CheckSize(message));
  return backend_->Send(lane, message, durability);
}

absl::StatusOr<Lease> Queue::Take(const std::vector<Lane>& lanes, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    for (const Lane lane : lanes) {
      absl::StatusOr<std::shared_ptr<HeldMessage>> held = TryTake(lane);
      if (held.ok() && *held) return Lease(*keeper_, *std::move(held));
      keeper_->Report(held.status());
      if (stop.stop_requested()) break;
    }
    notifier_.Wait(lanes, stop);
  }
  return Cancelled();
}

absl::Status Queue::Cancel(std::string_view id) {
  RETURN_IF_ERROR(CheckSize({.id = std::string(id)}));
  return backend_->Cancel(id);
}

absl::StatusOr<std::vector<DeadLetter>> Queue::DeadLetters(size_t limit) {
  limit = std::min(limit, kMostDeadLettersListed);
  std::vector<DeadLetter> letters;
  if (limit == 0) return letters;
  for (const Lane lane : {Lane::kInteractive, Lane::kBatch}) {
    ASSIGN_OR_RETURN(std::vector<DeadLetter> of_lane, backend_->DeadLetters(lane, limit));
    std::ranges::move(of_lane, std::back_inserter(letters));
  }
  std::ranges::sort(letters, std::greater(), &DeadLetter::time);
  // A job that was delivered twice may have been given up twice.
  std::set<std::string> ids;
  std::erase_if(letters,
                [&](const DeadLetter& letter) { return !ids.insert(letter.message.id).second; });
  letters.resize(std::min(letters.size(), limit));
  return letters;
}

}  // namespace patchvet
