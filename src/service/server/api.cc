#include "service/server/api.h"

#include "base/text.h"
#include "dispatch/forges/signature.h"
#include "service/server/openapi.h"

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

}  // namespace

std::span<const Api::Route> Api::Routes() {
  using enum Route::Access;
  static constexpr Route kRoutes[] = {
      {"POST", "/v1/jobs", kToken,
       [](Api& api, auto& request, auto&) { return api.jobs_.Submit(request); }},
      {"GET", "/v1/jobs", kToken,
       [](Api& api, auto& request, auto&) { return api.jobs_.List(request); }},
      {"GET", "/v1/jobs/{id}", kToken, [](Api& api, auto&, auto& id) { return api.jobs_.Get(id); }},
      {"DELETE", "/v1/jobs/{id}", kToken,
       [](Api& api, auto&, auto& id) { return api.jobs_.Cancel(id); }},
      {"POST", "/v1/jobs/{id}/cancel", kToken,
       [](Api& api, auto&, auto& id) { return api.jobs_.Cancel(id); }},
      {"GET", "/v1/jobs/{id}/events", kToken,
       [](Api& api, auto&, auto& id) { return api.jobs_.Follow(id); }},
      {"GET", "/v1/dead-letters", kToken,
       [](Api& api, auto&, auto&) { return api.jobs_.DeadLetters(); }},
      {"POST", "/v1/webhooks/{forge}", kOpen,
       [](Api& api, auto& request, auto& forge) { return api.jobs_.TakeWebhook(request, forge); }},
      {"GET", "/metrics", kToken, [](Api& api, auto&, auto&) { return api.metrics_.Metrics(); }},
      {"GET", "/v1/dashboard", kToken,
       [](Api& api, auto&, auto&) { return api.metrics_.DashboardData(); }},
      {"GET", "/", kToken, [](Api&, auto&, auto&) { return Result(DashboardPage()); }},
      {"GET", "/openapi.json", kToken,
       [](Api&, auto&, auto&) { return Result(HttpResponse{.body = OpenApiDocument()}); }},
      {"GET", "/healthz", kOpen,
       [](Api&, auto&, auto&) { return Result(HttpResponse{.body = "{\"status\":\"ok\"}\n"}); }},
  };
  return kRoutes;
}

Api::Api(ServerState& server, Relay& relay, std::string_view token)
    : server_(server), jobs_(server, relay), metrics_(server), token_(token) {}

bool Api::HasToken(const HttpRequest& request) const {
  constexpr std::string_view kScheme = "bearer ";
  const std::string header = request.headers["authorization"];
  return AsciiLower(header).starts_with(kScheme) &&
         dispatch::SameSecret(Trim(header.substr(kScheme.size())), token_);
}

HttpResponse Api::Dispatch(const HttpRequest& request, std::string_view& route_name) {
  std::vector<std::string_view> methods;
  for (const Route& route : Routes()) {
    const std::optional<std::string> part = Match(route.path, request.path);
    if (!part) continue;
    route_name = route.path;
    methods.push_back(route.method);
    if (route.method != request.method) continue;
    if (route.access == Route::Access::kToken && !HasToken(request)) break;
    Result result = route.answer(*this, request, *part);
    return result.ok() ? *std::move(result) : ErrorResponse(result.status());
  }
  if (!HasToken(request)) return AskForToken(request);
  if (methods.empty()) return ErrorResponse(404, "there is no such route; see /openapi.json");
  HttpResponse response = ErrorResponse(405, "this route takes " + Join(methods, " or "));
  response.headers.emplace_back("Allow", Join(methods, ", "));
  return response;
}

HttpResponse Api::Answer(const HttpRequest& request) {
  const Clock::time_point start = Clock::now();
  std::string_view route_name = "other";
  HttpResponse response = Dispatch(request, route_name);
  server_.counters.Answered(route_name, response.status, Clock::now() - start);
  return response;
}

}  // namespace patchvet::service
