#include <algorithm>
#include <map>
#include <set>

#include "base/background_task.h"
#include "base/text.h"
#include "base/trees.h"
#include "eval/files/result_files.h"
#include "eval/graders.h"
#include "eval/result_collector.h"
#include "eval/summary.h"
#include "job/calls.h"
#include "job/parallel.h"
#include "patchvet/eval.h"
#include "verify/pipeline.h"

namespace patchvet {
namespace eval {
namespace {

using Group = std::vector<size_t>;  // The places of predictions that are graded as one.

// What would otherwise be said once for each task.
absl::Status CheckRequest(Engine& engine, const v1::EvalRequest& request, bool has_generator) {
  const v1::Request& common = request.request();
  RETURN_IF_ERROR(CheckFields(common, v1::JobKind::EVAL));
  if (request.dataset().empty()) return InvalidArgument("no data set is named");
  if (Contains(request.out() + request.environments_file(), {"\0", 1})) {
    return InvalidArgument("a path in the request holds a NUL byte");
  }
  if (std::ranges::count(request.k(), 0) > 0) return InvalidArgument("`k` counts from 1");
  has_generator |= !common.generator_command().empty() || !common.agent_command().empty() ||
                   !common.models().empty();
  if (!request.predictions().empty() && (has_generator || request.samples() != 0)) {
    return InvalidArgument("give either predictions or a generator and its `samples`, not both");
  }
  ASSIGN_OR_RETURN(
      const JobSettings settings,
      ReadJobSettings(common, ResourcesOf(engine).options(), {.root = "/"}, MemoryTree()));
  const v1::SolveSettings& in_file = settings.file.solve();
  has_generator |= !common.model().empty() || !settings.file.models().empty() ||
                   !in_file.generator_command().empty() || !in_file.agent_command().empty();
  if (request.predictions().empty() && !has_generator) {
    return InvalidArgument(
        "there is nothing to grade: give --predictions FILE, or a generator with --model, "
        "--generator-command or --agent-command");
  }
  return absl::OkStatus();
}

std::vector<Group> GroupsOf(const v1::EvalRequest& request, const std::vector<Prediction>& all,
                            const std::vector<size_t>& open) {
  std::vector<Group> groups;
  std::map<std::pair<const Problem*, std::string_view>, size_t> identical;
  for (const size_t place : open) {
    const std::optional<std::string>& text = all[place].text;
    size_t group = groups.size();
    if (text && !request.no_reuse()) {
      group = identical.try_emplace({all[place].problem, *text}, group).first->second;
    }
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(place);
  }
  // Patches to one base would all wait for its run, so within a stretch each base comes first.
  constexpr size_t kStretch = 256;
  std::vector<Group> ordered;
  std::set<const Problem*> seen;
  for (size_t start = 0; start < groups.size(); start += kStretch) {
    std::vector<Group> later;
    for (size_t i = start; i < std::min(start + kStretch, groups.size()); ++i) {
      const Problem* problem = all[groups[i][0]].problem;
      const bool waits = !problem->IsFunction() && !seen.insert(problem).second;
      (waits ? later : ordered).push_back(std::move(groups[i]));
    }
    std::ranges::move(later, std::back_inserter(ordered));
  }
  return ordered;
}

absl::Status GradeAll(Resources& resources, const v1::EvalRequest& request, Generator* generator,
                      const Environments& environments, const std::vector<Prediction>& all,
                      ResultCollector& collector, const std::stop_token& callers_stop) {
  LinkedStop stop(callers_stop);
  const std::vector<Group> groups = GroupsOf(request, all, collector.open());
  const auto task_of = [&](const Group& group) {
    const Problem& problem = *all[group[0]].problem;
    return Grading{resources, problem, environments.For(problem), stop.get_token()};
  };
  // A wrong interpreter is the caller's mistake, and is said once.
  std::shared_ptr<FunctionGrader> functions;
  for (const Group& group : groups) {
    if (functions || !all[group[0]].problem->IsFunction()) continue;
    ASSIGN_OR_RETURN(functions, FunctionGrader::For(task_of(group)));
  }
  absl::Status status = ForEachInParallel(groups.size(), resources.jobs(), stop, [&](size_t i) {
    const Group& group = groups[i];
    const Stopwatch stopwatch;
    absl::StatusOr<Grade> grade = Guarded([&] {
      return request.predictions().empty()
                 ? SolveAndGrade(task_of(group), generator, functions.get())
                 : GradePrediction(task_of(group), all[group[0]].text);
    });
    if (stop.stop_requested()) return Cancelled();
    if (!grade.ok()) grade = GradeOf(v1::Failure::ENVIRONMENT, Message(grade.status()));
    v1::EvalResult& result = grade->result;
    result.set_seconds(stopwatch.Seconds());
    if (request.strict() && result.passed() && result.outcome() != v1::Outcome::ACCEPTED) {
      result.set_passed(false);
      result.set_failure(result.verdict_failure());
    }
    return collector.Enter(group, *grade);
  });
  status.Update(collector.Flush());
  return status;
}

absl::StatusOr<v1::EvalSummary> Run(Engine& engine, const v1::EvalRequest& request,
                                    Generator* generator, const Call& call) {
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(CheckRequest(engine, request, generator != nullptr));
  ASSIGN_OR_RETURN(const Environments environments, Environments::Read(request));
  ASSIGN_OR_RETURN(const Dataset dataset, Dataset::Read(request.dataset()));
  ASSIGN_OR_RETURN(const Predictions predictions, GatherPredictions(request, dataset));
  const std::vector<Prediction>& all = predictions.all;
  ASSIGN_OR_RETURN(Journal journal, Journal::Open(request.out(), request.fresh()));
  for (const std::string& folder : request.merge()) RETURN_IF_ERROR(journal.Merge(folder));
  ResultCollector collector(engine, request, call, environments, all, std::move(journal));
  RETURN_IF_ERROR(
      GradeAll(ResourcesOf(engine), request, generator, environments, all, collector, call.stop));

  v1::EvalSummary summary = Summarize(request, collector.results());
  if (!request.out().empty())
    RETURN_IF_ERROR(WriteResultFiles({request, predictions, collector.results(), summary}));
  for (const RowFile* file : {&dataset.file(), &predictions.file}) {
    summary.mutable_bad_rows()->Add(file->bad_rows.begin(), file->bad_rows.end());
  }
  summary.set_tasks_without_prediction(static_cast<uint32_t>(predictions.chosen.size()) -
                                       summary.tasks());
  summary.set_resumed(static_cast<uint32_t>(all.size() - collector.open().size()));
  summary.set_evaluation(collector.evaluation());
  summary.set_seconds(stopwatch.Seconds());
  return summary;
}

}  // namespace

absl::StatusOr<Grade> GradePrediction(const Grading& task, const std::optional<std::string>& text) {
  if (!text || Trim(*text).empty()) return GradeOf(v1::Failure::EDIT, "the prediction is empty");
  if (task.problem.IsFunction()) {
    ASSIGN_OR_RETURN(const auto functions, FunctionGrader::For(task));
    return functions->Check(task, *text);
  }
  if (task.problem.kind == Kind::kSweBench) return GradeInstance(task, *text);
  ASSIGN_OR_RETURN(const v1::Request request, RequestOf(task));
  v1::Run run;
  RETURN_IF_ERROR(
      VerifyRequest(task.resources, request, {*text}, Depth::kTests, task.Keeping(run)).status());
  return GradeOwnTask(request, std::move(run));
}

}  // namespace eval

absl::StatusOr<v1::EvalSummary> Evaluate(Engine& engine, const v1::EvalRequest& request,
                                         Generator* generator, const Call& call) {
  return Guarded([&] { return eval::Run(engine, request, generator, call); });
}

}  // namespace patchvet
