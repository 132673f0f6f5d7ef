#pragma once

#include <span>
#include <string>
#include <string_view>

#include "service/server/job_routes.h"
#include "service/server/metrics_routes.h"

namespace patchvet::service {

// Finds a request's route, and checks its token. openapi.json describes each route.
class Api {
 public:
  struct Route {
    enum class Access : uint8_t { kToken, kOpen };

    std::string_view method;
    std::string_view path;  // At most one of its parts is a "{name}".
    Access access;
    absl::StatusOr<HttpResponse> (*answer)(Api&, const HttpRequest&, const std::string& part);
  };

  static std::span<const Route> Routes();

  Api(ServerState& server, Relay& relay, std::string_view token);

  HttpResponse Answer(const HttpRequest& request);

 private:
  bool HasToken(const HttpRequest& request) const;
  HttpResponse Dispatch(const HttpRequest& request, std::string_view& route_name);

  ServerState& server_;
  JobRoutes jobs_;
  MetricsRoutes metrics_;
  const std::string token_;
};

}  // namespace patchvet::service
