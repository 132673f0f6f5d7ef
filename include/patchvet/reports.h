// Reports and runs as text for people, spreadsheets, Prometheus and browsers. It needs no engine.
// Whatever a model or a test wrote stays text in every format. See docs/guides/metrics.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "patchvet/v1/dashboard.pb.h"
#include "patchvet/v1/history.pb.h"
#include "patchvet/v1/metrics.pb.h"

namespace patchvet {

// `format` is "text", "json", "csv", "prometheus" or "html", or else InvalidArgument. For "html",
// ask for the report with DashboardRequest.
absl::StatusOr<std::string> Render(const v1::Report& report, std::string_view format);
absl::StatusOr<std::string> Render(const v1::Run& run, std::string_view format);

// These two have only the first three formats.
absl::StatusOr<std::string> Render(const v1::RunSummaries& runs, std::string_view format);
absl::StatusOr<std::string> Render(const v1::Replay& replay, std::string_view format);

inline constexpr uint32_t kDefaultDashboardRuns = 200;

// `request`, made to give what the page shows: the days, and the newest runs whole.
v1::ReportRequest DashboardRequest(v1::ReportRequest request = {},
                                   uint32_t runs = kDefaultDashboardRuns);

// The page's data. Diffs and feedback are cut, the longest first, to 2 MiB in all.
v1::Dashboard MakeDashboard(v1::Report report);

// The page with no data in it, so anyone may be sent it. It polls `data_url`, on its own origin,
// for a Dashboard as JSON. If that answers 401, it asks for a bearer token.
std::string LiveDashboardPage(std::string_view data_url);

}  // namespace patchvet
