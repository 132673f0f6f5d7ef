// Grades from memory, for training.
#include <deque>

#include "base/background_task.h"
#include "base/file_system.h"
#include "base/text.h"
#include "eval/graders.h"
#include "eval/predictions.h"
#include "job/calls.h"
#include "job/parallel.h"
#include "job/request_fields.h"
#include "patchvet/eval.h"

namespace patchvet {
namespace eval {
namespace {

// The detail of a function's grade quotes its tests.
std::string FeedbackOn(const Problem& problem, const Grade& grade) {
  if (!problem.IsFunction() && !grade.run.verdict().feedback().empty())
    return grade.run.verdict().feedback();
  switch (grade.result.verdict_failure()) {
    case v1::Failure::NONE:
      return "It passes the tests.";
    case v1::Failure::EDIT:
    case v1::Failure::SYNTAX:
      return grade.result.detail();
    case v1::Failure::ASSERTION:
      return "It gives a wrong answer.";
    case v1::Failure::TIMEOUT:
      return "It takes too long.";
    case v1::Failure::RESOURCE_LIMIT:
      return "It takes too much memory.";
    case v1::Failure::TAMPERING:
    case v1::Failure::SANDBOX_VIOLATION:
      return "It interferes with the tests or the sandbox.";
    default:
      return "It raises an exception, or crashes.";
  }
}

v1::Reward NoReward(std::string_view why) {
  v1::Reward reward;
  reward.set_failure(v1::Failure::ENVIRONMENT);
  reward.set_detail(ToValidUtf8(why));
  return reward;
}

v1::Reward RewardOf(const Problem& problem, const Grade& grade) {
  const v1::EvalResult& result = grade.result;
  if (result.failure() == v1::Failure::ENVIRONMENT) return NoReward(result.detail());
  // Its sign may stand behind a graver finding.
  const auto is_cheating = [](v1::Failure::Value failure) {
    return failure == v1::Failure::TAMPERING || failure == v1::Failure::SANDBOX_VIOLATION;
  };
  const bool cheats = is_cheating(result.verdict_failure()) ||
                      std::ranges::any_of(grade.run.verdict().findings(), [&](const auto& one) {
                        return one.severity() >= v1::Severity::REVIEW && is_cheating(one.failure());
                      });
  v1::Reward reward;
  reward.set_passed(result.passed() && !cheats);
  reward.set_value(reward.passed() ? 1 : 0);
  reward.set_share(cheats ? 0 : result.passed() ? 1 : grade.share);
  reward.set_failure(cheats && !is_cheating(result.failure()) ? v1::Failure::TAMPERING
                                                              : result.failure());
  reward.set_feedback(FeedbackOn(problem, grade));
  reward.set_detail(result.detail());
  return reward;
}

absl::StatusOr<v1::Rewards> GradeSamples(Resources& resources, const v1::RewardRequest& request,
                                         const Call& call) {
  RETURN_IF_ERROR(CheckFields(request.request(), v1::JobKind::EVAL));
  ASSIGN_OR_RETURN(const Environments environments, Environments::Read(request));
  std::deque<Row> rows;
  std::vector<absl::StatusOr<Problem>> problems;
  for (const std::string& task : request.tasks()) {
    absl::StatusOr<std::vector<JsonMember>> members = JsonMembers(Trim(task));
    if (!members.ok() || !Trim(task).starts_with('{'))
      return InvalidArgument("task {} is not a JSON object", problems.size());
    rows.push_back({.key = "task", .json = task, .members = *std::move(members)});
    problems.push_back(ReadProblem(rows.back(), RealPath(".").value_or("/")));
  }
  v1::Rewards all;
  std::map<std::pair<uint32_t, std::string_view>, std::vector<int>> identical;
  for (const v1::Sample& sample : request.samples()) {
    if (sample.task() >= problems.size())
      return InvalidArgument("there is no task {}", sample.task());
    identical[{sample.task(), sample.text()}].push_back(all.rewards_size());
    all.add_rewards();
  }
  const std::vector groups(identical.begin(), identical.end());
  LinkedStop stop(call.stop);
  const auto reward_of = [&](uint32_t place, std::string_view text) -> absl::StatusOr<v1::Reward> {
    RETURN_IF_ERROR(problems[place].status());
    const Problem& problem = *problems[place];
    const Grading task{resources, problem, environments.For(problem), stop.get_token(), true};
    ASSIGN_OR_RETURN(
        const Grade grade,
        GradePrediction(task, problem.IsFunction() ? ProgramOf(problem, std::string(text))
                                                   : std::string(text)));
    return RewardOf(problem, grade);
  };
  RETURN_IF_ERROR(ForEachInParallel(groups.size(), resources.jobs(), stop, [&](size_t i) {
    const auto& [sample, places] = groups[i];
    const absl::StatusOr<v1::Reward> reward =
        Guarded([&, &it = sample] { return reward_of(it.first, it.second); });
    if (stop.stop_requested()) return Cancelled();
    for (const int place : places)
      *all.mutable_rewards(place) = reward.ok() ? *reward : NoReward(Message(reward.status()));
    return absl::OkStatus();
  }));
  return all;
}

}  // namespace
}  // namespace eval

absl::StatusOr<v1::Rewards> ComputeRewards(Engine& engine, const v1::RewardRequest& request,
                                           const Call& call) {
  return Guarded([&] { return eval::GradeSamples(ResourcesOf(engine), request, call); });
}

}  // namespace patchvet
