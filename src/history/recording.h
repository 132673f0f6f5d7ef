// Makes a Run of each verdict and solution, and records it.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string_view>

#include "base/secrets.h"
#include "job/given_tests.h"
#include "patchvet/call.h"
#include "patchvet/v1/history.pb.h"
#include "store/packed_run.h"

namespace patchvet {

// Ask soon after the job is opened: the commit is left out if its name has moved on.
v1::RunBase BaseOf(const Job& job);

// Fills in the defaults that history.proto names, and packs it for the store.
store::PackedRun PackRun(v1::Run run);

// For the runs of one call. Safe to use from several threads. A store that cannot be written adds
// a warning to the verdict, and changes nothing else.
class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  // `call` must outlive it. `base` is for a job that was opened long ago.
  Recorder(const Job& job, const GivenTests& tests, const Call& call, v1::RunKind::Value kind,
           const v1::RunBase* base = nullptr);

  // Its runs are tries at one task.
  void StartBatch();
  // Held while `on_run` is called, for the call's other callbacks to take too.
  std::mutex& callback_mutex() { return callback_mutex_; }

  // Each passes an error on unrecorded.
  absl::StatusOr<v1::Verdict> Record(absl::StatusOr<v1::Verdict> verdict,
                                     std::optional<std::string_view> patch,
                                     Clock::time_point started);
  absl::StatusOr<v1::Solution> Record(absl::StatusOr<v1::Solution> solution,
                                      Clock::time_point started);

 private:
  absl::Status TakeRequest(const Job& job, const GivenTests& tests);
  v1::Run RunOf(const v1::Verdict& verdict, Clock::time_point started) const;
  void Keep(v1::Run run, v1::Verdict& verdict);

  Resources& resources_;
  const Call& call_;
  const bool stores_;
  const bool wanted_;
  v1::Run shared_;
  Secrets secrets_;
  std::shared_ptr<Project> project_;
  absl::Status trouble_;
  std::mutex callback_mutex_;
};

}  // namespace patchvet
