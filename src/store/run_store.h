// The record of runs. run_schema.cc has its tables.
#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "store/packed_run.h"
#include "store/pending_runs.h"
#include "store/shared_database.h"

namespace patchvet::store {

const Schema& RunSchema();

// Safe to use from several threads and processes. The file is made by the first run that is
// added; until then the store is empty. A run's `name` is its id, a start of that, its pull
// request, or "last".
class RunStore {
 public:
  // `one_shot`: the process is about to end, and should not wait for the disk.
  explicit RunStore(std::string path, bool one_shot = false);

  const std::string& path() const { return path_; }
  // All that it may have on disk.
  std::vector<std::string> Files() const;
  uint64_t SizeOnDisk() const;

  // All or none. A run whose id is there already is skipped. It does not wait long for a lock,
  // whose holder may be suspended: the runs are then pending, and can be read like any other.
  absl::Status Add(std::span<const PackedRun> runs);

  absl::StatusOr<v1::Run> Get(std::string_view name);

  // The newest first, until `visit` returns false. It sees the store as it was at the start, and
  // must not call it.
  absl::Status Scan(const std::function<bool(const v1::RunSummary&)>& visit);

  // Lays `review` over the run's earlier one. The result must have a decision.
  absl::StatusOr<v1::RunSummary> AddReview(std::string_view name, const v1::Review& review);
  absl::Status LinkPullRequest(std::string_view name, std::string_view url);

  // Gives their space back. Other writers get turns meanwhile.
  absl::Status Remove(std::span<const std::string> ids, const std::stop_token& stop = {});

 private:
  using RunWork = std::function<absl::Status(Database&, int64_t number)>;

  bool IsMissing() const;
  absl::Status TakeInPending(Database& database);
  // Those that cannot be taken in now.
  std::vector<PackedRun> StillPending();
  absl::Status ChangeRun(std::string_view name, const RunWork& work);

  const std::string path_;
  const PendingRuns pending_;
  // Three, so that neither a long report nor a review that waits holds up a verdict.
  SharedDatabase adder_;
  SharedDatabase writer_;
  SharedDatabase reader_;
};

}  // namespace patchvet::store
