#include <algorithm>
#include <atomic>
#include <map>
#include <set>

#include "base/background.h"
#include "base/text.h"
#include "base/trees.h"
#include "eval/files/result_files.h"
#include "eval/generating.h"
#include "eval/keys.h"
#include "eval/ledger.h"
#include "eval/patches/patches.h"
#include "eval/summary.h"
#include "job/calls.h"
#include "job/job.h"
#include "patchvet/eval.h"

namespace patchvet {
namespace eval {
namespace {

using Clock = std::chrono::steady_clock;
using Group = std::vector<size_t>;  // The places of predictions that are graded as one.

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// What would otherwise be said once for each task.
absl::Status CheckRequest(Engine& engine, const v1::EvalRequest& request, bool has_generator) {
  const v1::Request& common = request.request();
  RETURN_IF_ERROR(
      Refuse(common, "eval", {"task", "task_id", "command", "stdin", "dry_run", "edits"}));
  if (request.dataset().empty()) return InvalidArgument("no data set is named");
  if (Contains(request.out() + request.python() + request.environments_file(), {"\0", 1})) {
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

absl::StatusOr<Grade> GradeOne(const Solver& solver, const Environments& environments,
                               const v1::EvalRequest& request, const Prediction& prediction) {
  const Problem& problem = *prediction.problem;
  if (request.predictions().empty()) {
    return SolveAndGrade(solver, problem, environments.For(problem));
  }
  if (!prediction.text || Trim(*prediction.text).empty()) {
    return GradeOf(v1::Failure::EDIT, "the prediction is empty");
  }
  if (problem.IsFunction()) return solver.functions->Check(problem, *prediction.text);
  const Setting setting = environments.For(problem);
  if (problem.kind == Kind::kSweBench) {
    return GradeInstance(solver.engine, problem, setting, *prediction.text, solver.stop);
  }
  ASSIGN_OR_RETURN(const v1::Request own, RequestOf(solver.engine, setting, solver.stop));
  ASSIGN_OR_RETURN(v1::Run run,
                   VerifyUnrecorded(solver.engine, own, *prediction.text, solver.stop));
  return GradeOwnTask(own, std::move(run));
}

absl::Status GradeAll(Engine& engine, const v1::EvalRequest& request, Generator* generator,
                      const Environments& environments, const std::vector<Prediction>& all,
                      Ledger& ledger, const std::stop_token& callers_stop) {
  std::stop_source stop;
  const std::stop_callback pass_on(callers_stop, [&] { stop.request_stop(); });
  const std::vector<Group> groups = GroupsOf(request, all, ledger.open());
  std::unique_ptr<FunctionGrader> functions;
  for (const Group& group : groups) {
    const Problem& problem = *all[group[0]].problem;
    if (functions || !problem.IsFunction()) continue;
    ASSIGN_OR_RETURN(functions,
                     FunctionGrader::Create(engine, environments.For(problem), stop.get_token()));
  }
  const Solver solver{engine, generator, functions.get(), stop.get_token()};
  const auto grade_and_enter = [&](const Group& group) {
    const Clock::time_point started = Clock::now();
    absl::StatusOr<Grade> grade =
        Guarded([&] { return GradeOne(solver, environments, request, all[group[0]]); });
    if (stop.stop_requested()) return Cancelled();
    if (!grade.ok()) grade = GradeOf(v1::Failure::ENVIRONMENT, Message(grade.status()));
    v1::EvalResult& result = grade->result;
    result.set_seconds(SecondsSince(started));
    if (request.strict() && result.passed() && result.outcome() != v1::Outcome::ACCEPTED) {
      result.set_passed(false);
      result.set_failure(result.verdict_failure());
    }
    return ledger.Enter(group, *grade);
  };
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  absl::Status first_error;
  const auto work = [&] {
    for (size_t i = 0; (i = next++) < groups.size();) {
      const absl::Status status = Guarded([&] { return grade_and_enter(groups[i]); });
      if (status.ok()) continue;
      const std::lock_guard lock(mutex);
      first_error.Update(status);
      stop.request_stop();
      return;
    }
  };
  std::vector<std::jthread> others;
  for (size_t i = 1; i < std::min(ResourcesOf(engine).jobs(), groups.size()); ++i) {
    others.push_back(StartQuietThread(work));
  }
  work();
  others.clear();
  first_error.Update(ledger.Flush());
  return first_error;
}

absl::StatusOr<v1::EvalSummary> Run(Engine& engine, const v1::EvalRequest& request,
                                    Generator* generator, const Call& call) {
  const Clock::time_point started = Clock::now();
  RETURN_IF_ERROR(CheckRequest(engine, request, generator != nullptr));
  ASSIGN_OR_RETURN(const Environments environments, Environments::Read(request));
  ASSIGN_OR_RETURN(const Dataset dataset, Dataset::Read(request.dataset()));
  ASSIGN_OR_RETURN(const Predictions predictions, GatherPredictions(request, dataset));
  const std::vector<Prediction>& all = predictions.all;
  ASSIGN_OR_RETURN(Journal journal, Journal::Open(request.out(), request.fresh()));
  Ledger ledger(engine, request, call, all, KeysOf(engine, request, environments, all, call.stop),
                std::move(journal));
  RETURN_IF_ERROR(GradeAll(engine, request, generator, environments, all, ledger, call.stop));

  v1::EvalSummary summary = Summarize(request, ledger.results());
  std::vector<std::string> files;
  for (const auto write :
       {WriteResults, WriteHumanEvalResults, WriteEvalPlusResults, WriteSweBenchReports}) {
    if (!request.out().empty()) {
      RETURN_IF_ERROR(write({request, predictions, ledger.results()}, files));
    }
  }
  for (const std::string& file : files) summary.add_files(ToValidUtf8(file));
  for (const RowFile* file : {&dataset.file(), &predictions.file}) {
    summary.mutable_bad_rows()->Add(file->bad_rows.begin(), file->bad_rows.end());
  }
  summary.set_tasks_without_prediction(static_cast<uint32_t>(predictions.chosen.size()) -
                                       summary.tasks());
  summary.set_resumed(static_cast<uint32_t>(all.size() - ledger.open().size()));
  summary.set_evaluation(ledger.evaluation());
  summary.set_seconds(SecondsSince(started));
  return summary;
}

}  // namespace
}  // namespace eval

absl::StatusOr<v1::EvalSummary> Evaluate(Engine& engine, const v1::EvalRequest& request,
                                         Generator* generator, const Call& call) {
  return Guarded([&] { return eval::Run(engine, request, generator, call); });
}

}  // namespace patchvet
