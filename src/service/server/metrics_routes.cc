#include "service/server/metrics_routes.h"

#include "base/text.h"
#include "patchvet/reports.h"
#include "reports/formats.h"
#include "reports/prometheus.h"

namespace patchvet::service {
namespace {

using reports::PrometheusText;

constexpr uint32_t kRunsInReport = 10'000;  // Or a large store would make every poll slow.

// The newest of each.
constexpr std::pair<v1::JobState::Value, uint32_t> kJobsShown[] = {{v1::JobState::RUNNING, 25},
                                                                   {v1::JobState::QUEUED, 10},
                                                                   {v1::JobState::FAILED, 5},
                                                                   {v1::JobState::DONE, 10}};

std::map<Lane, Backlog> ByLane(const std::vector<Backlog>& backlogs) {
  std::map<Lane, Backlog> lanes = {{Lane::kInteractive, {}}, {Lane::kBatch, {}}};
  for (const Backlog& backlog : backlogs) {
    Backlog& lane = lanes[backlog.lane];
    if (backlog.queued > 0 && (lane.queued == 0 || backlog.oldest_queued < lane.oldest_queued))
      lane.oldest_queued = backlog.oldest_queued;
    lane.queued += backlog.queued;
    lane.running += backlog.running;
  }
  return lanes;
}

double AgeOf(const Backlog& backlog) {
  return backlog.queued == 0 ? 0 : std::max(0.0, UnixTime() - backlog.oldest_queued);
}

// From the table of jobs, which is right even while the broker is away.
void WriteBacklogs(const std::vector<Backlog>& backlogs, PrometheusText& out) {
  const std::map<Lane, Backlog> lanes = ByLane(backlogs);
  const auto gauge = [&](std::string_view name, std::string_view help, const auto& value) {
    out.Family(name, PrometheusText::kGauge, help);
    for (const auto& [lane, backlog] : lanes) {
      out.Sample(static_cast<double>(std::invoke(value, backlog)),
                 {{"lane", std::string(LaneName(lane))}});
    }
  };
  gauge("patchvet_queue_depth", "Jobs that wait for a worker.", &Backlog::queued);
  gauge("patchvet_queue_oldest_age_seconds", "The age of the oldest job that waits.", AgeOf);
  gauge("patchvet_jobs_running", "Jobs that workers are on.", &Backlog::running);
  out.Family("patchvet_repository_queue_depth", PrometheusText::kGauge,
             "Jobs that wait, of each repository that has unfinished ones.");
  for (const Backlog& backlog : backlogs) {
    out.Sample(static_cast<double>(backlog.queued),
               {{"repo", backlog.repo}, {"lane", std::string(LaneName(backlog.lane))}});
  }
}

void AddGauge(std::string name, int64_t value, std::string note, v1::Dashboard& dashboard) {
  v1::Gauge& gauge = *dashboard.add_gauges();
  gauge.set_name(std::move(name));
  gauge.set_value(static_cast<double>(value));
  gauge.set_note(std::move(note));
}

v1::LiveJob Shown(const v1::ServiceJob& job, Clock::duration running_for) {
  v1::LiveJob shown;
  shown.set_id(job.id());
  shown.set_state(v1::JobState::Value_Name(job.state()));
  shown.set_repo(job.repo());
  shown.set_lane(job.priority());
  shown.set_title(job.error().empty() ? job.kind() : Abbreviate(job.error(), 200));
  shown.set_stage(job.progress().stage());
  shown.set_done(job.progress().done());
  shown.set_total(job.progress().total());
  shown.set_run_id(job.run_id());
  if (job.outcome() != v1::Outcome::UNSPECIFIED)
    shown.set_outcome(v1::Outcome::Value_Name(job.outcome()));
  shown.set_seconds(Seconds(running_for));
  return shown;
}

}  // namespace

absl::StatusOr<v1::Report> MetricsRoutes::Report(KeptReport& kept, v1::ReportRequest request) {
  const std::lock_guard lock(kept.mutex);
  if (const Clock::time_point start = Clock::now(); start >= kept.stale_at) {
    request.mutable_filter()->set_limit(kRunsInReport);
    kept.report = server_.history.Report(request);
    kept.stale_at = start + 20 * (Clock::now() - start);
  }
  return kept.report;
}

absl::StatusOr<HttpResponse> MetricsRoutes::Metrics() {
  PrometheusText out;
  ASSIGN_OR_RETURN(const std::vector<Backlog> backlogs, server_.jobs.Backlogs());
  WriteBacklogs(backlogs, out);
  server_.counters.Write(out);
  // An autoscaler needs the rest even if the store of runs is broken.
  if (const absl::StatusOr<v1::Report> report = Report(for_metrics_, {}); report.ok())
    reports::AddReport(*report, out);
  return HttpResponse{.type = std::string(reports::kPrometheusContentType), .body = out.text()};
}

absl::StatusOr<HttpResponse> MetricsRoutes::DashboardData() {
  ASSIGN_OR_RETURN(v1::Report report, Report(for_dashboard_, DashboardRequest()));
  v1::Dashboard dashboard = MakeDashboard(std::move(report));
  ASSIGN_OR_RETURN(const std::vector<Backlog> backlogs, server_.jobs.Backlogs());
  int64_t running = 0;
  for (const auto& [lane, backlog] : ByLane(backlogs)) {
    AddGauge(lane == Lane::kBatch ? "Batch jobs waiting" : "Interactive jobs waiting",
             backlog.queued,
             backlog.queued == 0 ? "" : fmt::format("the oldest for {:.0f} s", AgeOf(backlog)),
             dashboard);
    running += backlog.running;
  }
  AddGauge("Jobs running", running, "", dashboard);
  const std::vector<std::string> open = server_.counters.OpenBreakers();
  AddGauge("Open circuit breakers", std::ssize(open), Join(open, ", "), dashboard);
  for (const auto& [state, limit] : kJobsShown) {
    ASSIGN_OR_RETURN(v1::ServiceJobs page, server_.jobs.List({.state = state, .limit = limit}));
    for (v1::ServiceJob& job : *page.mutable_jobs()) {
      const Clock::duration running_for = server_.live.Describe(job);
      *dashboard.add_jobs() = Shown(job, running_for);
    }
  }
  return JsonResponse(200, dashboard);
}

absl::StatusOr<HttpResponse> MetricsRoutes::DashboardRuns(const HttpRequest& request) {
  constexpr uint32_t kRunsInPage = 50;
  std::vector<std::string> ids;
  v1::RunFilter filter;
  for (const auto& [name, value] : request.query) {
    v1::Outcome::Value outcome{};
    if (name == "run" && ids.size() < kRunsInPage) {
      ids.push_back(value);
    } else if (name == "until") {
      filter.set_until(ToValidUtf8(value));
    } else if (name == "outcome" &&
               (value == "WAITING" || v1::Outcome::Value_Parse(value, &outcome))) {
      filter.set_waiting(value == "WAITING");
      filter.set_outcome(outcome);
    } else {
      return InvalidArgument("this route takes up to {} of `run`, or `outcome` and `until`",
                             kRunsInPage);
    }
  }
  if (ids.empty()) {
    filter.set_limit(kRunsInPage);
    ASSIGN_OR_RETURN(const v1::RunSummaries found, server_.history.ListRuns(filter));
    for (const v1::RunSummary& run : found.runs()) ids.push_back(run.id());
  }
  v1::Report report;
  for (const std::string& id : ids) {
    absl::StatusOr<v1::Run> run = server_.history.GetRun(id);
    if (absl::IsNotFound(run.status())) continue;
    ASSIGN_OR_RETURN(*report.add_runs(), std::move(run));
  }
  return JsonResponse(200, MakeDashboard(std::move(report)));
}

HttpResponse DashboardPage() {
  return {.type = "text/html; charset=utf-8",
          .body = LiveDashboardPage("v1/dashboard"),
          .headers = {{"X-Frame-Options", "DENY"}}};
}

}  // namespace patchvet::service
