#include "history/recording.h"

#include <algorithm>
#include <cmath>

#include "base/file_system.h"
#include "base/finding.h"
#include "base/hash.h"
#include "base/text.h"
#include "config/grants.h"
#include "edit/edit.h"
#include "history/masking.h"
#include "job/calls.h"
#include "job/job_secrets.h"
#include "metrics/filter.h"
#include "patchvet/metrics.h"
#include "patchvet/version.h"

namespace patchvet {
namespace {

constexpr size_t kLongestOutput = 64 << 10;
constexpr size_t kLongestPatchAsGiven = 4 << 20;

void ShortenOutput(v1::Verdict& verdict) {
  for (v1::Stage& stage : *verdict.mutable_stages()) {
    if (!stage.has_run()) continue;
    v1::RunResult& run = *stage.mutable_run();
    for (std::string* output : {run.mutable_stdout(), run.mutable_stderr()}) {
      if (output->size() <= kLongestOutput) continue;
      *output = Abbreviate(*output, kLongestOutput);
      run.set_output_truncated(true);
    }
  }
}

void MakePathsAbsolute(v1::Request& request) {
  std::vector<std::string*> paths = {request.mutable_config(), request.mutable_rootfs(),
                                     request.mutable_templates()};
  for (std::string& path : *request.mutable_read_only()) paths.push_back(&path);
  for (std::string* path : paths) {
    if (path->empty() || path->starts_with('/')) continue;
    *path = AbsolutePath(*path, RealPath(".").value_or("/"));
  }
}

// A server may answer under a longer name than the one that it was asked by.
std::string ModelOf(const v1::Solution& solution, const v1::Request& request) {
  if (!request.model().empty() && request.models().empty()) return request.model();
  if (request.model().empty() && request.models_size() == 1) return request.models(0).name();
  for (const v1::Attempt& attempt : solution.attempts()) {
    if (attempt.candidate() == solution.candidate() && attempt.attempt() == solution.attempt()) {
      return attempt.reply().model();
    }
  }
  return request.model();
}

}  // namespace

v1::RunBase BaseOf(const Job& job) {
  v1::RunBase base;
  base.set_root(job.place().root);
  base.set_folder(job.place().folder);
  base.set_commit(
      job.project->CommitOf(job.revision, job.base_is_worktree ? nullptr : job.base.get()));
  base.set_tree(git::Hex(job.base->id()));
  base.set_worktree(job.base_is_worktree);
  return base;
}

store::PackedRun PackRun(v1::Run run) {
  if (!std::isfinite(run.time()) || run.time() <= 0) run.set_time(metrics::Now());
  if (run.has_review() && !(run.review().time() > 0)) run.mutable_review()->set_time(run.time());
  v1::RunSummary summary = Summarize(run);
  run.set_kind(summary.kind());
  run.set_outcome(summary.outcome());
  run.set_failure(summary.failure());
  return store::PackedRun::Of(std::move(run), std::move(summary));
}

Recorder::Recorder(const Job& job, const GivenTests& tests, const Call& call,
                   v1::RunKind::Value kind, const v1::RunBase* base)
    : resources_(job.resources),
      call_(call),
      stores_(call.record && !job.resources.options().no_record()),
      wanted_(stores_ || call.on_run) {
  if (!wanted_) return;
  const v1::Request& request = job.request;
  shared_.set_kind(kind);
  shared_.set_repo(request.repo_name().empty() ? job.place().Path() : request.repo_name());
  shared_.set_model(request.model());
  *shared_.mutable_labels() = request.labels();
  shared_.set_task_id(request.task_id());
  shared_.set_held_out(request.held_out());
  shared_.set_version(std::string(Version()));
  *shared_.mutable_base() = base != nullptr ? *base : BaseOf(job);
  trouble_ = TakeRequest(job, tests);
  secrets_ = SecretsOf(job);
  project_ = job.project;
}

absl::Status Recorder::TakeRequest(const Job& job, const GivenTests& tests) {
  v1::Request& request = *shared_.mutable_request() = job.request;
  request.set_repo(job.place().Path());
  request.clear_since();
  if (job.base_is_worktree) {
    request.set_base(std::string(kWorktree));
  } else if (request.base().empty() || request.base() == "HEAD") {
    // Any other stays as it was named: a branch there is the one that `dispatch` aims at.
    request.set_base(shared_.base().commit());
  }
  MakePathsAbsolute(request);

  // From what was read, since the file may be a pipe, or have changed.
  const auto take = [](const ChangeSet& changes, std::string& file, std::string& text) {
    file.clear();
    if (changes.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(text, RenderDiff(changes));
    return absl::OkStatus();
  };
  if (!request.test_patch().empty()) {
    RETURN_IF_ERROR(take(tests.Shown().changes, *request.mutable_test_patch(),
                         *request.mutable_test_patch_text()));
  }
  if (request.hidden_tests().empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ChangeSet hidden, tests.Shown().base->ChangesTo(*tests.base));
  return take(hidden, *request.mutable_hidden_tests(), *request.mutable_hidden_tests_text());
}

void Recorder::StartBatch() { shared_.set_batch(RandomHex(8)); }

v1::Run Recorder::RunOf(const v1::Verdict& verdict, Clock::time_point started) const {
  v1::Run run = shared_;
  run.set_id(verdict.run_id());
  run.set_time(metrics::Now());
  run.set_seconds(std::chrono::duration<double>(Clock::now() - started).count());
  run.set_outcome(verdict.outcome());
  run.set_failure(verdict.failure());
  std::string intent = AsciiLower(Trim(run.request().intent()));
  std::ranges::replace(intent, '_', '-');
  run.set_intent(verdict.analysis().intent().empty() ? intent : verdict.analysis().intent());
  *run.mutable_verdict() = verdict;
  return run;
}

absl::StatusOr<v1::Verdict> Recorder::Record(absl::StatusOr<v1::Verdict> verdict,
                                             std::optional<std::string_view> patch,
                                             Clock::time_point started) {
  if (!wanted_ || !verdict.ok()) return verdict;
  v1::Run run = RunOf(*verdict, started);
  // Where the text cannot be kept as it is, the diff stands in for it, if there is one.
  if (patch && patch->size() <= kLongestPatchAsGiven && IsValidUtf8(*patch)) {
    run.set_patch(std::string(*patch));
  } else if (patch && verdict->diff().empty()) {
    run.set_patch(ToValidUtf8(DecodeSavedText(patch->substr(0, kLongestOutput))));
  }
  Keep(std::move(run), *verdict);
  return verdict;
}

absl::StatusOr<v1::Solution> Recorder::Record(absl::StatusOr<v1::Solution> solution,
                                              Clock::time_point started) {
  if (!solution.ok()) return solution;
  // Any id that the caller sees leads to the run.
  solution->mutable_verdict()->set_run_id(solution->run_id());
  for (v1::Attempt& attempt : *solution->mutable_attempts()) {
    attempt.mutable_verdict()->set_run_id(solution->run_id());
  }
  if (!wanted_) return solution;
  v1::Run run = RunOf(solution->verdict(), started);
  run.set_intent(solution->intent());
  run.set_model(ModelOf(*solution, run.request()));
  *run.mutable_solution() = *solution;
  Keep(std::move(run), *solution->mutable_verdict());
  return solution;
}

void Recorder::Keep(v1::Run run, v1::Verdict& verdict) {
  MaskSecrets(run, secrets_, project_.get());
  ShortenOutput(*run.mutable_verdict());
  if (run.has_solution()) {
    v1::Solution& solution = *run.mutable_solution();
    ShortenOutput(*solution.mutable_verdict());
    for (v1::Attempt& attempt : *solution.mutable_attempts()) {
      ShortenOutput(*attempt.mutable_verdict());
    }
  }
  if (call_.on_run) {
    const std::lock_guard lock(callback_mutex_);
    call_.on_run(run);
  }
  if (!stores_) return;
  const absl::Status status = Guarded([&] {
    RETURN_IF_ERROR(trouble_);
    const store::PackedRun packed = PackRun(std::move(run));
    return resources_.store().Add({&packed, 1});
  });
  if (status.ok()) return;
  *verdict.add_findings() =
      MakeFinding({.rule = "not-recorded",
                   .severity = v1::Severity::WARNING,
                   .failure = v1::Failure::ENVIRONMENT,
                   .message = fmt::format("this run was not recorded: {}", Message(status))});
}

}  // namespace patchvet
