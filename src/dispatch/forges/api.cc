#include "dispatch/forges/api.h"

#include <algorithm>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "dispatch/retry_after.h"

namespace patchvet::dispatch {
namespace {

using std::chrono::seconds;

constexpr int kMostRedirects = 5;
constexpr int kMostPages = 200;
constexpr seconds kLongestWait(65);

// The three forges put their reasons in strings, lists and tables, by several names. GitLab lists
// those about one field under its name.
void CollectReasons(const Document& value, std::vector<std::string>& reasons,
                    std::string_view list = "") {
  constexpr std::string_view kNoReason[] = {"documentation_url", "url", "status", "resource"};
  if (std::ranges::count(kNoReason, value.key) > 0) return;
  const bool of_field = value.key.empty() && !list.empty() && list != "message" && list != "errors";
  if (!value.text.empty())
    reasons.push_back(of_field ? fmt::format("{} {}", list, value.text) : value.text);
  for (const Document& item : value.items) CollectReasons(item, reasons, value.key);
}

absl::StatusCode CodeOf(long status) {
  using enum absl::StatusCode;
  static const std::map<long, absl::StatusCode> kCodes = {{401, kUnauthenticated},
                                                          {403, kPermissionDenied},
                                                          {404, kNotFound},
                                                          {408, kUnavailable},
                                                          {409, kAlreadyExists}};
  if (kCodes.contains(status)) return kCodes.at(status);
  return status >= 500 ? kUnavailable : kFailedPrecondition;
}

std::string NextLink(const http::Response& response) {
  static const LazyRE2 kNext = {R"(<([^>]*)>[^,<]*;\s*rel="?next\b)"};
  std::string url;
  RE2::PartialMatch(response.headers["link"], *kNext, &url);
  return url;
}

}  // namespace

seconds TimeToWait(const http::Response& response, const std::string& reset) {
  if (const auto asked = response.RetryAfter()) return std::chrono::ceil<seconds>(*asked);
  const std::optional<uint64_t> second = ParseNumber(response.headers[reset]);
  if (!second) return seconds(60);
  const auto now = static_cast<uint64_t>(time(nullptr));
  return seconds(std::clamp<uint64_t>(*second, now, now + 86'400) - now + 1);
}

std::string Api::UrlOf(const std::string& path) const {
  const http::Url& root = options_.root;
  return root.Origin() + (root.path.empty() ? "" : "/") + root.path + path;
}

bool Api::IsOwn(const std::string& url) const {
  const std::optional<http::Url> address = http::Url::ParseRemote(url);
  return address && !address->user && address->Origin() == options_.root.Origin();
}

absl::Status Api::Refusal(const http::Request& request, const http::Response& response) const {
  std::vector<std::string> reasons;
  if (const auto json = response.Json()) CollectReasons(*json, reasons);
  return Error(CodeOf(response.status), "{} answered {} to {} {}{}{}", options_.name,
               response.status, request.method, request.url.substr(0, request.url.find('?')),
               reasons.empty() ? "" : ": ",
               Abbreviate(http::WithoutCredentials(Join(reasons, "; "), options_.token), 500));
}

absl::StatusOr<http::Response> Api::Exchange(http::Request request) const {
  request.headers = options_.headers;
  if (options_.current_token) {
    ASSIGN_OR_RETURN(const std::string token, options_.current_token());
    request.headers.push_back("Authorization: Bearer " + token);
  }
  if (request.method != "GET") request.headers.emplace_back("Content-Type: application/json");
  for (int tries = 1, redirects = 0;; ++tries) {
    absl::StatusOr<http::Response> response = http::Send(request, options_.stop);
    if (response.ok() && response->status / 100 == 2) return response;
    if (response.ok() && response->status / 100 == 3) {
      std::string location = response->headers["location"];
      if (location.starts_with('/')) location.insert(0, options_.root.Origin());
      if (!IsOwn(location) || ++redirects > kMostRedirects) {
        return Error(absl::StatusCode::kFailedPrecondition,
                     "{} redirects to `{}`, where the token does not follow; correct the API's URL",
                     options_.name,
                     Abbreviate(http::WithoutCredentials(location, options_.token), 200));
      }
      request.url = location;
      --tries;
      continue;
    }
    absl::Status error = response.ok() ? Refusal(request, *response)
                                       : Error(response.status().code(), "cannot reach {}: {}",
                                               options_.root.Origin(), Message(response.status()));
    std::optional<seconds> asked;
    if (response.ok()) asked = options_.rate_limit(*response);
    const bool limited = asked.has_value();
    if (!limited && !absl::IsUnavailable(error)) return error;
    if (!limited && response.ok() && response->RetryAfter()) asked = TimeToWait(*response);
    if (asked) {
      error = WithRetryAfter(
          Unavailable("{}; try again in {}", Message(error), FormatDuration(*asked)), *asked);
    }
    // After a second long wait, GitHub wants ever longer ones: those are the caller's to make.
    const bool too_long = asked && *asked > (tries == 1 ? kLongestWait : seconds(10));
    if (tries == kForgeBackoff.tries || too_long || (!limited && request.method == "POST"))
      return error;
    const std::chrono::milliseconds pause = asked.value_or(seconds(0));
    if (!SleepFor(std::max(pause, kForgeBackoff.After(tries)), options_.stop)) return Cancelled();
  }
}

absl::StatusOr<Document> Api::Read(const http::Response& response) const {
  if (std::optional<Document> json = response.Json()) return *std::move(json);
  return Error(absl::StatusCode::kFailedPrecondition,
               "{} does not answer in JSON, so it is not the API of {}", UrlOf(""), options_.name);
}

absl::StatusOr<Document> Api::Get(const std::string& path) const {
  ASSIGN_OR_RETURN(const http::Response response, Exchange({.url = UrlOf(path), .method = "GET"}));
  return Read(response);
}

absl::StatusOr<Document> Api::Send(const std::string& method, const std::string& path,
                                   const Fields& fields) const {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& field : fields)
    std::visit([&](const auto& value) { json[field.first] = value; }, field.second);
  const std::string body = json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  ASSIGN_OR_RETURN(const http::Response response,
                   Exchange({.url = UrlOf(path), .body = body, .method = method}));
  return Read(response);
}

absl::StatusOr<std::vector<std::string>> Api::ListBodies(const std::string& path) const {
  ASSIGN_OR_RETURN(const std::vector<Document> items, List(path));
  std::vector<std::string> bodies;
  bodies.reserve(items.size());
  for (const Document& item : items) bodies.push_back(item["body"].text);
  return bodies;
}

absl::StatusOr<std::vector<Document>> Api::List(const std::string& path) const {
  std::vector<Document> items;
  std::string url = UrlOf(path);
  for (int page = 1; page <= kMostPages; ++page) {
    ASSIGN_OR_RETURN(const http::Response response, Exchange({.url = url, .method = "GET"}));
    ASSIGN_OR_RETURN(Document list, Read(response));
    std::ranges::move(list.items, std::back_inserter(items));
    // Some of Gitea's lists give only their length. A forge behind a proxy may link to its public
    // name, which is not where the token goes.
    const std::string next = NextLink(response);
    const bool more = ParseNumber(response.headers["x-total-count"]).value_or(0) > items.size() ||
                      !response.headers["x-next-page"].empty();
    if (list.items.empty() || (next.empty() && !more)) return items;
    url = IsOwn(next) ? next : fmt::format("{}&page={}", UrlOf(path), page + 1);
  }
  return Error(absl::StatusCode::kFailedPrecondition, "{} has more than {} pages at {}",
               options_.name, kMostPages, path);
}

}  // namespace patchvet::dispatch
