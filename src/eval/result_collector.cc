#include "eval/result_collector.h"

#include <algorithm>
#include <map>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "edit/edit.h"
#include "eval/files/result_files.h"
#include "patchvet/suite.h"

namespace patchvet::eval {
namespace {

// A transaction for each sample of a function would take as long as its tests.
constexpr double kMostSecondsUnwritten = 0.25;

std::string NameOf(std::string_view dataset) {
  std::string_view name = BaseName(dataset);
  for (const std::string_view ending : {".gz", ".jsonl", ".json"}) {
    if (name.size() > ending.size() && name.ends_with(ending)) name.remove_suffix(ending.size());
  }
  return ToValidUtf8(name);
}

std::string BytesOf(const v1::Request& request) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&coded);
  }
  return bytes;
}

std::string KeyOf(const Grading& task) {
  const Problem& problem = task.problem;
  const v1::Request& request = task.setting.request;
  KeyBuilder key;
  key.Add(Version()).Add(problem.row->key).Add(problem.row->json);
  key.Add(BytesOf(request)).Add(task.setting.interpreter);
  std::vector<std::string> files = {request.config(), request.test_patch(), request.hidden_tests()};
  if (!request.templates().empty()) {
    for (const std::string& name : ListFolder(request.templates())) {
      files.push_back(JoinPath(request.templates(), name));
    }
  }
  for (const std::string& path : files) {
    key.Add(path.empty() ? "" : ReadFile(path, kLargestPatch).value_or(""));
  }
  if (problem.kind == Kind::kOwn) {  // Its base may be a branch, which moves.
    const absl::StatusOr<Job> job = task.Open(request);
    if (job.ok()) key.Add(git::Hex(job->base->id()));
  }
  return key.Key();
}

}  // namespace

ResultCollector::ResultCollector(Engine& engine, const v1::EvalRequest& request, const Call& call,
                                 const Environments& environments,
                                 const std::vector<Prediction>& predictions, Journal journal)
    : engine_(engine),
      request_(request),
      call_(call),
      predictions_(predictions),
      evaluation_(NameOf(request.dataset())),
      journal_(std::move(journal)),
      results_(predictions.size()) {
  std::map<const Problem*, std::string> of_problems;
  std::map<std::string, size_t> seen;
  for (size_t place = 0; place < predictions.size(); ++place) {
    const Prediction& prediction = predictions[place];
    const Problem& problem = *prediction.problem;
    std::string& of_problem = of_problems[&problem];
    if (of_problem.empty())
      of_problem = KeyOf({ResourcesOf(engine), problem, environments.For(problem), call.stop});
    KeyBuilder key;
    key.Add(of_problem).Add(prediction.model).Add(prediction.text.value_or(""));
    const std::string name =
        key.Add(fmt::format("{} {}", request.strict(), request.predictions().empty())).Key();
    keys_.push_back(fmt::format("{}-{}", name, ++seen[name]));
    if (const v1::EvalResult* earlier = journal_.Find(keys_[place]); earlier != nullptr) {
      results_[place] = *earlier;
      Place(place);
    } else {
      open_.push_back(place);
    }
  }
  Report("");
}

void ResultCollector::Place(size_t place) {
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

v1::Run ResultCollector::RunOf(const Problem& problem, const v1::EvalResult& result,
                               v1::Run run) const {
  run.set_id(result.run_id());
  run.set_seconds(result.seconds());
  run.set_evaluation(evaluation_);
  run.set_task_id(result.task_id());
  run.set_model(result.model());
  run.set_passed(result.passed());
  run.set_outcome(result.outcome());
  run.set_failure(result.verdict_failure());
  run.set_held_out(result.set() == kHeldOutSet ||
                   (result.set().empty() && std::ranges::count(request_.sets(), kHeldOutSet) > 0));
  const auto label = [&](std::string_view name) {
    if (std::ranges::count(run.labels(), name) == 0) run.add_labels(std::string(name));
  };
  std::ranges::for_each(request_.request().labels(), label);
  if (result.regression()) label(kRegressionLabel);
  if (result.set() == kDevelopmentSet) label(kDevelopmentLabel);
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

absl::Status ResultCollector::Enter(std::span<const size_t> places, const Grade& grade) {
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
  if (!problem.IsFunction() || grade.result.has_generated() || !since_flush_ ||
      since_flush_->Seconds() > kMostSecondsUnwritten) {
    RETURN_IF_ERROR(Flush());
  }
  Report(problem.task.task_id());
  return absl::OkStatus();
}

// The store first: a run that is added again, after a kill between the two, has the same id.
absl::Status ResultCollector::Flush() {
  if (!unrecorded_.empty()) RETURN_IF_ERROR(engine_.AddRuns(unrecorded_));
  unrecorded_.clear();
  since_flush_.emplace();
  return journal_.Flush();
}

void ResultCollector::Report(std::string_view task) const {
  if (!call_.on_progress) return;
  v1::Progress progress;
  progress.set_stage("eval");
  progress.set_test(std::string(task));
  progress.set_done(static_cast<uint32_t>(done_));
  progress.set_total(static_cast<uint32_t>(predictions_.size()));
  call_.on_progress(progress);
}

}  // namespace patchvet::eval
