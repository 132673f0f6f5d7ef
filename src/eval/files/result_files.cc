#include "eval/files/result_files.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include <absl/time/clock.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/summary.h"

namespace patchvet::eval {
namespace {

// As the prediction wrote it: MBPP's are numbers.
std::string IdJson(const Prediction& prediction) {
  for (const Row* row : {prediction.row, prediction.problem->row}) {
    if (row != nullptr && row->Text("task_id") == prediction.problem->task.task_id()) {
      return std::string(row->Raw("task_id"));
    }
  }
  return JsonQuoted(prediction.problem->task.task_id());
}

std::string_view PlusStatus(bool passed, const v1::EvalResult& result) {
  return passed ? "pass" : result.failure() == v1::Failure::TIMEOUT ? "timeout" : "fail";
}

std::string PassAtKJson(const v1::EvalRequest& request, std::span<const v1::EvalResult> results) {
  const v1::EvalSummary summary = Summarize(request, results);
  JsonObject figures;
  for (const auto& [k, value] : std::map(summary.pass_at_k().begin(), summary.pass_at_k().end())) {
    figures.Add("pass@" + k, fmt::format("{}", value));
  }
  return figures.Text();
}

absl::Status WriteResults(const Finished& all) {
  std::string lines;
  for (size_t i = 0; i < all.results.size(); ++i) {
    const Prediction& prediction = all.predictions.all[i];
    JsonObject row;
    row.Add("task_id", IdJson(prediction));
    if (prediction.problem->kind == Kind::kSweBench ||
        (prediction.row != nullptr && prediction.row->Has("instance_id"))) {
      row.Add("instance_id", IdJson(prediction));
    }
    ASSIGN_OR_RETURN(const std::string json, ToJson(all.results[i]));
    ASSIGN_OR_RETURN(const std::vector<JsonMember> members, JsonMembers(json));
    for (const JsonMember& member : members) {
      if (member.key != "task_id") row.Add(member.key, member.value);
    }
    lines += row.Text() + '\n';
  }
  return all.Write("results.jsonl", lines);
}

absl::Status WriteHumanEvalResults(const Finished& all) {
  std::string lines;
  for (size_t i = 0; i < all.results.size(); ++i) {
    const Prediction& prediction = all.predictions.all[i];
    if (!prediction.problem->IsFunction() || prediction.row == nullptr) continue;
    JsonObject row;
    if (!prediction.row->Has("task_id") || !prediction.listed.empty()) {
      row.Add("task_id", IdJson(prediction));
    }
    if (!prediction.listed.empty()) row.Add("completion", prediction.listed);
    for (const auto& [key, value] : prediction.row->members) {
      if (key == "result" || key == "passed" || !prediction.listed.empty()) continue;
      row.Add(key == "value" ? "completion" : key, ToValidUtf8(value));
    }
    const v1::EvalResult& result = all.results[i];
    row.AddText("result", result.passed() ? "passed"
                          : result.failure() == v1::Failure::TIMEOUT
                              ? "timed out"
                              : "failed: " + result.detail());
    lines += row.AddFlag("passed", result.passed()).Text() + '\n';
  }
  return all.Write(fmt::format("{}_results.jsonl", BaseName(all.request.predictions())), lines);
}

absl::Status WriteEvalPlusResults(const Finished& all) {
  std::map<std::string, std::vector<std::string>> by_task;
  std::vector<v1::EvalResult> on_base;
  std::vector<v1::EvalResult> on_all;
  for (size_t i = 0; i < all.results.size(); ++i) {
    const Prediction& prediction = all.predictions.all[i];
    const v1::EvalResult& result = all.results[i];
    if (prediction.problem->kind != Kind::kEvalPlus) continue;
    JsonObject sample;
    sample.AddText("task_id", result.task_id());
    sample.AddText("solution", prediction.text.value_or(result.generated()));
    sample.AddText("base_status", PlusStatus(result.base_passed(), result));
    sample.AddText("plus_status", PlusStatus(result.passed(), result));
    by_task[result.task_id()].push_back(sample.Text());
    on_all.push_back(result);
    on_base.emplace_back(result).set_passed(result.base_passed());
  }
  if (by_task.empty()) return absl::OkStatus();
  JsonObject tasks;
  for (const auto& [id, samples] : by_task) tasks.Add(id, '[' + Join(samples, ", ") + ']');
  JsonObject figures;
  figures.Add("base", PassAtKJson(all.request, on_base));
  figures.Add("plus", PassAtKJson(all.request, on_all));
  const std::string date = absl::FormatTime("%F %R", absl::Now(), absl::LocalTimeZone());
  JsonObject file;
  file.AddText("date", date).Add("eval", tasks.Text()).Add("pass_at_k", figures.Text());
  return all.Write("eval_results.json", file.Text() + '\n');
}

}  // namespace

absl::Status ReplaceFile(const std::string& path, std::string_view bytes) {
  RETURN_IF_ERROR(MakeFolders(std::string(Parent(path))));
  const std::string draft = JoinPath(Parent(path), ".draft-" + RandomHex(8));
  absl::Status status = WriteFile(draft, bytes, 0600);
  if (status.ok() && std::rename(draft.c_str(), path.c_str()) != 0) status = ErrnoError("{}", path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

absl::Status Finished::Write(std::string_view name, std::string_view bytes) const {
  if (bytes.empty()) return absl::OkStatus();
  const std::string path = JoinPath(request.out(), name);
  summary.add_files(ToValidUtf8(path));
  return ReplaceFile(path, bytes);
}

absl::Status WriteResultFiles(const Finished& all) {
  for (const auto write :
       {WriteResults, WriteHumanEvalResults, WriteEvalPlusResults, WriteSweBenchReports})
    RETURN_IF_ERROR(write(all));
  return absl::OkStatus();
}

}  // namespace patchvet::eval
