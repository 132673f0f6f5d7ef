#include "eval/predictions.h"

#include <algorithm>
#include <set>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/text.h"
#include "patchvet/suite.h"

namespace patchvet::eval {
namespace {

constexpr uint32_t kMostSamples = 1000;

absl::StatusOr<std::vector<const Problem*>> Choose(const v1::EvalRequest& request,
                                                   const Dataset& dataset) {
  std::set<const Problem*> named;
  for (const std::string& id : request.tasks()) {
    const Problem* problem = dataset.Find(Trim(id));
    if (problem == nullptr) return InvalidArgument("{} has no task `{}`", dataset.file().path, id);
    named.insert(problem);
  }
  for (const std::string& set : request.sets()) {
    if (set != kDevelopmentSet && set != kHeldOutSet && set != "regression") {
      return InvalidArgument("a set is `development`, `held-out` or `regression`, not `{}`", set);
    }
  }
  std::vector<const Problem*> chosen;
  for (const Problem& problem : dataset.problems()) {
    const v1::Task& task = problem.task;
    const auto holds_it = [&](const std::string& set) {
      return set == "regression" ? task.regression() : set == SetOf(task.task_id(), task.set());
    };
    if (!named.empty() && !named.contains(&problem)) continue;
    if (!request.sets().empty() && std::ranges::none_of(request.sets(), holds_it)) continue;
    if (request.limit() == 0 || chosen.size() < request.limit()) chosen.push_back(&problem);
  }
  if (chosen.empty()) return InvalidArgument("no task is in the set that was asked for");
  return chosen;
}

std::string Continue(const v1::EvalRequest& request, const Problem& problem, std::string text) {
  if (FunctionLanguage().code_in(problem.function, text))
    return ProgramOf(problem, std::move(text));
  for (const std::string& stop : request.stop()) {
    if (!stop.empty()) text.resize(std::min(text.find(stop), text.size()));
  }
  return problem.function.prompt + text;
}

absl::Status ReadRow(const v1::EvalRequest& request, const Row& row, const Problem& problem,
                     std::vector<Prediction>& all) {
  static constexpr std::string_view kOfFunctions[] = {"solution", "completion", "code", "value"};
  static constexpr std::string_view kOfPatches[] = {"model_patch", "patch",      "prediction",
                                                    "diff",        "completion", "value"};
  Prediction prediction{.problem = &problem, .row = &row, .model = request.request().model()};
  for (const char* name : {"model", "model_name_or_path"}) {
    if (!row.Text(name).empty()) prediction.model = row.Text(name);
  }
  const auto names = problem.IsFunction() ? std::span<const std::string_view>(kOfFunctions)
                                          : std::span<const std::string_view>(kOfPatches);
  bool is_null = false;
  for (const std::string_view name : names) {
    is_null |= row.Raw(name) == "null";
    if (!row.Has(name) || row.Raw(name) == "null") continue;
    prediction.text = JsonString(row.Raw(name));
    if (!prediction.text) return InvalidArgument("its `{}` is not a string", name);
    if (problem.IsFunction() && (name == "completion" || name == "value")) {
      prediction.text = Continue(request, problem, *prediction.text);
    } else if (problem.IsFunction() &&
               FunctionLanguage().code_in(problem.function, *prediction.text)) {
      prediction.text = ProgramOf(problem, *prediction.text);
    }
    break;
  }
  if (prediction.text || is_null) {
    all.push_back(std::move(prediction));
    return absl::OkStatus();
  }
  if (!problem.IsFunction()) return InvalidArgument("it has no `model_patch`");
  if (!row.Raw("samples").starts_with('[')) {
    return InvalidArgument("it has no `completion` or `solution`");
  }
  RETURN_IF_ERROR(row.List("samples").status());
  ASSIGN_OR_RETURN(const std::vector<JsonMember> samples, JsonMembers(row.Raw("samples")));
  for (const JsonMember& sample : samples) {
    prediction.text = Continue(request, problem, JsonString(sample.value).value_or(""));
    prediction.listed = sample.value;
    all.push_back(prediction);
  }
  return absl::OkStatus();
}

// By turns, so that the parts are alike, and with all predictions for one task in one part.
absl::Status KeepShard(const std::string& shard, Predictions& out) {
  const auto [first, second] = SplitOnce(shard, "/");
  const uint64_t count = ParseNumber(second).value_or(0);
  const uint64_t index = ParseNumber(first).value_or(count);
  if (index >= count)
    return InvalidArgument("a shard is I/N, with I from 0 to N-1, not `{}`", shard);
  std::set<const Problem*> kept;
  for (size_t i = index; i < out.chosen.size(); i += count) kept.insert(out.chosen[i]);
  std::erase_if(out.chosen, [&](const Problem* problem) { return !kept.contains(problem); });
  std::erase_if(out.all, [&](const Prediction& one) { return !kept.contains(one.problem); });
  return absl::OkStatus();
}

absl::Status ReadPredictions(const v1::EvalRequest& request, const Dataset& dataset,
                             Predictions& out) {
  ASSIGN_OR_RETURN(out.file, ReadRows(request.predictions()));
  const std::set<const Problem*> chosen(out.chosen.begin(), out.chosen.end());
  for (const Row& row : out.file.rows) {
    const std::string id = row.Id();
    const Problem* problem = dataset.Find(id);
    const absl::Status status =
        id.empty()                 ? InvalidArgument("it has no `task_id` or `instance_id`")
        : problem == nullptr       ? InvalidArgument("the data set has no task `{}`", id)
        : chosen.contains(problem) ? ReadRow(request, row, *problem, out.all)
                                   : absl::OkStatus();
    if (!status.ok()) out.file.Refuse(row.line, Message(status));
  }
  return out.all.empty() ? out.file.NothingUsable("prediction for these tasks") : absl::OkStatus();
}

}  // namespace

std::string ProgramOf(const Problem& problem, std::string text) {
  const FunctionSupport& language = FunctionLanguage();
  text = language.code_in(problem.function, text).value_or(text);
  if (problem.kind == Kind::kOutputs || Trim(text).empty()) return text;
  return language.program_in(problem.function, text).value_or(text);
}

absl::StatusOr<Predictions> GatherPredictions(const v1::EvalRequest& request,
                                              const Dataset& dataset) {
  Predictions out;
  ASSIGN_OR_RETURN(out.chosen, Choose(request, dataset));
  if (request.predictions().empty()) {
    if (request.samples() > kMostSamples) {
      return InvalidArgument("`samples` may be {} at most", kMostSamples);
    }
    for (const Problem* problem : out.chosen) {
      out.all.insert(out.all.end(), std::max(request.samples(), 1U), {.problem = problem});
    }
  } else if (request.predictions() == "gold") {
    for (const Problem* problem : out.chosen) {
      const std::string& reference = problem->task.reference_patch();
      if (reference.empty()) continue;
      out.all.push_back({.problem = problem, .model = "gold", .text = reference});
    }
    if (out.all.empty()) return InvalidArgument("these tasks have no reference solutions");
  } else {
    RETURN_IF_ERROR(ReadPredictions(request, dataset, out));
  }
  if (!request.shard().empty()) RETURN_IF_ERROR(KeepShard(request.shard(), out));
  return out;
}

}  // namespace patchvet::eval
