// The server's record of every job. The queue only carries work: this says what became of it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/unique_fd.h"
#include "patchvet/v1/service.pb.h"
#include "queue/message.h"
#include "service/wire.pb.h"
#include "store/database.h"

namespace patchvet::service {

struct NewJob {
  std::string repo;
  Lane lane = Lane::kBatch;
  std::string kind;
  std::string payload;
  // Jobs with one key are one job, and must have one digest. It may be empty.
  std::string key;
  std::string digest;
};

struct JobFilter {
  std::string repo;
  v1::JobState::Value state = v1::JobState::UNSPECIFIED;
  std::optional<Lane> lane;
  uint32_t limit = 0;
  int64_t before = INT64_MAX;  // From a `next_page_token`.
};

// The unfinished jobs of one repository in one lane.
struct Backlog {
  std::string repo;
  Lane lane = Lane::kBatch;
  int64_t queued = 0;
  int64_t running = 0;
  double oldest_queued = 0;  // In seconds since 1970; 0 if there is none.
};

// What the queue has yet to be told.
struct Outgoing {
  bool cancels = false;
  Lane lane = Lane::kBatch;
  QueueMessage message;
};

struct Ending {
  Lane lane = Lane::kBatch;
  double seconds_queued = 0;
  double seconds_in_all = 0;
};

// Safe to use from several threads. Add, Cancel and Finish return once they are on the disk.
class JobTable {
 public:
  // Given the unfinished jobs in a new job's lane, and those of its repository among them.
  // Calls do not overlap.
  using Admit = std::function<absl::Status(int64_t in_lane, int64_t of_repo)>;

  // Fails if another process has it open.
  static absl::StatusOr<std::unique_ptr<JobTable>> Open(const std::string& path);

  // The id. `admit` is asked only if the job is new. AlreadyExists for a key with another digest.
  absl::StatusOr<std::string> Add(const NewJob& job, const Admit& admit);
  // False if it was cancelled before. FailedPrecondition if it has ended in another way.
  absl::StatusOr<bool> Cancel(const std::string& id);

  absl::StatusOr<v1::ServiceJob> Get(const std::string& id);
  absl::StatusOr<v1::ServiceJobs> List(const JobFilter& filter);
  absl::StatusOr<std::vector<Backlog>> Backlogs();

  // The most urgent one.
  absl::StatusOr<std::optional<Outgoing>> NextOutgoing();
  absl::Status Done(const Outgoing& outgoing);
  // For a queue that has lost its messages. Gives how many jobs are to be sent again.
  absl::StatusOr<int> SendAgain(Lane lane, double sent_before);

  // Each of these gives false, or nothing, if the news has come too late to count.
  absl::StatusOr<bool> MarkRunning(const std::string& id, const WorkerUpdate& update);
  absl::StatusOr<bool> MarkPutOff(const std::string& id, const WorkerUpdate& update);
  // From now on only the result of this start counts. So its runs can be stored before Finish,
  // and a crash in between cannot store another's too.
  absl::StatusOr<bool> Choose(const std::string& id, const WorkerUpdate& update);
  absl::StatusOr<std::optional<Ending>> Finish(const std::string& id, const JobResult& result,
                                               bool cancelled = false);

  // For a job whose worker has fallen silent.
  absl::Status MarkQueued(const std::string& id);

  // Forgets a few hundred of the jobs that ended before then, and gives how many.
  absl::StatusOr<int> Prune(double finished_before);

 private:
  JobTable() = default;

  absl::Status Load(const std::string& path);
  absl::StatusOr<bool> Change(std::string_view sql, store::Values values);
  absl::StatusOr<std::string> Insert(const NewJob& job, const Admit& admit);
  absl::Status Sync() const;

  UniqueFd lock_;
  UniqueFd log_;
  // Two connections, so that no query holds up a webhook.
  std::mutex reading_;
  std::unique_ptr<store::Database> reader_;
  std::mutex writing_;
  std::unique_ptr<store::Database> writer_;
  std::map<Lane, int64_t> in_lane_;
  std::map<std::pair<Lane, std::string>, int64_t> of_repo_;
  std::jthread checkpointer_;
};

}  // namespace patchvet::service
