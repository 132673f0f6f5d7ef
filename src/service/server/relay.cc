#include "service/server/relay.h"

#include <algorithm>

#include "base/text.h"
#include "service/log.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostEarlyReviews = 1000;
constexpr Clock::duration kBetweenRounds = 5s;
constexpr Clock::duration kLongestSilence = 20s;  // A worker reports every five seconds.

// Logs a fault once, however often it comes back.
class ErrorLog {
 public:
  explicit ErrorLog(const char* what) : what_(what) {}

  void Add(const absl::Status& status) {
    if (!status.ok() && status != last_) Log("cannot {}: {}", what_, Message(status));
    last_ = status;
  }

 private:
  const char* what_;
  absl::Status last_;
};

std::string LabelOf(const JobResult& result) {
  if (result.has_solution()) return v1::Outcome::Value_Name(result.solution().outcome());
  if (result.has_verdict()) return v1::Outcome::Value_Name(result.verdict().outcome());
  return result.error().empty() ? "done" : "failed";
}

}  // namespace

Relay::Relay(ServerState& server)
    : server_(server),
      sender_([this](const std::stop_token& stop) { SendOutgoing(stop); }),
      collector_([this](const std::stop_token& stop) { CollectReplies(stop); }),
      keeper_([this](const std::stop_token& stop) { Maintain(stop); }) {}

void Relay::Wake() {
  const std::lock_guard lock(mutex_);
  has_outgoing_ = true;
  woken_.notify_one();
}

absl::StatusOr<bool> Relay::SendOne() {
  ASSIGN_OR_RETURN(const std::optional<Outgoing> outgoing, server_.jobs.NextOutgoing());
  if (!outgoing) return false;
  const absl::Status sent = outgoing->cancels
                                ? server_.queue.Cancel(outgoing->message.id)
                                : server_.queue.Send(outgoing->lane, outgoing->message);
  if (absl::IsInvalidArgument(sent) && !outgoing->cancels) {  // It would block all behind it.
    JobResult result;
    result.set_error(ToValidUtf8(fmt::format("the queue refuses the job: {}", Message(sent))));
    RETURN_IF_ERROR(Finish(outgoing->message.id, result, "failed"));
    return true;
  }
  RETURN_IF_ERROR(sent);
  RETURN_IF_ERROR(server_.jobs.Done(*outgoing));
  return true;
}

void Relay::SendOutgoing(const std::stop_token& stop) {
  ErrorLog errors("queue a job");
  while (!stop.stop_requested()) {
    const absl::StatusOr<bool> sent = SendOne();
    errors.Add(sent.status());
    if (sent.value_or(false)) continue;
    if (!sent.ok()) SleepFor(500ms, stop);
    std::unique_lock lock(mutex_);
    if (sent.ok()) woken_.wait_for(lock, stop, kBetweenRounds, [this] { return has_outgoing_; });
    has_outgoing_ = false;
  }
}

void Relay::CollectReplies(const std::stop_token& stop) {
  ErrorLog errors("store a result");
  while (!stop.stop_requested()) {
    absl::StatusOr<Lease> reply = server_.queue.Take({Lane::kReplies}, stop);
    if (!reply.ok()) return;
    const absl::Status stored = Collect(reply->message());
    errors.Add(stored);
    // If either fails, the reply comes again.
    (stored.ok() ? reply->Finish() : reply->GiveBack(1s)).IgnoreError();
  }
}

absl::Status Relay::Collect(const QueueMessage& reply) {
  const std::string& id = reply.id;
  if (!reply.failure.empty()) {
    JobResult result;
    result.set_error("given up after too many tries: " + ToValidUtf8(reply.failure));
    return Finish(id, result, "dead_letter");
  }
  WorkerUpdate update;
  if (!update.ParseFromString(reply.body)) {
    Log("job {}: a worker's reply cannot be read", id);
    return absl::OkStatus();
  }
  server_.counters.Heard(update);
  if (update.has_progress()) {
    ASSIGN_OR_RETURN(const bool runs, server_.jobs.MarkRunning(id, update));
    if (runs) server_.live.Running(id, update.progress());
  } else if (update.has_put_off()) {
    RETURN_IF_ERROR(server_.jobs.MarkPutOff(id, update).status());
    server_.live.Stopped(id);
  } else if (update.has_result()) {
    ASSIGN_OR_RETURN(const bool first, server_.jobs.Choose(id, update));
    if (!first) {
      server_.counters.DroppedResult();
      if (absl::IsNotFound(server_.jobs.Get(id).status()))
        Log("a result came for the unknown job {}: does another `serve` use this queue?", id);
      return absl::OkStatus();
    }
    Record(id, update.result());
    return Finish(id, update.result(), LabelOf(update.result()));
  }
  return absl::OkStatus();
}

// Each step can be repeated. As everywhere, a store that fails costs no verdict.
void Relay::Record(const std::string& id, const JobResult& result) {
  if (server_.settings.values.engine().no_record()) return;
  const std::vector<v1::Run> runs(result.runs().begin(), result.runs().end());
  absl::Status recorded = runs.empty() ? absl::OkStatus() : server_.history.AddRuns(runs);
  for (const v1::Run& run : runs) {
    for (const std::string& url : run.pull_requests()) {
      // A new run comes with its links, and only a repeated one needs the store's lock for them.
      if (server_.history.GetRun(url).value_or(v1::Run()).id() != run.id())
        recorded.Update(server_.history.LinkPullRequest(run.id(), url));
    }
    std::erase_if(early_reviews_, [&](const v1::ReviewRequest& review) {
      if (review.run() != run.id() && std::ranges::count(run.pull_requests(), review.run()) == 0)
        return false;
      recorded.Update(server_.history.RecordReview(review).status());
      return true;
    });
  }
  if (result.has_review()) {
    const absl::Status reviewed = server_.history.RecordReview(result.review()).status();
    if (absl::IsNotFound(reviewed)) {
      early_reviews_.push_back(result.review());
      if (early_reviews_.size() > kMostEarlyReviews) early_reviews_.pop_front();
    } else {
      recorded.Update(reviewed);
    }
  }
  if (!recorded.ok()) Log("job {}: cannot record its run: {}", id, Message(recorded));
}

absl::Status Relay::Finish(const std::string& id, const JobResult& result, std::string_view label) {
  ASSIGN_OR_RETURN(const std::optional<Ending> ending, server_.jobs.Finish(id, result));
  if (!ending) return absl::OkStatus();
  server_.counters.Ended(ending->lane, label);
  server_.counters.Timed(*ending);
  server_.live.Stopped(id);
  if (!result.error().empty()) Log("job {} failed: {}", id, result.error());
  return absl::OkStatus();
}

// A job that was sent is in its lane until its result is among the replies, and there until it is
// in the table. So look in that order.
absl::Status Relay::FindLostJobs() {
  const double sent_before = UnixTime() - Seconds(kBetweenRounds);
  for (const Lane lane : {Lane::kInteractive, Lane::kBatch}) {
    bool empty = true;
    for (const Lane place : {lane, Lane::kReplies}) {
      const absl::StatusOr<LaneDepth> depth = server_.queue.Depth(place);
      server_.counters.SetQueueUp(depth.ok());
      RETURN_IF_ERROR(depth.status());
      empty &= depth->waiting + depth->held == 0;
    }
    if (!empty) continue;
    ASSIGN_OR_RETURN(const int lost, server_.jobs.SendAgain(lane, sent_before));
    if (lost == 0) continue;
    Log("the queue has lost {} {} jobs, which are sent again", lost, LaneName(lane));
    Wake();
  }
  return absl::OkStatus();
}

absl::Status Relay::Prune(const std::stop_token& stop) {
  const double before =
      UnixTime() - std::chrono::duration<double>(server_.settings.keep_jobs).count();
  for (const auto deadline = Clock::now() + 1s; Clock::now() < deadline;) {
    ASSIGN_OR_RETURN(const int removed, server_.jobs.Prune(before));
    if (removed == 0 || !SleepFor(20ms, stop)) break;
  }
  return absl::OkStatus();
}

void Relay::Maintain(const std::stop_token& stop) {
  ErrorLog errors("look after the jobs");
  do {
    absl::Status status = Prune(stop);
    status.Update(FindLostJobs());
    for (const std::string& id : server_.live.SilentSince(Clock::now() - kLongestSilence)) {
      status.Update(server_.jobs.MarkQueued(id));
      server_.live.Stopped(id);
    }
    errors.Add(status);
  } while (SleepFor(kBetweenRounds, stop));
}

}  // namespace patchvet::service
