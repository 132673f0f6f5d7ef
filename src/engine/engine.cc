#include "patchvet/engine.h"

#include <mutex>

#include "base/background_task.h"
#include "base/text.h"
#include "config/trust_store.h"
#include "history/recording.h"
#include "job/calls.h"
#include "job/git_layer.h"
#include "job/parallel.h"
#include "job/plan_search.h"
#include "runners/command_line.h"
#include "snapshot/eviction.h"
#include "solve/solve.h"
#include "solve/task_tests.h"
#include "verify/pipeline.h"

namespace patchvet {
namespace {

absl::StatusOr<v1::Verdict> VerifyOne(Resources& resources, const v1::Request& request,
                                      std::optional<std::string_view> patch, Depth depth,
                                      const Call& call) {
  solve::TaskTests task_tests;
  const PatchSource source{.text = patch, .task_check = task_tests.CheckFor(request)};
  ASSIGN_OR_RETURN(Verification result, VerifyRequest(resources, request, source, depth, call));
  return std::move(result.verdict);
}

}  // namespace

Engine::Engine(std::shared_ptr<Resources> resources) : resources_(std::move(resources)) {}
Engine::~Engine() = default;

Resources& ResourcesOf(Engine& engine) { return *engine.resources_; }

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(const v1::EngineOptions& options,
                                                       std::vector<std::shared_ptr<Gate>> gates) {
  if (std::ranges::count(gates, nullptr) > 0) return InvalidArgument("a gate is null");
  RETURN_IF_ERROR(CacheSizeLimit(options.cache_size()).status());
  if (Contains(options.store(), {"\0", 1})) return InvalidArgument("`store` holds a NUL byte");
  ASSIGN_OR_RETURN(Cache cache, Cache::Open(options.home()));
  return std::unique_ptr<Engine>(
      new Engine(std::make_shared<Resources>(options, std::move(cache), std::move(gates))));
}

absl::StatusOr<v1::Verdict> Engine::Verify(const v1::Request& request,
                                           std::optional<std::string_view> patch,
                                           const Call& call) {
  return Guarded([&] { return VerifyOne(*resources_, request, patch, Depth::kTests, call); });
}

absl::StatusOr<v1::Verdicts> Engine::VerifyMany(const v1::Request& request,
                                                std::span<const std::string_view> patches,
                                                const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::Verdicts> {
    RETURN_IF_ERROR(CheckFields(request, v1::JobKind::VERIFY_MANY));
    LinkedStop stop(call.stop);
    ASSIGN_OR_RETURN(Job job, Job::Open(*resources_, request, stop.get_token()));
    job.gates.Add(call.gates);
    ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));
    Recorder recorder(job, tests, call, v1::RunKind::VERIFY);
    recorder.StartBatch();

    solve::TaskTests task_tests;
    v1::Verdicts all;
    for (size_t i = 0; i < patches.size(); ++i) all.add_verdicts();
    const auto verify = [&](size_t i) -> absl::Status {
      const auto started = Recorder::Clock::now();
      const OnProgress numbered = [&](v1::Progress progress) {
        progress.set_patch(static_cast<uint32_t>(i));
        const std::lock_guard lock(recorder.callback_mutex());
        call.on_progress(progress);
      };
      const PatchSource source{.text = patches[i], .task_check = task_tests.CheckFor(request)};
      ASSIGN_OR_RETURN(Verification result,
                       patchvet::Verify(job, tests, source, Depth::kTests,
                                        call.on_progress ? numbered : nullptr));
      ASSIGN_OR_RETURN(*all.mutable_verdicts(static_cast<int>(i)),
                       recorder.Record(std::move(result.verdict), patches[i], started));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(ForEachInParallel(patches.size(), resources_->jobs(), stop, verify));
    return all;
  });
}

absl::StatusOr<v1::Verdict> Engine::Check(const v1::Request& request,
                                          std::optional<std::string_view> patch, const Call& call) {
  return Guarded([&] { return VerifyOne(*resources_, request, patch, Depth::kStatic, call); });
}

absl::StatusOr<v1::RunResult> Engine::Run(const v1::Request& request, const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::RunResult> {
    RETURN_IF_ERROR(CheckRunRequest(request));
    if (call.stop.stop_requested()) return Cancelled();
    ASSIGN_OR_RETURN(const Job opened, Job::Open(*resources_, request, call.stop));
    if (!opened.settings.setup.command.empty()) Announce(call, "setup");
    const SetUpJob set_up = SetUpByPlan(opened);
    RETURN_IF_ERROR(set_up.status);
    const Job& job = *set_up.job;
    Toolchain toolchain = job.NewToolchain();
    std::vector<std::string> argv =
        ResolveArguments({request.command().begin(), request.command().end()}, toolchain);
    ASSIGN_OR_RETURN(TestEnvironment environment, job.OpenEnvironment(job.base.get(), toolchain));
    RETURN_IF_ERROR(AddGitIfNeeded(environment, Join(argv, " ")));
    Command command = environment.CommandOn({}, std::move(argv));
    command.input = request.stdin();
    Announce(call, "run");
    ASSIGN_OR_RETURN(SandboxedProcess process,
                     environment.sandbox->get().Start(environment.policy, command));
    return process.Wait({.stop = call.stop, .on_output = call.on_output, .more_input = call.input});
  });
}

absl::StatusOr<std::unique_ptr<Workspace>> Engine::OpenWorkspace(const v1::Request& request,
                                                                 const Call& call) {
  return Guarded([&] { return Workspace::Open(resources_, request, call); });
}

absl::StatusOr<v1::Solution> Engine::Solve(const v1::Request& request, Generator* generator,
                                           const Call& call) {
  return Guarded([&] { return solve::SolveRequest(*resources_, request, generator, call); });
}

absl::StatusOr<v1::Grant> Engine::Trust(const v1::Request& request, const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::Grant> {
    RETURN_IF_ERROR(CheckFields(request, v1::JobKind::TRUST));
    const TrustStore store(resources_->options().home());
    ASSIGN_OR_RETURN(const std::shared_ptr<Project> project, OpenProject(*resources_, request));
    const std::string folder = project->place().Path();
    v1::Grant grant;
    grant.set_project(ToValidUtf8(folder));
    if (request.revoke()) {
      RETURN_IF_ERROR(store.Revoke(folder));
      return grant;
    }
    ASSIGN_OR_RETURN(const Job job, Job::OpenUngranted(*resources_, request, call.stop));
    for (const std::string& ask : job.settings.asks) grant.add_asks(ToValidUtf8(ask));
    grant.set_granted(!job.settings.asks.empty());
    if (grant.granted()) RETURN_IF_ERROR(store.Record(folder, job.settings.trust_key));
    return grant;
  });
}

absl::StatusOr<v1::CacheReport> Engine::ManageCache(const v1::CacheRequest& request,
                                                    const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::CacheReport> {
    if (request.prune() || request.clear() || !request.prune_to().empty())
      resources_->ReleaseIdle();
    return patchvet::ManageCache(resources_->cache(), request, resources_->cache_limit(),
                                 call.stop);
  });
}

}  // namespace patchvet
