#include "service/server/job_table.h"

#include <sys/file.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "service/clock.h"

namespace patchvet::service {
namespace {

using store::Blob;
using store::Row;

// `state` is a v1::JobState, `lane` a Lane, and times are seconds since 1970. `errand` is what the
// queue has yet to be told: 1 to cancel the job, 2 the job itself. `put_off` and `chosen` each hold
// a WorkerUpdate.start, and `start` the last few. A body is a JobPayload until the job ends, and
// then a JobResult.
constexpr const char* kJobMigrations[] = {R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, key TEXT UNIQUE, digest TEXT,
    repo TEXT NOT NULL, lane INTEGER NOT NULL, kind TEXT NOT NULL,
    state INTEGER NOT NULL, errand INTEGER,
    created REAL NOT NULL, sent REAL, started REAL, finished REAL,
    starts INTEGER NOT NULL DEFAULT 0, start TEXT, put_off TEXT, chosen TEXT, worker TEXT,
    outcome INTEGER, run_id TEXT, summary TEXT, url TEXT, error TEXT, cancelled INTEGER);
  CREATE TABLE bodies (number INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE INDEX jobs_by_repo ON jobs (repo);
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX errands ON jobs (errand, lane) WHERE errand IS NOT NULL;
  CREATE INDEX finished_jobs ON jobs (finished) WHERE finished IS NOT NULL;
)"};

constexpr store::Schema kJobSchema{
    .what = "table of jobs", .application_id = 0x50564a42, .migrations = kJobMigrations};

// The statements spell these out.
static_assert(v1::JobState::QUEUED == 1 && v1::JobState::RUNNING == 2);
static_assert(static_cast<int>(Lane::kInteractive) == 0 && static_cast<int>(Lane::kBatch) == 1);

constexpr std::string_view kNoteStart =
    "starts = starts + iif(instr(start, ?2), 0, 1), "
    "start = iif(instr(start, ?2), start, substr(coalesce(start, '') || ' ' || ?2, -100)), "
    "worker = ?3, started = coalesce(started, ?4)";

absl::StatusOr<UniqueFd> Lock(const std::string& path) {
  UniqueFd lock(open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock) return ErrnoError("cannot lock {}", path);
  // A server that was just killed may not be quite gone.
  for (int tries = 0; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (errno != EWOULDBLOCK) return ErrnoError("cannot lock {}", path);
    if (tries == 100)
      return Unavailable("another `serve` is using {}; give each a PATCHVET_HOME of its own", path);
    SleepFor(std::chrono::milliseconds(10));
  }
  return lock;
}

// SQLite would do this in some request's commit, while all the others wait. It still does where the
// log never rests, but then has little left to copy.
void KeepCheckpointing(const std::stop_token& stop, store::Database& database) {
  while (SleepFor(std::chrono::milliseconds(250), stop))
    database.Script("PRAGMA wal_checkpoint(PASSIVE)").IgnoreError();
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobTable>> JobTable::Open(const std::string& path) {
  std::unique_ptr<JobTable> table(new JobTable());
  RETURN_IF_ERROR(table->Load(path));
  return table;
}

absl::Status JobTable::Load(const std::string& path) {
  const std::string folder(Parent(path));
  RETURN_IF_ERROR(MakeFolders(folder, 0700));
  ASSIGN_OR_RETURN(lock_, Lock(path));
  ASSIGN_OR_RETURN(writer_, store::Database::Open(path, kJobSchema));
  ASSIGN_OR_RETURN(reader_, store::Database::Open(path, kJobSchema));
  RETURN_IF_ERROR(
      writer_->Script("PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864"));
  ASSIGN_OR_RETURN(auto third, store::Database::Open(path, kJobSchema));
  checkpointer_ = std::jthread(
      [own = std::move(third)](const std::stop_token& stop) { KeepCheckpointing(stop, *own); });
  // Workers that are still at it will say so.
  RETURN_IF_ERROR(writer_->Run("UPDATE jobs SET state = 1 WHERE state = 2"));
  ASSIGN_OR_RETURN(const std::string real_path, RealPath(path));
  log_.Reset(open((real_path + "-wal").c_str(), O_RDONLY | O_CLOEXEC));
  const UniqueFd entries(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!log_ || fsync(entries.get()) != 0) return ErrnoError("cannot open the log of {}", path);
  ASSIGN_OR_RETURN(const std::vector<Backlog> backlogs, Backlogs());
  for (const Backlog& backlog : backlogs) {
    in_lane_[backlog.lane] += backlog.queued;
    of_repo_[{backlog.lane, backlog.repo}] = backlog.queued;
  }
  return absl::OkStatus();
}

// What `synchronous = FULL` does, but outside the lock: requests then share a wait for the disk,
// where they would queue for one each.
absl::Status JobTable::Sync() const {
  return fdatasync(log_.get()) == 0 ? absl::OkStatus() : ErrnoError("cannot write the job");
}

absl::StatusOr<bool> JobTable::Change(std::string_view sql, store::Values values) {
  const std::lock_guard lock(writing_);
  RETURN_IF_ERROR(writer_->Run(sql, values));
  return writer_->RowsChanged() > 0;
}

absl::StatusOr<std::string> JobTable::Insert(const NewJob& job, const Admit& admit) {
  const std::lock_guard lock(writing_);
  const store::Value key = job.key.empty() ? store::Value(nullptr) : store::Value(job.key);
  std::string id;
  bool same = true;
  RETURN_IF_ERROR(
      writer_->Each("SELECT id, digest FROM jobs WHERE key = ?", {key}, [&](const Row& row) {
        id = row.Bytes(0);
        same = row.Bytes(1) == job.digest;
        return false;
      }));
  if (!same) {
    return Error(absl::StatusCode::kAlreadyExists,
                 "this Idempotency-Key belongs to job {}, which has another body", id);
  }
  if (!id.empty()) return id;

  int64_t& of_repo = of_repo_[{job.lane, job.repo}];
  RETURN_IF_ERROR(admit(in_lane_[job.lane], of_repo));
  id = RandomHex(12);
  const auto insert = [&] {
    RETURN_IF_ERROR(writer_->Run(
        "INSERT INTO jobs (id, key, digest, repo, lane, kind, created, state, errand) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, 1, 2)",
        {id, key, job.digest, job.repo, static_cast<int64_t>(job.lane), job.kind, UnixTime()}));
    return writer_->Run("INSERT INTO bodies VALUES (?, ?)",
                        {writer_->LastRowId(), Blob{job.payload}});
  };
  RETURN_IF_ERROR(writer_->Write(insert));
  ++in_lane_[job.lane];
  ++of_repo;
  return id;
}

absl::StatusOr<std::string> JobTable::Add(const NewJob& job, const Admit& admit) {
  ASSIGN_OR_RETURN(std::string id, Insert(job, admit));
  RETURN_IF_ERROR(Sync());  // For a repeat too: the first may still be on its way.
  return id;
}

absl::StatusOr<std::optional<Ending>> JobTable::Finish(const std::string& id,
                                                       const JobResult& result, bool cancelled) {
  JobResult body;
  if (result.has_verdict()) *body.mutable_verdict() = result.verdict();
  if (result.has_solution()) *body.mutable_solution() = result.solution();
  const std::string bytes = body.SerializeAsString();
  const bool solved = result.has_solution();
  const int64_t outcome = solved ? result.solution().outcome() : result.verdict().outcome();
  const std::string& run_id = solved ? result.solution().run_id() : result.verdict().run_id();
  const int64_t state = result.error().empty() ? v1::JobState::DONE : v1::JobState::FAILED;

  std::optional<Ending> ending;
  std::string repo;
  int64_t number = 0;
  std::unique_lock lock(writing_);
  const auto end = [&] {
    RETURN_IF_ERROR(writer_->Each(
        "SELECT number, repo, lane, coalesce(started, ?2) - created, ?2 - created FROM jobs "
        "WHERE id = ?1 AND finished IS NULL",
        {id, UnixTime()}, [&](const Row& row) {
          number = row.Integer(0);
          repo = row.Bytes(1);
          ending = Ending{static_cast<Lane>(row.Integer(2)), row.Real(3), row.Real(4)};
          return false;
        }));
    if (!ending) return absl::OkStatus();
    RETURN_IF_ERROR(writer_->Run(
        "UPDATE jobs SET state = ?, finished = ?, outcome = ?, run_id = ?, summary = ?, url = ?, "
        "error = ?, cancelled = ?8, errand = nullif(?8, 0) WHERE number = ?9",
        {state, UnixTime(), outcome, run_id, result.summary(), result.url(), result.error(),
         int64_t{cancelled}, number}));
    if (state == v1::JobState::FAILED) {  // So that the forge can deliver its event again.
      RETURN_IF_ERROR(writer_->Run(
          "UPDATE jobs SET key = NULL WHERE number = ? AND kind NOT IN ('patch', 'task')",
          {number}));
    }
    return writer_->Run("UPDATE bodies SET bytes = ? WHERE number = ?", {Blob{bytes}, number});
  };
  RETURN_IF_ERROR(writer_->Write(end));
  if (ending) {
    --in_lane_[ending->lane];
    --of_repo_[{ending->lane, repo}];
  }
  lock.unlock();
  RETURN_IF_ERROR(Sync());
  return ending;
}

absl::StatusOr<bool> JobTable::Cancel(const std::string& id) {
  JobResult result;
  result.set_error("the job was cancelled");
  ASSIGN_OR_RETURN(const std::optional<Ending> ending, Finish(id, result, true));
  if (ending) return true;
  ASSIGN_OR_RETURN(const v1::ServiceJob job, Get(id));
  if (job.cancelled()) return false;
  return Error(absl::StatusCode::kFailedPrecondition, "job {} has ended already", id);
}

absl::StatusOr<bool> JobTable::MarkRunning(const std::string& id, const WorkerUpdate& update) {
  return Change(fmt::format("UPDATE jobs SET {}, state = 2, error = NULL "
                            "WHERE id = ?1 AND finished IS NULL AND put_off IS NOT ?2",
                            kNoteStart),
                {id, update.start(), update.worker(), UnixTime()});
}

absl::StatusOr<bool> JobTable::MarkPutOff(const std::string& id, const WorkerUpdate& update) {
  return Change(fmt::format("UPDATE jobs SET {}, state = 1, put_off = ?2, error = ?5 "
                            "WHERE id = ?1 AND finished IS NULL",
                            kNoteStart),
                {id, update.start(), update.worker(), UnixTime(), update.put_off()});
}

absl::StatusOr<bool> JobTable::Choose(const std::string& id, const WorkerUpdate& update) {
  return Change(fmt::format("UPDATE jobs SET {}, chosen = ?2 "
                            "WHERE id = ?1 AND finished IS NULL AND coalesce(chosen, ?2) = ?2",
                            kNoteStart),
                {id, update.start(), update.worker(), UnixTime()});
}

absl::Status JobTable::MarkQueued(const std::string& id) {
  return Change("UPDATE jobs SET state = 1 WHERE id = ? AND state = 2", {id}).status();
}

absl::Status JobTable::Done(const Outgoing& outgoing) {
  return Change("UPDATE jobs SET errand = NULL, sent = ? WHERE id = ? AND errand = ?",
                {UnixTime(), outgoing.message.id, int64_t{outgoing.cancels ? 1 : 2}})
      .status();
}

absl::StatusOr<int> JobTable::SendAgain(Lane lane, double sent_before) {
  const std::lock_guard lock(writing_);
  RETURN_IF_ERROR(
      writer_->Run("UPDATE jobs SET errand = 2, chosen = NULL "
                   "WHERE state IN (1, 2) AND lane = ? AND errand IS NULL AND sent < ?",
                   {static_cast<int64_t>(lane), sent_before}));
  return writer_->RowsChanged();
}

absl::StatusOr<int> JobTable::Prune(double finished_before) {
  const std::lock_guard lock(writing_);
  int removed = 0;
  const auto remove = [&] {
    for (const char* table : {"bodies", "jobs"}) {
      RETURN_IF_ERROR(writer_->Run(
          fmt::format("DELETE FROM {} WHERE number IN (SELECT number FROM jobs "
                      "WHERE finished < ? AND errand IS NULL ORDER BY finished, number LIMIT 200)",
                      table),
          {finished_before}));
    }
    removed = writer_->RowsChanged();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(writer_->Write(remove));
  return removed;
}

}  // namespace patchvet::service
