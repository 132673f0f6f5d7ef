// The C ABI of the jobs on recorded runs.
#include <functional>

#include "base/text.h"
#include "patchvet/reports.h"
#include "patchvet/suite.h"
#include "shim.h"

namespace v1 = patchvet::v1;
using patchvet::Call;
using patchvet::Engine;
using patchvet::InvalidArgument;
using patchvet::capi::Boundary;
using patchvet::capi::CheckHandle;
using patchvet::capi::Missing;

namespace {

template <typename Request>
patchvet_error* OnRuns(patchvet_engine* engine, const char* request_json, const patchvet_call* call,
                       patchvet_buffer** out, const auto& job) {
  return patchvet::capi::Perform<Request>(engine, request_json, call, out, job,
                                          Missing::kIsNotFound);
}

template <typename Message>
absl::StatusOr<std::string> RenderAs(const char* json, const char* format) {
  Message message;
  RETURN_IF_ERROR(patchvet::FromJson(json, "what is to be rendered", message));
  return patchvet::Render(message, format);
}

absl::StatusOr<std::string> Render(std::string_view type, const char* json, const char* format) {
  if (type == "Report") return RenderAs<v1::Report>(json, format);
  if (type == "Run") return RenderAs<v1::Run>(json, format);
  if (type == "RunSummaries") return RenderAs<v1::RunSummaries>(json, format);
  if (type == "Replay") return RenderAs<v1::Replay>(json, format);
  return InvalidArgument("a Report, Run, RunSummaries or Replay can be rendered, but no `{}`",
                         patchvet::Abbreviate(type, 80));
}

}  // namespace

patchvet_error* patchvet_get_run(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_run_json) {
  const auto job = [](Engine& inner, const v1::RunRequest& request, const Call&) {
    return inner.GetRun(request.run());
  };
  return OnRuns<v1::RunRequest>(engine, request_json, call, out_run_json, job);
}

patchvet_error* patchvet_list_runs(patchvet_engine* engine, const char* filter_json,
                                   patchvet_call* call, patchvet_buffer** out_summaries_json) {
  const auto job = [](Engine& inner, const v1::RunFilter& filter, const Call&) {
    return inner.ListRuns(filter);
  };
  return OnRuns<v1::RunFilter>(engine, filter_json, call, out_summaries_json, job);
}

patchvet_error* patchvet_add_runs(patchvet_engine* engine, const char* runs_json) {
  return Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckHandle(engine));
    ASSIGN_OR_RETURN(v1::Runs given, patchvet::capi::RequestOf<v1::Runs>(runs_json));
    std::vector<v1::Run> runs;
    for (v1::Run& run : *given.mutable_runs()) runs.push_back(std::move(run));
    return engine->inner->AddRuns(runs);
  });
}

patchvet_error* patchvet_record_review(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_summary_json) {
  const auto job = [](Engine& inner, const v1::ReviewRequest& request, const Call&) {
    return inner.RecordReview(request);
  };
  return OnRuns<v1::ReviewRequest>(engine, request_json, call, out_summary_json, job);
}

patchvet_error* patchvet_link_pull_request(patchvet_engine* engine, const char* run,
                                           const char* url) {
  const auto work = [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckHandle(engine));
    if (run == nullptr || url == nullptr) return InvalidArgument("the run or the URL is NULL");
    if (!patchvet::IsValidUtf8(url)) return InvalidArgument("the URL is not valid UTF-8");
    return engine->inner->LinkPullRequest(run, url);
  };
  return Boundary(work, Missing::kIsNotFound);
}

patchvet_error* patchvet_report(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_report_json) {
  return OnRuns<v1::ReportRequest>(engine, request_json, call, out_report_json,
                                   std::mem_fn(&Engine::Report));
}

patchvet_error* patchvet_dashboard(patchvet_engine* engine, const char* request_json,
                                   patchvet_call* call, patchvet_buffer** out_html) {
  const auto job = [](Engine& inner, const v1::ReportRequest& request,
                      const Call& inner_call) -> absl::StatusOr<std::string> {
    const uint32_t runs = request.has_recent() ? request.recent() : patchvet::kDefaultDashboardRuns;
    ASSIGN_OR_RETURN(const v1::Report report,
                     inner.Report(patchvet::DashboardRequest(request, runs), inner_call));
    return patchvet::Render(report, "html");
  };
  return OnRuns<v1::ReportRequest>(engine, request_json, call, out_html, job);
}

patchvet_error* patchvet_render(patchvet_engine* engine, const char* type, const char* json,
                                const char* format, patchvet_buffer** out_text) {
  return Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(patchvet::capi::CheckPointers(engine, out_text));
    if (type == nullptr || json == nullptr || format == nullptr) {
      return InvalidArgument("the type, the JSON or the format is NULL");
    }
    ASSIGN_OR_RETURN(std::string text, Render(type, json, format));
    *out_text = new patchvet_buffer{std::move(text)};
    return absl::OkStatus();
  });
}

patchvet_error* patchvet_replay(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_replay_json) {
  return OnRuns<v1::ReplayRequest>(engine, request_json, call, out_replay_json,
                                   std::mem_fn(&Engine::Replay));
}

patchvet_error* patchvet_prune_runs(patchvet_engine* engine, const char* request_json,
                                    patchvet_call* call, patchvet_buffer** out_pruning_json) {
  return OnRuns<v1::PruneRequest>(engine, request_json, call, out_pruning_json,
                                  std::mem_fn(&Engine::PruneRuns));
}

patchvet_error* patchvet_dispatch(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_dispatch_json) {
  return OnRuns<v1::DispatchRequest>(engine, request_json, call, out_dispatch_json,
                                     std::mem_fn(&Engine::Dispatch));
}

patchvet_error* patchvet_promote(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_promotion_json) {
  return OnRuns<v1::PromoteRequest>(engine, request_json, call, out_promotion_json,
                                    patchvet::Promote);
}

patchvet_error* patchvet_split_dataset(patchvet_engine* engine, const char* request_json,
                                       patchvet_call* call, patchvet_buffer** out_split_json) {
  const auto job = [](Engine&, const v1::SplitRequest& request, const Call&) {
    return patchvet::SplitDataset(request);
  };
  return OnRuns<v1::SplitRequest>(engine, request_json, call, out_split_json, job);
}

patchvet_error* patchvet_compare(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_comparison_json) {
  const auto job = [](Engine& inner, const v1::CompareRequest& request, const Call&) {
    return patchvet::Compare(inner, request);
  };
  return OnRuns<v1::CompareRequest>(engine, request_json, call, out_comparison_json, job);
}
