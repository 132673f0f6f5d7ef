#pragma once

#include <mutex>

#include "service/http/message.h"
#include "service/server/server_state.h"

namespace patchvet::service {

class MetricsRoutes {
 public:
  explicit MetricsRoutes(ServerState& server) : server_(server) {}

  absl::StatusOr<HttpResponse> Metrics();
  absl::StatusOr<HttpResponse> DashboardData();
  // The runs that the page asks for, beyond the newest.
  absl::StatusOr<HttpResponse> DashboardRuns(const HttpRequest& request);

 private:
  // A report costs time, so it is kept for twenty times as long as it took.
  struct KeptReport {
    std::mutex mutex;
    absl::StatusOr<v1::Report> report;
    Clock::time_point stale_at;
  };

  absl::StatusOr<v1::Report> Report(KeptReport& kept, v1::ReportRequest request);

  ServerState& server_;
  KeptReport for_metrics_;
  KeptReport for_dashboard_;
};

HttpResponse DashboardPage();

}  // namespace patchvet::service
