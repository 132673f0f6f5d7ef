#include "service/http/message.h"

#include "base/json.h"
#include "base/text.h"
#include "patchvet/v1/service.pb.h"

namespace patchvet::service {
namespace {

int HttpStatus(absl::StatusCode code) {
  using enum absl::StatusCode;
  static const std::map<absl::StatusCode, int> kStatuses = {
      {kInvalidArgument, 400}, {kUnauthenticated, 401},    {kPermissionDenied, 403},
      {kNotFound, 404},        {kFailedPrecondition, 409}, {kOutOfRange, 413},
      {kAlreadyExists, 422},   {kUnavailable, 503}};
  return kStatuses.contains(code) ? kStatuses.at(code) : 500;
}

}  // namespace

HttpResponse JsonResponse(int status, const google::protobuf::Message& message) {
  const absl::StatusOr<std::string> json = ToJson(message);
  if (!json.ok()) return {.status = 500, .body = R"({"error":"cannot write the answer"})"};
  return {.status = status, .body = *json + '\n'};
}

HttpResponse ErrorResponse(int status, std::string_view message) {
  v1::ServiceError error;
  error.set_error(Abbreviate(ToValidUtf8(message), 1000));
  return JsonResponse(status, error);
}

HttpResponse ErrorResponse(const absl::Status& error) {
  return ErrorResponse(HttpStatus(error.code()), Message(error));
}

HttpResponse TryLater(std::string_view message, std::chrono::seconds wait) {
  HttpResponse response = ErrorResponse(429, message);
  response.headers.emplace_back("Retry-After", std::to_string(wait.count()));
  return response;
}

}  // namespace patchvet::service
