#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/files/result_files.h"

namespace patchvet::eval {
namespace {

// SWE-bench's "__" for a slash. The name is a stranger's, and must stay one name in one folder.
std::string FileName(std::string_view name) {
  constexpr size_t kLongest = 120;
  std::string safe;
  for (const char byte : name) {
    const bool is_control = static_cast<unsigned char>(byte) < ' ';
    safe += byte == '/' ? "__" : std::string(1, is_control ? '_' : byte);
  }
  if (safe.size() > kLongest) {
    safe = ToValidUtf8(safe.substr(0, kLongest / 2)) + KeyBuilder().Add(name).Key();
  }
  return safe.empty() ? "None" : safe == "." || safe == ".." ? '_' + safe : safe;
}

std::string RunId(const v1::EvalRequest& request) {
  return request.run_id().empty() ? "patchvet" : FileName(request.run_id());
}

std::string InstanceReport(const v1::EvalResult& result) {
  const auto lists = [](const v1::NamedTestResults& tests) {
    return JsonObject()
        .AddTexts("success", tests.success())
        .AddTexts("failure", tests.failure())
        .Text();
  };
  JsonObject report;
  report.AddFlag("patch_is_None", false).AddFlag("patch_exists", true);
  report.AddFlag("patch_successfully_applied", result.patch_applied());
  report.AddFlag("resolved", result.passed());
  report.AddFlag("infra_failure", result.failure() == v1::Failure::ENVIRONMENT);
  if (result.patch_applied()) {
    JsonObject status;
    status.Add("FAIL_TO_PASS", lists(result.fail_to_pass()));
    status.Add("PASS_TO_PASS", lists(result.pass_to_pass()));
    status.Add("FAIL_TO_FAIL", lists({})).Add("PASS_TO_FAIL", lists({}));
    report.Add("tests_status", status.Text());
  }
  return JsonObject().Add(result.task_id(), report.Text()).Text() + '\n';
}

// `graded` has the place of each instance's prediction.
absl::StatusOr<std::string> ModelReport(const Finished& all,
                                        const std::map<std::string, size_t>& graded) {
  std::map<std::string_view, std::set<std::string>> ids;
  JsonObject reasons;
  size_t total = 0;
  for (const Problem* problem : all.predictions.chosen) {
    if (problem->kind != Kind::kSweBench) continue;
    ++total;
    ids[graded.contains(problem->task.task_id()) ? "submitted" : "incomplete"].insert(
        problem->task.task_id());
  }
  for (const auto& [id, place] : graded) {
    const v1::EvalResult& result = all.results[place];
    const std::string patch = all.predictions.all[place].text.value_or(result.generated());
    const bool of_the_host = result.failure() == v1::Failure::ENVIRONMENT;
    if (of_the_host) {
      ids["infra_failure"].insert(id);
      reasons.AddText(id, result.detail());
    }
    if (Trim(patch).empty()) {
      ids[of_the_host ? "error" : "empty_patch"].insert(id);
      continue;
    }
    // To SWE-bench, a patch that does not apply is an error.
    ids[result.patch_applied() ? "completed" : "error"].insert(id);
    if (result.patch_applied()) ids[result.passed() ? "resolved" : "unresolved"].insert(id);
    const std::string folder = LogFolder(all.request, result);
    RETURN_IF_ERROR(ReplaceFile(JoinPath(folder, "patch.diff"), patch));
    RETURN_IF_ERROR(ReplaceFile(JoinPath(folder, "report.json"), InstanceReport(result)));
  }
  constexpr std::string_view kLists[] = {"submitted",     "completed",        "resolved",
                                         "unresolved",    "empty_patch",      "error",
                                         "infra_failure", "ambiguous_failure"};
  JsonObject report;
  report.AddCount("total_instances", total);
  for (const std::string_view list : kLists) {
    report.AddCount(fmt::format("{}_instances", list), ids[list].size());
  }
  for (const std::string_view list : kLists)
    report.AddTexts(fmt::format("{}_ids", list), ids[list]);
  report.AddTexts("incomplete_ids", ids["incomplete"]).Add("failure_reasons", reasons.Text());
  return report.AddCount("schema_version", 2).Text() + '\n';
}

}  // namespace

std::string LogFolder(const v1::EvalRequest& request, const v1::EvalResult& result) {
  return fmt::format("{}/logs/run_evaluation/{}/{}/{}", request.out(), RunId(request),
                     FileName(result.model()), FileName(result.task_id()));
}

absl::Status WriteSweBenchReports(const Finished& all) {
  // As in SWE-bench, of a model's predictions for one instance the last counts.
  std::map<std::string, std::map<std::string, size_t>> by_model;
  for (size_t i = 0; i < all.results.size(); ++i) {
    if (all.predictions.all[i].problem->kind != Kind::kSweBench) continue;
    by_model[FileName(all.results[i].model())][all.results[i].task_id()] = i;
  }
  for (const auto& [model, graded] : by_model) {
    ASSIGN_OR_RETURN(const std::string report, ModelReport(all, graded));
    RETURN_IF_ERROR(all.Write(fmt::format("{}.{}.json", model, RunId(all.request)), report));
  }
  return absl::OkStatus();
}

}  // namespace patchvet::eval
