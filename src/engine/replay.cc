// Runs a recorded run again.
#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "history/masking.h"
#include "job/calls.h"
#include "patchvet/engine.h"
#include "solve/solve.h"
#include "verify/pipeline.h"

namespace patchvet {
namespace {

class RecordedReplies final : public Generator {
 public:
  explicit RecordedReplies(const v1::Solution& solution) : solution_(solution) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& /*stop*/) override {
    if (request.purpose() == v1::Purpose::TESTS) {
      const auto& replies = solution_.tests().replies();
      const int index = static_cast<int>(request.attempt()) - 1;
      if (index < replies.size()) return replies[index];
    } else {
      for (const v1::Attempt& attempt : solution_.attempts()) {
        if (attempt.candidate() == request.candidate() && attempt.attempt() == request.attempt()) {
          return attempt.reply();
        }
      }
    }
    return Unavailable("the recorded run has no reply for attempt {} of candidate {}",
                       request.attempt(), request.candidate());
  }

 private:
  const v1::Solution& solution_;
};

absl::StatusOr<v1::Request> RequestOf(const v1::Run& run, const v1::ReplayRequest& replay) {
  if (!run.has_request() || run.base().tree().empty()) {
    return InvalidArgument("the run {} was recorded without its inputs, so it cannot be replayed",
                           run.id());
  }
  if (run.diff_masked()) {
    return InvalidArgument(
        "the patch or the tests of the run {} held a secret or an env file, which was not "
        "recorded, so it cannot be replayed",
        run.id());
  }
  RETURN_IF_ERROR(RefuseMaskedCommands(run));
  v1::Request request = run.request();
  if (!replay.repo().empty()) request.set_repo(replay.repo());
  if (replay.repo().empty() && !IsFolder(request.repo())) {
    return InvalidArgument("the run {} was made in {}, which is gone; name its new place as `repo`",
                           run.id(), request.repo());
  }
  request.mutable_env()->MergeFrom(replay.env());
  if (run.kind() == v1::RunKind::SOLVE) {
    // The replies end where the budgets ended them.
    request.clear_model();
    request.clear_token_budget();
    request.clear_cost_budget();
    request.clear_time_budget();
  }
  return request;
}

absl::StatusOr<Project::SnapshotPtr> FindBase(Project& project, const v1::Run& run,
                                              const std::stop_token& stop) {
  const v1::RunBase& base = run.base();
  if (auto known = project.WithTree(base.tree()); known.ok()) return known;
  // These bring files into the cache.
  for (const std::string& revision : {base.commit(), std::string(kWorktree)}) {
    auto files = revision.empty() ? nullptr : project.Resolve(revision, stop).value_or(nullptr);
    if (files != nullptr && git::Hex(files->id()) == base.tree()) return files;
  }
  // The cache keeps no env file, but the working files may still have the same.
  if (auto known = project.WithTree(base.tree()); known.ok()) return known;
  if (stop.stop_requested()) return Cancelled();
  if (!base.worktree()) {
    return InvalidArgument("{} lacks the base of the run {}: {}", project.place().root, run.id(),
                           base.commit().empty() ? base.tree() : base.commit());
  }
  return InvalidArgument(
      "the base of the run {} was the working files, which have changed and have left the cache",
      run.id());
}

absl::StatusOr<Job> OpenJob(Resources& resources, const v1::Run& run, const v1::Request& request,
                            const std::stop_token& stop) {
  ASSIGN_OR_RETURN(ProjectPlace place, ProjectPlace::Find(request.repo()));
  if (run.base().folder().empty() && !place.folder.empty()) place = {.root = place.Path()};
  place.folder = run.base().folder();
  Job job{resources, request, stop};
  ASSIGN_OR_RETURN(job.project, resources.ProjectAt(place));
  ASSIGN_OR_RETURN(job.base, FindBase(*job.project, run, stop));
  job.base_is_worktree = run.base().worktree();
  return job.With(request, stop);
}

absl::Status RunAgain(const Job& job, const v1::Run& run, const Call& call) {
  if (run.kind() == v1::RunKind::SOLVE) {
    RecordedReplies replies(run.solution());
    return solve::Solve(job, &replies, call).status();
  }
  std::optional<std::string_view> patch;
  if (job.request.edits().empty()) patch = run.patch().empty() ? run.verdict().diff() : run.patch();
  const Depth depth = run.kind() == v1::RunKind::CHECK ? Depth::kStatic : Depth::kTests;
  return VerifyAndRecord(job, {patch}, depth, call).status();
}

std::string Ending(const v1::Verdict& verdict) {
  const std::string outcome = v1::Outcome::Value_Name(verdict.outcome());
  return verdict.failure() == v1::Failure::NONE
             ? outcome
             : fmt::format("{} ({})", outcome, v1::Failure::Value_Name(verdict.failure()));
}

std::string Listed(const google::protobuf::RepeatedPtrField<std::string>& ids) {
  return ids.empty() ? "none" : Abbreviate(Join(ids, ", "), 400);
}

void NoteDifferences(const v1::Run& before, const v1::Run& now, v1::Replay& replay) {
  const auto compare = [&](std::string_view what, const auto& then, const auto& since) {
    if (then != since) replay.add_differences(fmt::format("{}: was {}, is {}", what, then, since));
  };
  compare("outcome", Ending(before.verdict()), Ending(now.verdict()));
  if (before.verdict().diff() != now.verdict().diff()) replay.add_differences("the diff differs");
  const v1::Tests& old_tests = before.verdict().tests();
  const v1::Tests& tests = now.verdict().tests();
  compare("tests passed", old_tests.passed(), tests.passed());
  compare("tests failed", old_tests.failed(), tests.failed());
  compare("fixed tests", Listed(old_tests.fixed()), Listed(tests.fixed()));
  compare("blocking tests", Listed(old_tests.blocking()), Listed(tests.blocking()));
  compare("attempts", before.solution().attempts_size(), now.solution().attempts_size());
  for (const v1::Attempt& old : before.solution().attempts()) {
    for (const v1::Attempt& attempt : now.solution().attempts()) {
      if (attempt.candidate() != old.candidate() || attempt.attempt() != old.attempt()) continue;
      compare(
          fmt::format("attempt {} of candidate {}{}", old.attempt(), old.candidate(),
                      Contains(old.reply().text(), kSecretMask) ? ", with a masked secret" : ""),
          Ending(old.verdict()), Ending(attempt.verdict()));
    }
  }
}

absl::StatusOr<v1::Replay> ReplayRun(Resources& resources, const v1::ReplayRequest& wish,
                                     const Call& call) {
  ASSIGN_OR_RETURN(const v1::Run recorded, resources.store().Get(wish.run()));
  ASSIGN_OR_RETURN(const v1::Request request, RequestOf(recorded, wish));
  ASSIGN_OR_RETURN(const Job job, OpenJob(resources, recorded, request, call.stop));
  v1::Replay replay;
  v1::Run& now = *replay.mutable_run();
  RETURN_IF_ERROR(RunAgain(job, recorded,
                           {.stop = call.stop,
                            .on_progress = call.on_progress,
                            .on_run = [&](v1::Run& run) { now = run; },
                            .record = false}));
  now.set_id(recorded.id());
  now.set_model(recorded.model());
  now.mutable_verdict()->set_run_id(recorded.id());
  if (now.has_solution()) {
    v1::Solution& solution = *now.mutable_solution();
    solution.set_run_id(recorded.id());
    solution.mutable_verdict()->set_run_id(recorded.id());
    for (v1::Attempt& attempt : *solution.mutable_attempts()) {
      attempt.mutable_verdict()->set_run_id(recorded.id());
    }
  }
  replay.set_recorded_outcome(recorded.verdict().outcome());
  replay.set_recorded_failure(recorded.verdict().failure());
  replay.set_same(Ending(recorded.verdict()) == Ending(now.verdict()));
  NoteDifferences(recorded, now, replay);
  for (const std::string& name : recorded.request().env()) {
    const auto sets_it = [&](const std::string& given) { return given.starts_with(name + '='); };
    if (replay.same() || std::ranges::any_of(wish.env(), sets_it)) continue;
    replay.add_differences(
        fmt::format("the value of {} was not recorded, so the host's was used", name));
  }
  return replay;
}

}  // namespace

absl::StatusOr<v1::Replay> Engine::Replay(const v1::ReplayRequest& request, const Call& call) {
  return Guarded([&] { return ReplayRun(*resources_, request, call); });
}

}  // namespace patchvet
