#include "service/worker/runner.h"

#include "base/file_system.h"
#include "http/url.h"
#include "service/forge/forge_task.h"
#include "service/job_payload.h"
#include "service/worker/clone.h"
#include "service/worker/models.h"

namespace patchvet::service {

absl::Status Runner::CheckSettings() {
  for (const v1::RepositorySettings& repo : settings_.values.repos()) {
    if (!http::IsRemote(repo.source()) && !IsFolder(repo.source()))
      return InvalidArgument("the repository {}: {} is no folder", repo.name(), repo.source());
    v1::Request request = repo.request();
    RETURN_IF_ERROR(GuardedModels::Take(request, breakers_, nullptr).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Runner::Checkout(const v1::RepositorySettings& repo,
                                             const std::string& base, const std::stop_token& stop) {
  if (!http::IsRemote(repo.source())) return repo.source();
  ASSIGN_OR_RETURN(const Clone clone, Clone::Open(settings_.clones_folder, repo, stop));
  if (clone.Has(base)) return clone.path();
  const std::string forge = "forge " + HostOf(repo.source());
  RETURN_IF_ERROR(breakers_.Admit(forge));
  const absl::Status updated = clone.Update(base);
  breakers_.Record(forge, updated);
  RETURN_IF_ERROR(updated);
  return clone.path();
}

absl::StatusOr<JobResult> Runner::RunJob(Engine& engine, const v1::JobRequest& job,
                                         const v1::RepositorySettings& repo, v1::Request request,
                                         Generator* generator, Call call) {
  RETURN_IF_ERROR(CheckJob(job));
  ASSIGN_OR_RETURN(*request.mutable_repo(), Checkout(repo, request.base(), call.stop));
  JobResult result;
  call.on_run = [&](const v1::Run& run) { *result.add_runs() = run; };
  if (!request.task().empty()) {
    ASSIGN_OR_RETURN(*result.mutable_solution(), engine.Solve(request, generator, call));
    return result;
  }
  std::optional<std::string_view> patch;
  if (job.edits().empty()) patch = job.patch().empty() ? job.patch_base64() : job.patch();
  ASSIGN_OR_RETURN(*result.mutable_verdict(), engine.Verify(request, patch, call));
  return result;
}

absl::StatusOr<JobResult> Runner::RunEvent(Engine& engine, const v1::ForgeEvent& event,
                                           const v1::RepositorySettings& repo, v1::Request request,
                                           Generator* generator, const Call& call) {
  // Apart from git's breaker, which each fetch would close while only the API is down.
  const std::string forge = "forge API " + HostOf(repo.api_url());
  RETURN_IF_ERROR(breakers_.Check(forge));
  // An event's own fetches write no refs, and without any they would bring all history each time.
  ASSIGN_OR_RETURN(*request.mutable_repo(), Checkout(repo, "", call.stop));
  request.set_repo_name(repo.name());
  RETURN_IF_ERROR(breakers_.Admit(forge));
  absl::StatusOr<JobResult> done =
      HandleEvent({engine, event, repo, std::move(request), generator, call});
  breakers_.Record(forge, done.status());
  return done;
}

absl::StatusOr<JobResult> Runner::Run(Engine& engine, const JobPayload& payload, const Call& call) {
  ASSIGN_OR_RETURN(const v1::RepositorySettings repo, RepositoryOf(payload, settings_));
  v1::Request request = payload.has_job() ? RequestFor(payload.job(), repo) : repo.request();

  std::stop_source stop;
  const std::stop_callback pass_on(call.stop, [&] { stop.request_stop(); });
  std::once_flag first;
  absl::Status outage;
  std::unique_ptr<GuardedModels> models;
  if (!request.task().empty() || payload.event().kind() == v1::ForgeEventKind::ISSUE_LABELLED) {
    const auto give_up = [&](const absl::Status& fault) {
      std::call_once(first, [&] { outage = fault; });
      stop.request_stop();
    };
    ASSIGN_OR_RETURN(models, GuardedModels::Take(request, breakers_, give_up));
    if (models) RETURN_IF_ERROR(models->Check());
  }

  const Call own{.stop = stop.get_token(), .on_progress = call.on_progress, .record = false};
  absl::StatusOr<JobResult> result =
      payload.has_event() ? RunEvent(engine, payload.event(), repo, request, models.get(), own)
                          : RunJob(engine, payload.job(), repo, request, models.get(), own);
  RETURN_IF_ERROR(outage);
  return result;
}

absl::Status Runner::Warm(Engine& engine, const v1::RepositorySettings& repo,
                          const std::stop_token& stop) {
  v1::JobRequest job;
  v1::FileEdit& edit = *job.add_edits();
  edit.set_path("patchvet-warm-up.txt");
  edit.set_text("Nothing reads this.\n");
  ASSIGN_OR_RETURN(const JobResult result, RunJob(engine, job, repo, RequestFor(job, repo), nullptr,
                                                  {.stop = stop, .record = false}));
  if (result.verdict().outcome() != v1::Outcome::INCONCLUSIVE) return absl::OkStatus();
  return absl::FailedPreconditionError(result.verdict().feedback());
}

}  // namespace patchvet::service
