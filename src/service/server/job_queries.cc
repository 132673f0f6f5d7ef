// The calls of JobTable that only read.
#include <cmath>

#include <absl/time/time.h>

#include "service/server/job_table.h"

namespace patchvet::service {
namespace {

using store::Row;

constexpr std::string_view kJobColumns =
    "id, state, repo, lane, kind, outcome, run_id, summary, url, error, cancelled, worker, starts, "
    "created, started, finished, number";
constexpr int kNumberColumn = 16;

std::string TimeIn(const Row& row, int column) {
  if (row.IsNull(column)) return "";
  const absl::Time time = absl::FromUnixMillis(std::llround(row.Real(column) * 1000));
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
}

v1::ServiceJob JobIn(const Row& row) {
  v1::ServiceJob job;
  *job.mutable_id() = row.Bytes(0);
  job.set_state(static_cast<v1::JobState::Value>(row.Integer(1)));
  *job.mutable_repo() = row.Bytes(2);
  *job.mutable_priority() = LaneName(static_cast<Lane>(row.Integer(3)));
  *job.mutable_kind() = row.Bytes(4);
  job.set_outcome(static_cast<v1::Outcome::Value>(row.Integer(5)));
  *job.mutable_run_id() = row.Bytes(6);
  *job.mutable_summary() = row.Bytes(7);
  *job.mutable_url() = row.Bytes(8);
  *job.mutable_error() = row.Bytes(9);
  job.set_cancelled(row.Integer(10) != 0);
  *job.mutable_worker() = row.Bytes(11);
  job.set_starts(static_cast<uint32_t>(row.Integer(12)));
  job.set_created_at(TimeIn(row, 13));
  job.set_started_at(TimeIn(row, 14));
  job.set_finished_at(TimeIn(row, 15));
  return job;
}

}  // namespace

absl::StatusOr<v1::ServiceJob> JobTable::Get(const std::string& id) {
  static const std::string kQuery = fmt::format(
      "SELECT {}, iif(finished, bytes, '') FROM jobs JOIN bodies USING (number) WHERE id = ?",
      kJobColumns);
  v1::ServiceJob job;
  std::string bytes;
  std::unique_lock lock(reading_);
  RETURN_IF_ERROR(reader_->Each(kQuery, {id}, [&](const Row& row) {
    job = JobIn(row);
    bytes = row.Bytes(kNumberColumn + 1);
    return false;
  }));
  lock.unlock();
  if (job.id().empty()) return NotFound("there is no job {}", id);
  JobResult result;
  if (!result.ParseFromString(bytes)) return absl::DataLossError("the job's result is damaged");
  if (result.has_verdict()) job.mutable_verdict()->Swap(result.mutable_verdict());
  if (result.has_solution()) {
    job.mutable_solution()->Swap(result.mutable_solution());
    *job.mutable_verdict() = job.solution().verdict();
  }
  return job;
}

absl::StatusOr<v1::ServiceJobs> JobTable::List(const JobFilter& filter) {
  // A condition that is left out keeps its parameter, and lets SQLite choose an index.
  const std::string query =
      fmt::format("SELECT {} FROM jobs WHERE number < ?1 {} {} {} ORDER BY number DESC LIMIT ?5",
                  kJobColumns, filter.repo.empty() ? "" : "AND repo = ?2",
                  filter.state == v1::JobState::UNSPECIFIED ? "" : "AND state = ?3",
                  filter.lane ? "AND lane = ?4" : "");
  v1::ServiceJobs page;
  int64_t last = 0;
  const std::lock_guard lock(reading_);
  RETURN_IF_ERROR(reader_->Each(
      query,
      {filter.before, filter.repo, int64_t{filter.state},
       static_cast<int64_t>(filter.lane.value_or(Lane::kBatch)), int64_t{filter.limit} + 1},
      [&](const Row& row) {
        if (std::cmp_equal(page.jobs_size(), filter.limit)) {
          page.set_next_page_token(std::to_string(last));
          return false;
        }
        *page.add_jobs() = JobIn(row);
        last = row.Integer(kNumberColumn);
        return true;
      }));
  return page;
}

absl::StatusOr<std::vector<Backlog>> JobTable::Backlogs() {
  std::vector<Backlog> backlogs;
  const std::lock_guard lock(reading_);
  RETURN_IF_ERROR(reader_->Each(
      "SELECT repo, lane, sum(state = 1), sum(state = 2), min(iif(state = 1, created, NULL)) "
      "FROM jobs INDEXED BY jobs_by_state WHERE state IN (1, 2) GROUP BY repo, lane",
      {}, [&](const Row& row) {
        backlogs.push_back({std::string(row.Bytes(0)), static_cast<Lane>(row.Integer(1)),
                            row.Integer(2), row.Integer(3), row.Real(4)});
        return true;
      }));
  return backlogs;
}

absl::StatusOr<std::optional<Outgoing>> JobTable::NextOutgoing() {
  std::optional<Outgoing> outgoing;
  const std::lock_guard lock(reading_);
  RETURN_IF_ERROR(
      reader_->Each("SELECT errand, lane, id, repo, bytes FROM jobs JOIN bodies USING (number) "
                    "WHERE errand IS NOT NULL ORDER BY errand, lane, number LIMIT 1",
                    {}, [&](const Row& row) {
                      outgoing = Outgoing{row.Integer(0) == 1,
                                          static_cast<Lane>(row.Integer(1)),
                                          {.id = std::string(row.Bytes(2)),
                                           .key = std::string(row.Bytes(3)),
                                           .body = std::string(row.Bytes(4))}};
                      return false;
                    }));
  return outgoing;
}

}  // namespace patchvet::service
