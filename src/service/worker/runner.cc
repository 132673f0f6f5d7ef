#include "service/worker/runner.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/background_task.h"
#include "base/file_system.h"
#include "base/settings.h"
#include "http/url.h"
#include "patchvet/generator.h"
#include "patchvet/v1/request.pb.h"
#include "service/forge/forge_task.h"
#include "service/job_payload.h"
#include "service/worker/breaker.h"
#include "service/worker/clone.h"

namespace patchvet::service {
namespace {

// As `solve` reads them: the caller's own file may say more about a model.
absl::StatusOr<std::vector<v1::ModelSettings>> ModelsOf(const v1::Request& request) {
  std::vector<v1::ModelSettings> models(request.models().begin(), request.models().end());
  if (!request.model().empty()) models.emplace(models.begin())->set_name(request.model());
  v1::Settings file;
  if (!models.empty() && !request.config().empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(request.config(), kLargestSettingsFile));
    ASSIGN_OR_RETURN(file, ParseSettings(text, request.config()));
  }
  for (v1::ModelSettings& model : models) {
    if (const auto entry = std::ranges::find(file.models(), model.name(), &v1::ModelSettings::name);
        entry != file.models().end()) {
      model.MergeFrom(std::exchange(model, *entry));
    }
    if (model.base_url().empty()) model.set_base_url(request.base_url());
    if (model.effort().empty()) model.set_effort(request.effort());
    if (request.cost_budget() > 0 && model.input_price() <= 0 && model.output_price() <= 0) {
      return InvalidArgument("a cost budget needs the `input_price` and `output_price` of {}",
                             model.name());
    }
  }
  return models;
}

// The models of one job, each behind its breaker.
class GuardedModels final : public Generator {
 public:
  using OnOutage = std::function<void(const absl::Status&)>;

  // Takes the models out of `request`. Null if it names none. `on_outage` hears that no model can
  // be reached, unless one has answered before: then the job has cost money, and goes on.
  static absl::StatusOr<std::unique_ptr<GuardedModels>> Take(v1::Request& request,
                                                             Breakers& breakers,
                                                             OnOutage on_outage) {
    ASSIGN_OR_RETURN(const std::vector<v1::ModelSettings> models, ModelsOf(request));
    if (models.empty()) return nullptr;
    std::unique_ptr<GuardedModels> all(new GuardedModels(breakers, std::move(on_outage)));
    std::vector<std::shared_ptr<Generator>> guards;
    for (const v1::ModelSettings& model : models) {
      ASSIGN_OR_RETURN(std::shared_ptr<Generator> generator, MakeModelGenerator(model));
      const std::string host = HostOf(model.base_url());
      all->names_.push_back("model " + model.name() + (host.empty() ? "" : " at " + host));
      guards.push_back(std::make_shared<Guard>(*all, all->names_.back(), std::move(generator)));
    }
    all->rotation_ = MakeRotation(std::move(guards));
    request.clear_model();
    request.clear_models();
    request.clear_base_url();
    return all;
  }

  // Fails if every breaker is open.
  absl::Status Check() const {
    absl::Status open;
    for (const std::string& name : names_) {
      open = breakers_.Check(name);
      if (open.ok()) break;
    }
    return open;
  }

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    absl::StatusOr<v1::Reply> reply = rotation_->Generate(request, stop);
    if (reply.ok()) answered_ = true;
    if (absl::IsUnavailable(reply.status()) && unreachable_ && !answered_)
      on_outage_(reply.status());
    return reply;
  }

 private:
  class Guard final : public Generator {
   public:
    Guard(GuardedModels& all, std::string name, std::shared_ptr<Generator> model)
        : all_(all), name_(std::move(name)), model_(std::move(model)) {}

    absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                       const std::stop_token& stop) override {
      const absl::Status admitted = all_.breakers_.Admit(name_);
      absl::StatusOr<v1::Reply> reply = admitted.ok() ? model_->Generate(request, stop) : admitted;
      if (admitted.ok()) all_.breakers_.Record(name_, reply.status());
      if (absl::IsUnavailable(reply.status())) all_.unreachable_ = true;
      return reply;
    }

   private:
    GuardedModels& all_;
    const std::string name_;
    const std::shared_ptr<Generator> model_;
  };

  GuardedModels(Breakers& breakers, OnOutage on_outage)
      : breakers_(breakers), on_outage_(std::move(on_outage)) {}

  Breakers& breakers_;
  const OnOutage on_outage_;
  std::vector<std::string> names_;
  std::shared_ptr<Generator> rotation_;
  std::atomic<bool> answered_ = false;
  std::atomic<bool> unreachable_ = false;  // Some model failed in a way that may pass.
};

}  // namespace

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

  LinkedStop stop(call.stop);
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
