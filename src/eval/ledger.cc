#include "eval/ledger.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/files/result_files.h"
#include "job/resources.h"

namespace patchvet::eval {
namespace {

// A transaction for each sample of a function would take as long as its tests.
constexpr std::chrono::milliseconds kLongestUnwritten(250);

std::string NameOf(std::string_view dataset) {
  std::string_view name = BaseName(dataset);
  for (const std::string_view ending : {".gz", ".jsonl", ".json"}) {
    if (name.size() > ending.size() && name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  return ToValidUtf8(name);
}

}  // namespace

Ledger::Ledger(Engine& engine, const v1::EvalRequest& request, const Call& call,
               const std::vector<Prediction>& predictions, std::vector<std::string> keys,
               Journal journal)
    : engine_(engine),
      request_(request),
      call_(call),
      predictions_(predictions),
      keys_(std::move(keys)),
      evaluation_(NameOf(request.dataset())),
      journal_(std::move(journal)),
      results_(predictions.size()) {
  for (size_t place = 0; place < predictions.size(); ++place) {
    if (const v1::EvalResult* earlier = journal_.Find(keys_[place]); earlier != nullptr) {
      results_[place] = *earlier;
      Place(place);
    } else {
      open_.push_back(place);
    }
  }
  Report("");
}

void Ledger::Place(size_t place) {
  const Prediction& prediction = predictions_[place];
  const v1::Task& task = prediction.problem->task;
  v1::EvalResult& result = results_[place];
  result.set_task_id(task.task_id());
  result.set_set(task.set());
  result.set_regression(task.regression());
  result.set_line(prediction.row != nullptr ? prediction.row->line : 0);
  if (!request_.predictions().empty()) result.set_model(prediction.model);
  ++done_;
}

v1::Run Ledger::RunOf(const Problem& problem, const v1::EvalResult& result, v1::Run run) const {
  run.set_id(result.run_id());
  run.set_seconds(result.seconds());
  run.set_evaluation(evaluation_);
  run.set_task_id(result.task_id());
  run.set_model(result.model());
  run.set_passed(result.passed());
  run.set_outcome(result.outcome());
  run.set_failure(result.verdict_failure());
  run.set_held_out(result.set() == "held-out" ||
                   (result.set().empty() && std::ranges::count(request_.sets(), "held-out") > 0));
  const auto label = [&](const std::string& name) {
    if (std::ranges::count(run.labels(), name) == 0) run.add_labels(name);
  };
  std::ranges::for_each(request_.request().labels(), label);
  if (result.regression()) label("regression-suite");
  if (result.set() == "development") label("development-set");
  if (problem.IsFunction()) {
    run.set_repo(evaluation_);
    run.clear_base();
    run.mutable_verdict()->set_outcome(result.outcome());
    run.mutable_verdict()->set_failure(result.failure());
  } else if (run.repo().empty()) {
    run.set_repo(problem.task.request().repo_name());
  }
  if (run.has_verdict()) run.mutable_verdict()->set_run_id(run.id());
  if (run.has_solution()) run.mutable_solution()->set_run_id(run.id());
  return run;
}

absl::Status Ledger::Enter(std::span<const size_t> places, const Grade& grade) {
  const std::lock_guard lock(mutex_);
  const Problem& problem = *predictions_[places[0]].problem;
  // What could not be graded is tried again next time, as a new run.
  const bool is_final = grade.result.failure() != v1::Failure::ENVIRONMENT;
  for (const size_t place : places) {
    v1::EvalResult& result = results_[place] = grade.result;
    Place(place);
    result.set_reused(place != places[0]);
    if (result.reused()) result.set_seconds(0);
    result.set_run_id(is_final
                          ? KeyBuilder().Add(journal_.id()).Add(keys_[place]).Key().substr(0, 16)
                          : RandomHex(8));
    if (is_final) RETURN_IF_ERROR(journal_.Add(keys_[place], result));
    if (!grade.test_output.empty() && !request_.out().empty()) {
      RETURN_IF_ERROR(
          ReplaceFile(JoinPath(LogFolder(request_, result), "test_output.txt"), grade.test_output));
    }
    v1::Run run = RunOf(problem, result, grade.run);
    if (result.reused()) run.mutable_verdict()->clear_stages();
    if (call_.on_run) call_.on_run(run);
    if (call_.record && !ResourcesOf(engine_).options().no_record()) {
      unrecorded_.push_back(std::move(run));
    }
  }
  if (!problem.IsFunction() || grade.result.has_generated() ||
      std::chrono::steady_clock::now() - flushed_ > kLongestUnwritten) {
    RETURN_IF_ERROR(FlushLocked());
  }
  Report(problem.task.task_id());
  return absl::OkStatus();
}

absl::Status Ledger::Flush() {
  const std::lock_guard lock(mutex_);
  return FlushLocked();
}

// The store first: a run that is added again, after a kill between the two, has the same id.
absl::Status Ledger::FlushLocked() {
  if (!unrecorded_.empty()) RETURN_IF_ERROR(engine_.AddRuns(unrecorded_));
  unrecorded_.clear();
  flushed_ = std::chrono::steady_clock::now();
  return journal_.Flush();
}

void Ledger::Report(std::string_view task) const {
  if (!call_.on_progress) return;
  v1::Progress progress;
  progress.set_stage("eval");
  progress.set_test(std::string(task));
  progress.set_done(static_cast<uint32_t>(done_));
  progress.set_total(static_cast<uint32_t>(predictions_.size()));
  call_.on_progress(progress);
}

}  // namespace patchvet::eval
