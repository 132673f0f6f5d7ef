#include "verify/setup_stages.h"

#include "base/finding.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "job/setup.h"
#include "job/test_suite.h"

namespace patchvet {
namespace {

using Role = SetupInputs::Role;

void AddStage(const char* name, const Stopwatch& stopwatch, const std::optional<v1::RunResult>& run,
              v1::Verdict& verdict) {
  v1::Stage& stage = *verdict.add_stages();
  stage.set_name(name);
  stage.set_seconds(stopwatch.Seconds());
  if (run) *stage.mutable_run() = *run;
}

v1::Finding NotRepeated(const std::string& path, Role role) {
  const bool is_source = role == Role::kSource;
  return MakeFinding({.rule = is_source ? "setup-source-untested" : "setup-not-repeated",
                      .severity = is_source ? v1::Severity::REVIEW : v1::Severity::NOTE,
                      .failure = v1::Failure::DEPENDENCY,
                      .path = path,
                      .message = fmt::format(
                          "the set-up reads this file, but the tests ran on what it {}; "
                          "`for_patches` under [setup] repeats it for a patch",
                          is_source ? "made from the base's version" : "installed for the base")});
}

}  // namespace

absl::Status SetUpBase(const Job& job, const StageCallback& announce, v1::Verdict& verdict) {
  if (job.settings.setup.command.empty()) return job.SetUp();
  announce("setup");
  const Stopwatch stopwatch;
  std::optional<v1::RunResult> run;
  absl::Status status = job.SetUp(&run);
  AddStage("setup", stopwatch, run, verdict);
  return status;
}

absl::StatusOr<std::optional<TestEnvironment>> SetUpPatch(const Job& job, const Snapshot& tree,
                                                          const ChangeSet& changes,
                                                          const StageCallback& announce,
                                                          v1::Verdict& verdict) {
  if (job.settings.setup.command.empty()) return std::optional<TestEnvironment>();
  ASSIGN_OR_RETURN(BaseImage::Image image, job.OpenImage());
  const Setup base = Setup::Of(job, *job.base, image);
  std::string changed;
  for (const FileChange& change : changes) {
    const Role role = base.inputs().RoleOf(change.path);
    if (role == Role::kNone) continue;
    changed = change.path;
    if (!job.settings.setup.for_patches) *verdict.add_findings() = NotRepeated(changed, role);
  }
  if (changed.empty() || !job.settings.setup.for_patches) return std::optional<TestEnvironment>();

  announce("patched setup");
  const Stopwatch stopwatch;
  // Without the caller's tests, which may be hidden: the patch's code gets a network here.
  ASSIGN_OR_RETURN(const Project::SnapshotPtr patched,
                   job.project->WithChanges(*job.base, changes));
  std::optional<v1::RunResult> run;
  absl::StatusOr<BaseImage::Layer> layer =
      Setup::Of(job, *patched, image, /*patched=*/true).FindOrMake(run);
  AddStage("patched setup", stopwatch, run, verdict);
  if (!layer.ok()) {
    // The base's layer may be old, so only a new try tells the patch's fault from the network's.
    if (!run || run->exit_code() == 0) return layer.status();
    RETURN_IF_ERROR(base.Try());
    *verdict.add_findings() =
        MakeFinding({.rule = "setup-broken",
                     .failure = v1::Failure::DEPENDENCY,
                     .path = changed,
                     .message = fmt::format("with this change, {}", Message(layer.status()))});
    return std::optional<TestEnvironment>();
  }

  Toolchain toolchain(job.place().root, job.place().folder, *job.base,
                      {std::move(image), *std::move(layer)});
  ASSIGN_OR_RETURN(const auto suite, TestSuite::Open(job, tree, changes, std::move(toolchain)));
  return std::optional<TestEnvironment>(suite->environment());
}

}  // namespace patchvet
