#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/document.h"
#include "base/status.h"

namespace patchvet::http {

struct Headers {
  // Empty if there is no such header.
  std::string operator[](const std::string& name) const {
    return by_name.contains(name) ? by_name.at(name) : "";
  }

  std::map<std::string, std::string> by_name;  // In lower case.
};

struct Request {
  std::string url;
  std::vector<std::string> headers;  // "Name: value".
  std::string body;
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  std::string method = "POST";  // A GET has no body.
  bool streams = false;         // `timeout` is then for each silence, and twelve times it for all.
};

struct Response {
  long status = 0;
  Headers headers;
  std::string body;
  bool timed_out = false;  // After the server had taken the request.

  // How long the server asks to be left alone.
  std::optional<std::chrono::milliseconds> RetryAfter() const;
  // Empty unless the body is JSON of a modest depth and width.
  std::optional<Document> Json() const;
};

// Honours the host's proxy and CA settings, and follows no redirect, which could take a key
// elsewhere. Plain HTTP takes a key only to loopback, and past any proxy. Any answer is a result.
// Unavailable for a fault that may pass, such as a time-out, and then `partial` gets what had come;
// FailedPrecondition for one that will not, such as a bad certificate; or Cancelled.
absl::StatusOr<Response> Send(const Request& request, const std::stop_token& stop,
                              Response* partial = nullptr);

}  // namespace patchvet::http
