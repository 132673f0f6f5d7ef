#include "service/worker/reporter.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "service/log.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kLeastGap = 250ms;
// Even with no news, for a server that has restarted.
constexpr Clock::duration kLongestGap = 5s;

std::string WorkerName() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  return ToValidUtf8(fmt::format("{}:{}", host, getpid()));
}

}  // namespace

Reporter::Reporter(Queue& queue, const Breakers& breakers)
    : queue_(queue),
      breakers_(breakers),
      worker_(WorkerName()),
      thread_([this](const std::stop_token& stop) { SendProgress(stop); }) {}

std::string Reporter::Start(const QueueMessage& job) {
  std::string start = RandomHex(8);
  const std::lock_guard lock(mutex_);
  running_[start] = {.address = {.id = job.id, .key = job.key}, .due = Clock::now()};
  has_news_ = true;
  changed_.notify_one();
  return start;
}

void Reporter::Progress(const std::string& start, const v1::Progress& progress) {
  const std::lock_guard lock(mutex_);
  Entry& entry = running_.at(start);
  entry.progress = progress;
  if (entry.due <= entry.sent + kLeastGap) return;
  entry.due = std::min(entry.due, entry.sent + kLeastGap);
  has_news_ = true;
  changed_.notify_one();
}

QueueMessage Reporter::End(const std::string& start) {
  const std::lock_guard lock(mutex_);
  return std::move(running_.extract(start).mapped().address);
}

QueueMessage Reporter::Wrap(QueueMessage address, const std::string& start,
                            WorkerUpdate& update) const {
  update.set_worker(worker_);
  update.set_start(start);
  update.clear_breakers();
  for (const auto& [name, left] : breakers_.States()) {
    BreakerState& state = *update.add_breakers();
    state.set_name(name);
    state.set_seconds_open(Seconds(left));
  }
  address.body = update.SerializeAsString();
  return address;
}

absl::Status Reporter::Deliver(const std::string& start, JobResult result,
                               const std::stop_token& stop) {
  const QueueMessage address = End(start);
  WorkerUpdate update;
  JobResult& kept = *update.mutable_result() = std::move(result);
  const auto send = [&] {
    const QueueMessage message = Wrap(address, start, update);
    absl::Status sent = queue_.Send(Lane::kReplies, message);
    while (absl::IsUnavailable(sent) && SleepFor(500ms, stop))
      sent = queue_.Send(Lane::kReplies, message);
    return sent;
  };
  absl::Status sent = send();
  if (absl::IsInvalidArgument(sent) && !kept.runs().empty()) {
    Log("job {}: its run is too large for the queue, and is not recorded", address.id);
    kept.clear_runs();
    sent = send();
  }
  if (!absl::IsInvalidArgument(sent)) return sent;
  kept.Clear();
  kept.set_error(fmt::format("the queue refuses the result: {}", Message(sent)));
  return send();
}

void Reporter::PutOff(const std::string& start, std::string_view reason) {
  WorkerUpdate update;
  update.set_put_off(ToValidUtf8(reason));
  queue_.SendProgress(Wrap(End(start), start, update)).IgnoreError();
}

void Reporter::Drop(const std::string& start) { End(start); }

void Reporter::SendProgress(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::vector<QueueMessage> messages;
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    Clock::time_point next = now + 1h;
    for (auto& [start, entry] : running_) {
      if (entry.due <= now) {
        WorkerUpdate update;
        *update.mutable_progress() = entry.progress;
        messages.push_back(Wrap(entry.address, start, update));
        entry.sent = now;
        entry.due = now + kLongestGap;
      }
      next = std::min(next, entry.due);
    }
    has_news_ = false;
    if (messages.empty()) changed_.wait_until(lock, stop, next, [this] { return has_news_; });
    lock.unlock();
    for (const QueueMessage& message : messages) {
      if (!queue_.SendProgress(message).ok()) break;
    }
  }
}

}  // namespace patchvet::service
