// Requests and answers, as the routes see them.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message.h>

#include "http/client.h"

namespace patchvet::service {

struct HttpRequest {
  std::string method;  // HEAD comes as GET.
  std::string path;
  std::multimap<std::string, std::string> query;
  http::Headers headers;
  // Nothing of a body is read until this is called, once. OutOfRange if it is past `limit`.
  std::function<absl::StatusOr<std::string>(size_t limit)> read_body;
};

struct HttpResponse {
  // False once the client has gone, or the server is closing. It may be given nothing to send.
  using Send = std::function<bool(std::string_view bytes)>;

  int status = 200;
  std::string type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  // In place of `body`, for an answer that takes its time.
  std::function<void(const Send&)> stream;
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

HttpResponse JsonResponse(int status, const google::protobuf::Message& message);
HttpResponse ErrorResponse(int status, std::string_view message);
HttpResponse ErrorResponse(const absl::Status& error);
HttpResponse TryLater(std::string_view message, std::chrono::seconds wait);

}  // namespace patchvet::service
