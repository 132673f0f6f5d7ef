#include "service/worker/worker.h"

#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "base/background_task.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "dispatch/retry_after.h"
#include "job/calls.h"
#include "queue/message.h"
#include "queue/queue.h"
#include "service/log.h"
#include "service/wire.pb.h"
#include "service/worker/breaker.h"
#include "service/worker/lane_shares.h"
#include "service/worker/runner.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

constexpr int kBatchNiceness = 5;

// Niceness belongs to a thread, passes to all that it starts, and cannot be taken back.
template <typename Work>
auto AtBatchPriority(const Work& work) {
  return Guarded([&] {
    const auto nicely = [&] {
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kBatchNiceness);
      return work();
    };
    return std::async(std::launch::async, nicely).get();
  });
}

constexpr Clock::duration kLeastGap = 250ms;
// Even with no news, for a server that has restarted.
constexpr Clock::duration kLongestGap = 5s;

std::string WorkerName() {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  return ToValidUtf8(fmt::format("{}:{}", host, getpid()));
}

// Tells the server how jobs are going. Progress is sent from a thread of its own, a few times a
// second at most, so a slow broker holds up no test.
class Reporter {
 public:
  Reporter(Queue& queue, const Breakers& breakers)
      : queue_(queue),
        breakers_(breakers),
        worker_(WorkerName()),
        thread_([this](const std::stop_token& stop) { SendProgress(stop); }) {}

  // Gives a name for this start of the job. End it with one of the last three.
  std::string Start(const QueueMessage& job) {
    std::string start = RandomHex(8);
    const std::lock_guard lock(mutex_);
    running_[start] = {.address = {.id = job.id, .key = job.key}, .due = Clock::now()};
    has_news_ = true;
    changed_.notify_one();
    return start;
  }

  void Progress(const std::string& start, const v1::Progress& progress) {
    const std::lock_guard lock(mutex_);
    Entry& entry = running_.at(start);
    entry.progress = progress;
    if (entry.due <= entry.sent + kLeastGap) return;
    entry.due = std::min(entry.due, entry.sent + kLeastGap);
    has_news_ = true;
    changed_.notify_one();
  }

  // Keeps trying until the broker has the result, or `stop`.
  absl::Status Deliver(const std::string& start, JobResult result, const std::stop_token& stop) {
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

  void PutOff(const std::string& start, std::string_view reason) {
    WorkerUpdate update;
    update.set_put_off(ToValidUtf8(reason));
    queue_.SendProgress(Wrap(End(start), start, update)).IgnoreError();
  }

  // Sends nothing, and gives the address for replies.
  QueueMessage End(const std::string& start) {
    const std::lock_guard lock(mutex_);
    return std::move(running_.extract(start).mapped().address);
  }

 private:
  struct Entry {
    QueueMessage address;
    v1::Progress progress;
    Clock::time_point due;
    Clock::time_point sent;
  };

  QueueMessage Wrap(QueueMessage address, const std::string& start, WorkerUpdate& update) const {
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

  void SendProgress(const std::stop_token& stop) {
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

  Queue& queue_;
  const Breakers& breakers_;
  const std::string worker_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = false;
  std::map<std::string, Entry> running_;
  std::jthread thread_;
};

// A locked file that stands for a running job, so that the next process on this machine can tell
// how many a killed one held. It is only a hint: without it, those jobs just wait for a free place.
class JobMark {
 public:
  JobMark(const std::string& folder, Lane lane)
      : path_(fmt::format("{}/{}-{}", folder, LaneName(lane), RandomHex(8))),
        file_(open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600)) {
    if (file_) flock(file_.get(), LOCK_EX | LOCK_NB);
  }

  JobMark(const JobMark&) = delete;
  JobMark& operator=(const JobMark&) = delete;

  ~JobMark() { unlink(path_.c_str()); }

  // Removes the marks of killed processes, and gives how many there were.
  static uint32_t Sweep(const std::string& folder, Lane lane) {
    MakeFolders(folder, 0700).IgnoreError();
    uint32_t count = 0;
    for (const std::string& name : ListFolder(folder)) {
      if (!name.starts_with(LaneName(lane))) continue;
      const std::string path = JoinPath(folder, name);
      const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && unlink(path.c_str()) == 0) ++count;
    }
    return count;
  }

 private:
  const std::string path_;
  UniqueFd file_;
};

// 2, 8, 32 and 128 seconds.
std::chrono::seconds BackOff(uint32_t attempt) {
  return 2s * (1 << (2 * (std::clamp(attempt, 1U, 4U) - 1)));
}

class Worker {
 public:
  Worker(const Settings& settings, Queue& queue)
      : settings_(settings),
        queue_(queue),
        marks_folder_(JoinPath(settings.state_folder, "running")),
        runner_(settings),
        reporter_(queue, runner_.breakers()),
        shares_(settings.values.workers()) {}

  absl::Status Prepare() {
    RETURN_IF_ERROR(runner_.CheckSettings());
    v1::EngineOptions options = settings_.values.engine();
    options.set_no_record(true);
    ASSIGN_OR_RETURN(interactive_engine_, Engine::Create(options));
    ASSIGN_OR_RETURN(batch_engine_, AtBatchPriority([&] { return Engine::Create(options); }));
    return absl::OkStatus();
  }

  void Run(const std::stop_token& drain, const std::stop_token& abort) {
    LinkedStop give_up(abort);
    const std::jthread timer([&](const std::stop_token& drained) {
      WaitFor(drain);
      if (SleepFor(settings_.drain_time, drained)) give_up.request_stop();
    });

    std::vector<std::jthread> threads;
    const auto start = [&](Lane lane, uint32_t count) {
      const uint32_t abandoned = JobMark::Sweep(marks_folder_, lane);
      for (uint32_t i = 0; i < count; ++i) {
        threads.emplace_back(&Worker::WorkInLane, this, lane, i < abandoned, drain,
                             give_up.get_token());
      }
    };
    start(Lane::kInteractive, settings_.values.interactive_workers());
    start(Lane::kBatch, settings_.values.workers());
    if (settings_.values.interactive_workers() > 0) WarmUp(drain);
  }

 private:
  void WorkInLane(Lane lane, bool resumes, const std::stop_token& drain,
                  const std::stop_token& abort) {
    const bool batch = lane == Lane::kBatch;
    while (batch ? shares_.EnterBatch(drain) : !drain.stop_requested()) {
      absl::StatusOr<Lease> lease =
          std::exchange(resumes, false) ? TakeAbandoned(lane, drain) : queue_.Take({lane}, drain);
      if (!batch) shares_.EnterInteractive();
      if (lease.ok()) Work(*std::move(lease), abort);
      batch ? shares_.LeaveBatch() : shares_.LeaveInteractive();
    }
  }

  // Keeps a place free until a killed process's lease has run out, or a new job could hold that
  // place for minutes. It keeps looking meanwhile, since a lease runs out only if someone does.
  absl::StatusOr<Lease> TakeAbandoned(Lane lane, const std::stop_token& drain) {
    const Clock::time_point deadline = Clock::now() + settings_.lease * 5 / 4;
    while (true) {
      ASSIGN_OR_RETURN(Lease lease, queue_.Take({lane}, drain));
      if (lease.attempt() > 1 || Clock::now() > deadline) return lease;
      lease.GiveBack().IgnoreError();
      SleepFor(settings_.lease / 16, drain);
    }
  }

  void Work(Lease lease, const std::stop_token& abort) {
    if (lease.cancelled()) return lease.Finish().IgnoreError();
    const JobMark mark(marks_folder_, lease.lane());
    LinkedStop stop(abort);
    const std::stop_callback on_lease_end(lease.stop_token(), [&] { stop.request_stop(); });
    const std::string id = lease.message().id;
    const std::string start = reporter_.Start(lease.message());
    const Call call{.stop = stop.get_token(), .on_progress = [&](const v1::Progress& progress) {
                      reporter_.Progress(start, progress);
                    }};
    const absl::Status settled = Settle(lease, start, Perform(lease, call), abort);
    if (!settled.ok()) Log("job {}: {}", id, Message(settled));
  }

  absl::StatusOr<JobResult> Perform(const Lease& lease, const Call& call) {
    JobPayload payload;
    if (!payload.ParseFromString(lease.message().body) ||
        payload.work_case() == JobPayload::WORK_NOT_SET)
      return Unavailable("the worker cannot read the job; it may be older than the server");
    if (lease.lane() == Lane::kInteractive)
      return Guarded([&] { return runner_.Run(*interactive_engine_, payload, call); });
    return AtBatchPriority([&] { return runner_.Run(*batch_engine_, payload, call); });
  }

  absl::Status Settle(Lease& lease, const std::string& start, absl::StatusOr<JobResult> result,
                      const std::stop_token& abort) {
    const absl::Status fault = result.status();
    if (lease.cancelled() || (lease.lost() && !fault.ok())) {
      reporter_.End(start);
      return lease.Finish();
    }
    if (!fault.ok() && abort.stop_requested()) {
      reporter_.PutOff(start, "its worker was stopped");
      return lease.GiveBack();
    }
    const std::string reason = ToValidUtf8(Secrets::OfHost().Mask(Message(fault)));
    if (absl::IsUnavailable(fault) || absl::IsInternal(fault)) {
      reporter_.PutOff(start, reason);
      if (const auto wait = dispatch::RetryAfter(fault))
        return lease.GiveBack(std::clamp<std::chrono::seconds>(*wait, 1s, 1h));
      Log("job {}, try {}: {}", lease.message().id, lease.attempt(), reason);
      return lease.Fail(reason, BackOff(lease.attempt()));
    }
    if (!fault.ok()) result.emplace().set_error(reason.empty() ? "the job failed" : reason);
    RETURN_IF_ERROR(reporter_.Deliver(start, *std::move(result), abort));
    return lease.Finish();
  }

  void WarmUp(const std::stop_token& stop) {
    for (const v1::RepositorySettings& repo : settings_.values.repos()) {
      if (!repo.warm()) continue;
      const absl::Status warmed =
          Guarded([&] { return runner_.Warm(*interactive_engine_, repo, stop); });
      if (stop.stop_requested()) return;
      Log("{} is {}", repo.name(),
          warmed.ok() ? "warm" : fmt::format("not warm: {}", Message(warmed)));
    }
  }

  const Settings& settings_;
  Queue& queue_;
  const std::string marks_folder_;
  Runner runner_;
  Reporter reporter_;
  LaneShares shares_;
  // Two, so that batch work takes none of the other lane's sandboxes and fork servers.
  std::unique_ptr<Engine> interactive_engine_;
  std::unique_ptr<Engine> batch_engine_;
};

}  // namespace

absl::StatusOr<WorkLoop> PrepareWorker(const Settings& settings, Queue& queue) {
  const auto worker = std::make_shared<Worker>(settings, queue);
  RETURN_IF_ERROR(worker->Prepare());
  return WorkLoop(std::bind_front(&Worker::Run, worker));
}

}  // namespace patchvet::service
