// Cuts a report down to what the page shows. Fields are copied in by name, so that a new one, which
// may be large or hold hidden tests, stays out.
#include <algorithm>

#include <google/protobuf/util/field_mask_util.h>

#include "base/text.h"
#include "patchvet/reports.h"

namespace patchvet {
namespace {

constexpr size_t kTextBudget = 2 << 20;
constexpr int kMostFixed = 8;
constexpr int kMostFaults = 50;

template <typename Message>
Message Only(const Message& message, const char* fields) {
  using google::protobuf::util::FieldMaskUtil;
  google::protobuf::FieldMask mask;
  FieldMaskUtil::FromString(fields, &mask);
  Message copy;
  FieldMaskUtil::MergeMessageTo(message, mask, {}, &copy);
  return copy;
}

v1::Figures Shown(const v1::Figures& all) {
  v1::Figures shown = Only(all, "runs,checks,inconclusive,passed,needs_review,failed");
  *shown.mutable_first_attempt_success() = all.first_attempt_success();
  *shown.mutable_final_success() = all.final_success();
  *shown.mutable_mean_attempts() = all.mean_attempts();
  *shown.mutable_costs() = all.costs();
  shown.mutable_costs()->clear_seconds_per_accepted();
  if (!all.latency().empty()) *shown.add_latency() = all.latency(0);
  return shown;
}

void AddFirst(const google::protobuf::RepeatedPtrField<std::string>& ids, int most,
              google::protobuf::RepeatedPtrField<std::string>& shown) {
  for (int i = 0; i < std::min(ids.size(), most); ++i) shown.Add(Abbreviate(ids[i], 200));
  if (ids.size() > most) shown.Add(std::to_string(ids.size() - most) + " more");
}

v1::Verdict Shown(const v1::Verdict& verdict, bool has_hidden_tests) {
  v1::Verdict shown = Only(verdict, "outcome,failure,feedback,diff");
  const v1::Tests& tests = verdict.tests();
  *shown.mutable_tests() = Only(tests, "passed,failed,skipped");
  AddFirst(tests.fixed(), kMostFixed, *shown.mutable_tests()->mutable_fixed());
  if (!has_hidden_tests)
    AddFirst(tests.blocking(), kMostFaults, *shown.mutable_tests()->mutable_blocking());
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.severity() != v1::Severity::REVIEW || shown.findings_size() == kMostFaults)
      continue;
    v1::Finding& why = *shown.add_findings() =
        Only(finding, has_hidden_tests ? "rule" : "rule,path,line");
    if (!has_hidden_tests) why.set_message(Abbreviate(finding.message(), 300));
  }
  for (const v1::Stage& stage : verdict.stages()) *shown.add_stages() = Only(stage, "name,seconds");
  return shown;
}

v1::Solution Shown(const v1::Solution& solution, bool has_hidden_tests) {
  v1::Solution shown = Only(solution, "summary,candidate,attempt,input_tokens,output_tokens,cost");
  for (const v1::Attempt& attempt : solution.attempts()) {
    v1::Attempt& copy = *shown.add_attempts() = attempt;
    *copy.mutable_verdict() = Shown(attempt.verdict(), has_hidden_tests);
    // A reply that could be read is shown as its diff.
    if (!copy.verdict().diff().empty()) copy.mutable_reply()->clear_text();
  }
  return shown;
}

v1::Run Shown(const v1::Run& run) {
  v1::Run shown = Only(run,
                       "id,kind,time,seconds,outcome,failure,passed,repo,model,intent,labels,"
                       "task_id,held_out,evaluation,pull_requests,review");
  if (run.has_base()) shown.mutable_base()->set_commit(run.base().commit());
  if (!run.request().task().empty()) shown.mutable_request()->set_task(run.request().task());
  if (run.verdict().diff().empty()) shown.set_patch(run.patch());
  const bool hides =
      !run.request().hidden_tests_text().empty() || !run.request().hidden_tests().empty();
  if (run.has_verdict()) *shown.mutable_verdict() = Shown(run.verdict(), hides);
  if (run.has_solution()) *shown.mutable_solution() = Shown(run.solution(), hides);
  return shown;
}

std::vector<std::string*> TextsOf(v1::Report& report) {
  std::vector<std::string*> texts;
  const auto add = [&](v1::Verdict& verdict) {
    texts.insert(texts.end(), {verdict.mutable_feedback(), verdict.mutable_diff()});
  };
  for (v1::Run& run : *report.mutable_runs()) {
    texts.push_back(run.mutable_patch());
    if (run.has_request()) texts.push_back(run.mutable_request()->mutable_task());
    if (run.has_verdict()) add(*run.mutable_verdict());
    if (!run.has_solution()) continue;
    for (v1::Attempt& attempt : *run.mutable_solution()->mutable_attempts()) {
      add(*attempt.mutable_verdict());
      texts.push_back(attempt.mutable_reply()->mutable_text());
    }
  }
  return texts;
}

// Each text gets an equal share, and what a short one leaves goes to the longer ones.
void FitTexts(v1::Report& report) {
  std::vector<std::string*> texts = TextsOf(report);
  std::ranges::sort(texts, {}, [](const std::string* text) { return text->size(); });
  size_t left = kTextBudget;
  // The share is fixed at the first cut, so that equal texts stay equal.
  size_t share = 0;
  bool cutting = false;
  for (size_t i = 0; i < texts.size(); ++i) {
    std::string& text = *texts[i];
    if (!cutting) share = left / (texts.size() - i);
    cutting = text.size() > share;
    if (!cutting) {
      left -= text.size();
      continue;
    }
    size_t end = share;
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
    text = text.substr(0, end) + "\n[" + std::to_string(text.size() - end) +
           " more bytes, which `patchvet report RUN` shows]";
  }
}

}  // namespace

v1::ReportRequest DashboardRequest(v1::ReportRequest request, uint32_t runs) {
  auto& by = *request.mutable_by();
  if (by.size() == 1 && by[0] == "none") by[0] = "day";
  if (!by.empty() && std::ranges::find(by, "day") == by.end()) request.add_by("day");
  request.set_recent(runs);
  request.set_whole_runs(true);
  return request;
}

v1::Dashboard MakeDashboard(v1::Report report) {
  for (v1::Grouping& grouping : *report.mutable_groupings()) {
    for (v1::ReportGroup& group : *grouping.mutable_groups())
      *group.mutable_figures() = Shown(group.figures());
  }
  for (v1::RunSummary& run : *report.mutable_recent()) run.clear_patches();
  for (v1::Run& run : *report.mutable_runs()) run = Shown(run);
  FitTexts(report);
  v1::Dashboard dashboard;
  *dashboard.mutable_report() = std::move(report);
  return dashboard;
}

}  // namespace patchvet
