#include "service/server/api.h"

#include <string>
#include <string_view>

#include "base/text.h"
#include "dispatch/forges/signature.h"
#include "service/server/job_routes.h"
#include "service/server/metrics_routes.h"

namespace patchvet::service {
namespace {

using Result = absl::StatusOr<HttpResponse>;

// The text in place of "{name}", if the path fits.
std::optional<std::string> Match(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> wanted = Split(pattern, '/');
  const std::vector<std::string_view> given = Split(path, '/');
  if (wanted.size() != given.size()) return std::nullopt;
  std::string part;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].starts_with('{') && !given[i].empty()) {
      part = given[i];
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return part;
}

HttpResponse AskForToken(const HttpRequest& request) {
  // A browser cannot send a token for a page. This one holds no data, and asks for it.
  HttpResponse response =
      request.path == "/" && Contains(request.headers["accept"], "text/html")
          ? DashboardPage()
          : ErrorResponse(401, "send the service's token as `Authorization: Bearer TOKEN`");
  response.status = 401;
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

enum Access : uint8_t { kToken, kOpen };

struct Route {
  std::string_view method;
  std::string_view path;  // At most one of its parts is a "{name}".
  Access access;
  std::function<Result(const HttpRequest&, const std::string& part)> answer;
};

class Api {
 public:
  Api(ServerState& server, Relay& relay, std::string_view token)
      : server_(server), jobs_(server, relay), metrics_(server), token_(token) {}

  HttpResponse Answer(const HttpRequest& request) {
    const Clock::time_point start = Clock::now();
    std::string_view route_name = "other";
    HttpResponse response = Dispatch(request, route_name);
    server_.counters.Answered(route_name, response.status, Clock::now() - start);
    return response;
  }

 private:
  bool HasToken(const HttpRequest& request) const {
    constexpr std::string_view kScheme = "bearer ";
    const std::string header = request.headers["authorization"];
    return AsciiLower(header).starts_with(kScheme) &&
           dispatch::SameSecret(Trim(header.substr(kScheme.size())), token_);
  }

  HttpResponse Dispatch(const HttpRequest& request, std::string_view& route_name) {
    std::vector<std::string_view> methods;
    for (const Route& route : routes_) {
      const std::optional<std::string> part = Match(route.path, request.path);
      if (!part) continue;
      route_name = route.path;
      methods.push_back(route.method);
      if (route.method != request.method) continue;
      if (route.access == kToken && !HasToken(request)) break;
      Result result = route.answer(request, *part);
      return result.ok() ? *std::move(result) : ErrorResponse(result.status());
    }
    if (!HasToken(request)) return AskForToken(request);
    if (methods.empty()) return ErrorResponse(404, "there is no such route; see /openapi.json");
    HttpResponse response = ErrorResponse(405, "this route takes " + Join(methods, " or "));
    response.headers.emplace_back("Allow", Join(methods, ", "));
    return response;
  }

  ServerState& server_;
  JobRoutes jobs_;
  MetricsRoutes metrics_;
  const std::string token_;
  const std::vector<Route> routes_ = {
      {"POST", "/v1/jobs", kToken, [this](auto& request, auto&) { return jobs_.Submit(request); }},
      {"GET", "/v1/jobs", kToken, [this](auto& request, auto&) { return jobs_.List(request); }},
      {"GET", "/v1/jobs/{id}", kToken, [this](auto&, auto& id) { return jobs_.Get(id); }},
      {"DELETE", "/v1/jobs/{id}", kToken, [this](auto&, auto& id) { return jobs_.Cancel(id); }},
      {"POST", "/v1/jobs/{id}/cancel", kToken,
       [this](auto&, auto& id) { return jobs_.Cancel(id); }},
      {"GET", "/v1/jobs/{id}/events", kToken, [this](auto&, auto& id) { return jobs_.Follow(id); }},
      {"GET", "/v1/dead-letters", kToken, [this](auto&, auto&) { return jobs_.DeadLetters(); }},
      {"POST", "/v1/webhooks/{forge}", kOpen,
       [this](auto& request, auto& forge) { return jobs_.TakeWebhook(request, forge); }},
      {"GET", "/metrics", kToken, [this](auto&, auto&) { return metrics_.Metrics(); }},
      {"GET", "/v1/dashboard", kToken, [this](auto&, auto&) { return metrics_.DashboardData(); }},
      {"GET", "/v1/dashboard/runs", kToken,
       [this](auto& request, auto&) { return metrics_.DashboardRuns(request); }},
      {"GET", "/", kToken, [](auto&, auto&) { return DashboardPage(); }},
      {"GET", "/openapi.json", kToken,
       [](auto&, auto&) { return HttpResponse{.body = OpenApiDocument()}; }},
      {"GET", "/healthz", kOpen,
       [](auto&, auto&) { return HttpResponse{.body = "{\"status\":\"ok\"}\n"}; }},
  };
};

}  // namespace

HttpHandler MakeApi(ServerState& server, Relay& relay, std::string_view token) {
  return std::bind_front(&Api::Answer, std::make_shared<Api>(server, relay, token));
}

}  // namespace patchvet::service
