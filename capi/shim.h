// The types behind the C ABI's handles, and the conversions that its functions share.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/json.h"
#include "patchvet/engine.h"
#include "patchvet/patchvet.h"
#include "patchvet/v1/gate.pb.h"

struct patchvet_engine {
  static constexpr const char* kName = "engine";
  std::unique_ptr<patchvet::Engine> inner;
};

struct patchvet_workspace {
  static constexpr const char* kName = "workspace";
  std::unique_ptr<patchvet::Workspace> inner;
};

struct patchvet_call {
  static constexpr const char* kName = "call";
  std::stop_source stop;
  patchvet_progress_callback on_progress = nullptr;
  void* progress_user = nullptr;
  patchvet_output_callback on_output = nullptr;
  void* output_user = nullptr;
  int input = -1;
  patchvet_generator_callback generator = nullptr;
  void* generator_user = nullptr;
  std::vector<std::shared_ptr<patchvet::Gate>> gates;
};

struct patchvet_reply {
  const std::stop_token& stop;
  patchvet::v1::Reply message;
  bool answered = false;
  absl::Status error;
  bool of_gate = false;
  std::optional<patchvet::v1::GateReply> findings;
};

struct patchvet_buffer {
  std::string bytes;
};

struct patchvet_error {
  int code = PATCHVET_INTERNAL;
  std::string message;
};

namespace patchvet::capi {

patchvet_error* OutOfMemory();

// Only of a workspace's file or a recorded run does NotFound tell the caller something that it can
// act on.
enum class Missing : bool { kIsUnavailable, kIsNotFound };
patchvet_error* ErrorOf(const absl::Status& status, Missing missing);

Call CallOf(const patchvet_call* call);

// No exception crosses into C.
patchvet_error* Boundary(const auto& work, Missing missing = Missing::kIsUnavailable) noexcept {
  try {
    absl::Status status;
    try {
      status = work();
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    return ErrorOf(status, missing);
  } catch (...) {
    return OutOfMemory();
  }
}

// The same for a reply's setters. If memory runs out, the reply counts as not given.
void Change(patchvet_reply* reply, const auto& change) noexcept {
  try {
    if (reply != nullptr) reply->error.Update(change());
  } catch (...) {
    reply->answered = false;
    reply->findings.reset();
  }
}

template <typename Handle>
absl::Status CheckHandle(const Handle* handle) {
  return handle == nullptr ? InvalidArgument("the {} is NULL", Handle::kName) : absl::OkStatus();
}

// Also clears `*out`, which is then NULL whatever goes wrong later.
template <typename Handle, typename Result>
absl::Status CheckPointers(const Handle* handle, Result** out) {
  if (out == nullptr) return InvalidArgument("the pointer for the result is NULL");
  *out = nullptr;
  return CheckHandle(handle);
}

template <typename Request = v1::Request>
absl::StatusOr<Request> RequestOf(const char* json) {
  if (json == nullptr) return InvalidArgument("the request is NULL");
  Request request;
  RETURN_IF_ERROR(FromJson(json, "the request", request));
  return request;
}

inline absl::StatusOr<std::string> BytesOf(std::string text) { return text; }
inline absl::StatusOr<std::string> BytesOf(const google::protobuf::Message& message) {
  return ToJson(message);
}

// `job` takes the engine or workspace, the request and the call, and returns a message or text.
template <typename Request = v1::Request>
patchvet_error* Perform(auto* handle, const char* request_json, const patchvet_call* call,
                        patchvet_buffer** out, const auto& job,
                        Missing missing = Missing::kIsUnavailable) {
  const auto work = [&]() -> absl::Status {
    RETURN_IF_ERROR(CheckPointers(handle, out));
    ASSIGN_OR_RETURN(const Request request, RequestOf<Request>(request_json));
    ASSIGN_OR_RETURN(auto result, job(*handle->inner, request, CallOf(call)));
    ASSIGN_OR_RETURN(std::string bytes, BytesOf(std::move(result)));
    *out = new patchvet_buffer{std::move(bytes)};
    return absl::OkStatus();
  };
  return Boundary(work, missing);
}

// For the jobs that take one patch.
auto OnPatch(auto job, const void* patch, size_t size) {
  return [=](auto& inner, const v1::Request& request,
             const Call& call) -> absl::StatusOr<v1::Verdict> {
    if (patch != nullptr) {
      return (inner.*job)(request, std::string_view(static_cast<const char*>(patch), size), call);
    }
    if (size != 0) return InvalidArgument("the patch is NULL, but its size is {}", size);
    return (inner.*job)(request, std::nullopt, call);
  };
}

}  // namespace patchvet::capi
