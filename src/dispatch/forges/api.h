#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/wait.h"
#include "http/client.h"
#include "http/url.h"

namespace patchvet::dispatch {

using http::PercentEncode;

inline constexpr Backoff kForgeBackoff{.tries = 4};

using Fields = std::vector<std::pair<std::string, std::variant<std::string, bool>>>;

// How long a refusal asks the client to wait. Empty if it is not about a rate limit.
using RateLimitRule = std::optional<std::chrono::seconds> (*)(const http::Response&);

// A forge's JSON API. Short rate limits are waited out, and requests that can do no harm twice are
// sent again after a fault. Redirects and next pages are followed within the API's own origin.
//
// 401 is Unauthenticated, 403 PermissionDenied, 404 NotFound and 409 AlreadyExists. What may pass
// is Unavailable, with RetryAfter where the forge gave a time. The rest is FailedPrecondition.
class Api {
 public:
  struct Options {
    std::string name;  // Of the forge, for errors.
    http::Url root;
    std::vector<std::string> headers;
    std::string token;  // That no error may show.
    RateLimitRule rate_limit = nullptr;
    std::stop_token stop;
    // For a token that runs out: gives the one to send as a bearer's, for each request.
    std::function<absl::StatusOr<std::string>()> current_token;
  };

  explicit Api(Options options) : options_(std::move(options)) {}

  // A `path` starts at the root, with a slash.
  absl::StatusOr<Document> Get(const std::string& path) const;
  // The items of all pages. `path` has a query, which sets the size of a page.
  absl::StatusOr<std::vector<Document>> List(const std::string& path) const;
  // The `body` of each, as of comments.
  absl::StatusOr<std::vector<std::string>> ListBodies(const std::string& path) const;
  // A POST that met a fault is not sent again, since it may have had its effect.
  absl::StatusOr<Document> Send(const std::string& method, const std::string& path,
                                const Fields& fields) const;

  const std::stop_token& stop() const { return options_.stop; }

 private:
  std::string UrlOf(const std::string& path) const;
  bool IsOwn(const std::string& url) const;
  absl::StatusOr<http::Response> Exchange(http::Request request) const;
  absl::StatusOr<Document> Read(const http::Response& response) const;
  absl::Status Refusal(const http::Request& request, const http::Response& response) const;

  Options options_;
};

// Retry-After, or else the time until the second since 1970 in the header `reset`, or a minute.
std::chrono::seconds TimeToWait(const http::Response& response, const std::string& reset = "");

}  // namespace patchvet::dispatch
