#include "service/worker/worker.h"

#include <sys/resource.h>

#include <future>

#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "dispatch/retry_after.h"
#include "job/calls.h"
#include "service/log.h"
#include "service/worker/job_mark.h"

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

// 2, 8, 32 and 128 seconds.
std::chrono::seconds BackOff(uint32_t attempt) {
  return 2s * (1 << (2 * (std::clamp(attempt, 1U, 4U) - 1)));
}

}  // namespace

Worker::Worker(const Settings& settings, Queue& queue)
    : settings_(settings),
      queue_(queue),
      marks_folder_(JoinPath(settings.state_folder, "running")),
      runner_(settings),
      reporter_(queue, runner_.breakers()),
      shares_(settings.values.workers()) {}

absl::StatusOr<std::unique_ptr<Worker>> Worker::Create(const Settings& settings, Queue& queue) {
  std::unique_ptr<Worker> worker(new Worker(settings, queue));
  RETURN_IF_ERROR(worker->runner_.CheckSettings());
  v1::EngineOptions options = settings.values.engine();
  options.set_no_record(true);
  ASSIGN_OR_RETURN(worker->interactive_engine_, Engine::Create(options));
  ASSIGN_OR_RETURN(worker->batch_engine_, AtBatchPriority([&] { return Engine::Create(options); }));
  return worker;
}

void Worker::Run(const std::stop_token& drain, const std::stop_token& abort) {
  std::stop_source give_up;
  const std::stop_callback pass_on(abort, [&] { give_up.request_stop(); });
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

void Worker::WarmUp(const std::stop_token& stop) {
  for (const v1::RepositorySettings& repo : settings_.values.repos()) {
    if (!repo.warm()) continue;
    const absl::Status warmed =
        Guarded([&] { return runner_.Warm(*interactive_engine_, repo, stop); });
    if (stop.stop_requested()) return;
    Log("{} is {}", repo.name(),
        warmed.ok() ? "warm" : fmt::format("not warm: {}", Message(warmed)));
  }
}

// Keeps a place free until a killed process's lease has run out, or a new job could hold that
// place for minutes. It keeps looking meanwhile, since a lease runs out only if someone does.
absl::StatusOr<Lease> Worker::TakeAbandoned(Lane lane, const std::stop_token& drain) {
  const Clock::time_point deadline = Clock::now() + settings_.lease * 5 / 4;
  while (true) {
    ASSIGN_OR_RETURN(Lease lease, queue_.Take({lane}, drain));
    if (lease.attempt() > 1 || Clock::now() > deadline) return lease;
    lease.GiveBack().IgnoreError();
    SleepFor(settings_.lease / 16, drain);
  }
}

void Worker::WorkInLane(Lane lane, bool resumes, const std::stop_token& drain,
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

void Worker::Work(Lease lease, const std::stop_token& abort) {
  if (lease.cancelled()) return lease.Finish().IgnoreError();
  const JobMark mark(marks_folder_, lease.lane());
  std::stop_source stop;
  const std::stop_callback on_abort(abort, [&] { stop.request_stop(); });
  const std::stop_callback on_lease_end(lease.stop_token(), [&] { stop.request_stop(); });
  const std::string id = lease.message().id;
  const std::string start = reporter_.Start(lease.message());
  const Call call{.stop = stop.get_token(), .on_progress = [&](const v1::Progress& progress) {
                    reporter_.Progress(start, progress);
                  }};
  const absl::Status settled = Settle(lease, start, Perform(lease, call), abort);
  if (!settled.ok()) Log("job {}: {}", id, Message(settled));
}

absl::StatusOr<JobResult> Worker::Perform(const Lease& lease, const Call& call) {
  JobPayload payload;
  if (!payload.ParseFromString(lease.message().body) ||
      payload.work_case() == JobPayload::WORK_NOT_SET)
    return Unavailable("the worker cannot read the job; it may be older than the server");
  if (lease.lane() == Lane::kInteractive)
    return Guarded([&] { return runner_.Run(*interactive_engine_, payload, call); });
  return AtBatchPriority([&] { return runner_.Run(*batch_engine_, payload, call); });
}

absl::Status Worker::Settle(Lease& lease, const std::string& start,
                            absl::StatusOr<JobResult> result, const std::stop_token& abort) {
  const absl::Status fault = result.status();
  if (lease.cancelled() || (lease.lost() && !fault.ok())) {
    reporter_.Drop(start);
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

}  // namespace patchvet::service
