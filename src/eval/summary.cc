#include "eval/summary.h"

#include <algorithm>
#include <map>
#include <set>

#include "patchvet/metrics.h"

namespace patchvet::eval {
namespace {

constexpr int kMostProblems = 20;

struct Tally {
  void Add(const v1::EvalResult& result) {
    ++total;
    passed += result.passed() ? 1 : 0;
    accepted += result.outcome() == v1::Outcome::ACCEPTED ? 1 : 0;
    if (result.failure() == v1::Failure::ENVIRONMENT) {
      ++inconclusive;
      return;
    }
    TaskSamples& task = tasks[result.task_id()];
    ++task.samples;
    task.passed += result.passed() ? 1 : 0;
  }

  std::map<std::string, v1::Estimate> PassAtK(const std::vector<uint32_t>& ks) const {
    std::vector<TaskSamples> all;
    all.reserve(tasks.size());
    for (const auto& [id, task] : tasks) all.push_back(task);
    std::map<std::string, v1::Estimate> figures;
    for (const uint32_t k : ks) {
      if (all.empty() || std::ranges::min(all, {}, &TaskSamples::samples).samples < k) continue;
      figures[std::to_string(k)] = EstimatePassAtK(all, k);
    }
    return figures;
  }

  uint32_t total = 0;
  uint32_t passed = 0;
  uint32_t accepted = 0;
  uint32_t inconclusive = 0;
  std::map<std::string_view, TaskSamples> tasks;
};

}  // namespace

v1::EvalSummary Summarize(const v1::EvalRequest& request, std::span<const v1::EvalResult> results) {
  std::vector<uint32_t> ks(request.k().begin(), request.k().end());
  if (ks.empty()) ks = {1, 10, 100};
  v1::EvalSummary summary;
  Tally all;
  std::map<std::string, Tally> models;
  std::set<std::string_view> tasks;
  for (const v1::EvalResult& result : results) {
    all.Add(result);
    models[result.model()].Add(result);
    tasks.insert(result.task_id());
    if (result.reused()) summary.set_reused(summary.reused() + 1);
    if (!result.passed())
      ++(*summary.mutable_failures())[v1::Failure::Value_Name(result.failure())];
    if (result.failure() != v1::Failure::ENVIRONMENT) continue;
    summary.set_inconclusive(summary.inconclusive() + 1);
    if (summary.problems_size() < kMostProblems &&
        std::ranges::count(summary.problems(), result.detail()) == 0) {
      summary.add_problems(result.detail());
    }
  }
  summary.set_total(all.total);
  summary.set_passed(all.passed);
  summary.set_accepted(all.accepted);
  summary.set_tasks(static_cast<uint32_t>(tasks.size()));
  for (const auto& [k, estimate] : (models.size() == 1 ? all : Tally()).PassAtK(ks)) {
    (*summary.mutable_pass_at_k())[k] = estimate.value();
    (*summary.mutable_pass_at_k_estimates())[k] = estimate;
  }
  for (const auto& [name, tally] : models) {
    v1::ModelScore& score = *summary.add_models();
    score.set_model(name);
    score.set_total(tally.total);
    score.set_passed(tally.passed);
    score.set_accepted(tally.accepted);
    score.set_inconclusive(tally.inconclusive);
    for (const auto& [k, estimate] : tally.PassAtK(ks)) {
      (*score.mutable_pass_at_k())[k] = estimate.value();
    }
  }
  return summary;
}

}  // namespace patchvet::eval
