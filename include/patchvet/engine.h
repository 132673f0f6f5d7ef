// The whole of Patchvet behind one object.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "patchvet/call.h"
#include "patchvet/gates.h"
#include "patchvet/generator.h"
#include "patchvet/v1/backtest.pb.h"
#include "patchvet/v1/cache.pb.h"
#include "patchvet/v1/dispatch.pb.h"
#include "patchvet/v1/history.pb.h"
#include "patchvet/v1/host.pb.h"
#include "patchvet/v1/metrics.pb.h"
#include "patchvet/v1/request.pb.h"
#include "patchvet/v1/run.pb.h"
#include "patchvet/v1/solution.pb.h"
#include "patchvet/v1/verdict.pb.h"
#include "patchvet/version.h"
#include "patchvet/workspace.h"

namespace patchvet {

class Resources;

// Keeps sandboxes, preloaded interpreters and parsers between calls, so keep it for as long as
// there is work. Safe to use from several threads; destroy it only when no call is under way.
//
// Each verify, check and solve is recorded under its `run_id` before the call returns.
//
// A failing patch is a verdict, and so is a sandbox that cannot start (INCONCLUSIVE). The errors
// are InvalidArgument, for a bad request or setting, and Cancelled.
class Engine {
 public:
  // `gates` run after the built-in ones.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(
      const v1::EngineOptions& options = {}, std::vector<std::shared_ptr<Gate>> gates = {});
  ~Engine();

  // Gates the patch, runs the tests and compares them with the base. With no `patch` and no
  // `request.edits`, the patch is the uncommitted work.
  absl::StatusOr<v1::Verdict> Verify(const v1::Request& request,
                                     std::optional<std::string_view> patch, const Call& call = {});

  // Judges each patch against the same base, on all cores. The verdicts are in order.
  absl::StatusOr<v1::Verdicts> VerifyMany(const v1::Request& request,
                                          std::span<const std::string_view> patches,
                                          const Call& call = {});

  // Judges each of the last `request.commits` commits, up to `request.base`, as a patch to its
  // first parent. Once it is cancelled, it gives what it has judged so far.
  absl::StatusOr<v1::Backtest> Backtest(
      const v1::Request& request, const Call& call = {},
      const std::function<void(const v1::JudgedCommit&)>& on_commit = {});

  // Reads the edit and runs the static gates only.
  absl::StatusOr<v1::Verdict> Check(const v1::Request& request,
                                    std::optional<std::string_view> patch, const Call& call = {});

  // Writes the edit to the working tree, whole or not at all, without judging it. The only call
  // that writes to the repository.
  absl::StatusOr<v1::Verdict> Apply(const v1::Request& request,
                                    std::optional<std::string_view> patch, const Call& call = {});

  // Runs `request.command` in the sandbox, on a throw-away copy of the base. A cancelled command
  // is a result. Unavailable means that the sandbox could not start, and nothing ran.
  absl::StatusOr<v1::RunResult> Run(const v1::Request& request, const Call& call = {});

  // A scratch copy of the base, whose files last from one command to the next. `request` gives
  // the defaults of its calls. Unavailable means that the sandbox could not start.
  absl::StatusOr<std::unique_ptr<Workspace>> OpenWorkspace(const v1::Request& request,
                                                           const Call& call = {});

  // Asks for patches for `request.task`, judges them and feeds the failures back, until one is
  // accepted. The generator is `generator`, or else the one that the request or the settings name.
  // One that fails gives a Solution too. Nothing is written to the repository.
  absl::StatusOr<v1::Solution> Solve(const v1::Request& request, Generator* generator = nullptr,
                                     const Call& call = {});

  // Turns a judged patch into a commit on a new branch and, if asked, a pull request. It never
  // merges, and leaves the working tree and the trunk alone.
  absl::StatusOr<v1::Dispatch> Dispatch(const v1::DispatchRequest& request, const Call& call = {});

  // Tries the real sandbox, and says what it enforces and what was detected of the project. It
  // runs none of the project's code.
  absl::StatusOr<v1::Diagnosis> Doctor(const v1::Request& request, const Call& call = {});

  // Grants what the base's patchvet.toml asks of the host, until that file changes; or, with
  // `request.revoke`, takes the grant back. This is the user's decision, never a model's.
  absl::StatusOr<v1::Grant> Trust(const v1::Request& request, const Call& call = {});

  // Says what the cache holds, after pruning or clearing it if `request` asks. What any engine is
  // using stays.
  absl::StatusOr<v1::CacheReport> ManageCache(const v1::CacheRequest& request,
                                              const Call& call = {});

  // The rest is about recorded runs, and works even where recording is off. A `run` is an id, a
  // start of one, the URL of a pull request, or "last". NotFound if there is no such run, and
  // Unavailable if the store cannot be used.
  absl::StatusOr<v1::Run> GetRun(std::string_view run);
  absl::StatusOr<v1::RunSummaries> ListRuns(const v1::RunFilter& filter = {});

  // Records runs that were made elsewhere, all or none. One whose id is there already is skipped.
  // With recording off it does nothing.
  absl::Status AddRuns(std::span<const v1::Run> runs);
  absl::Status AddRun(const v1::Run& run) { return AddRuns({&run, 1}); }

  // Gives the run with the review as it now stands.
  absl::StatusOr<v1::RunSummary> RecordReview(const v1::ReviewRequest& request);

  // From now on, `url` names `run`, and no run that it named before.
  absl::Status LinkPullRequest(std::string_view run, std::string_view url);

  absl::StatusOr<v1::Report> Report(const v1::ReportRequest& request = {}, const Call& call = {});

  // Runs a solve again from its recorded replies, or a verify from its patch, on the recorded base
  // and tests. No model is asked.
  absl::StatusOr<v1::Replay> Replay(const v1::ReplayRequest& request, const Call& call = {});

  absl::StatusOr<v1::Pruning> PruneRuns(const v1::PruneRequest& request, const Call& call = {});

 private:
  friend Resources& ResourcesOf(Engine& engine);
  explicit Engine(std::shared_ptr<Resources> resources);

  std::shared_ptr<Resources> resources_;
};

}  // namespace patchvet
