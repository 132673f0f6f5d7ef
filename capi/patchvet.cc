// The C ABI over the C++ API. No logic lives here.
#include "patchvet/patchvet.h"

#include <functional>
#include <new>

#include "base/json.h"
#include "base/text.h"
#include "patchvet/engine.h"

struct patchvet_engine {
  std::unique_ptr<patchvet::Engine> engine;
};

struct patchvet_call {
  std::stop_source stop;
  patchvet_progress_callback on_progress = nullptr;
  void* user = nullptr;
};

struct patchvet_buffer {
  std::string bytes;
};

struct patchvet_error {
  int code = PATCHVET_INTERNAL;
  std::string message;
};

namespace patchvet {
namespace {

// Short enough to need no allocation.
patchvet_error* OutOfMemory() {
  static patchvet_error error{PATCHVET_INTERNAL, "out of memory"};
  return &error;
}

int CodeOf(const absl::Status& status) {
  if (absl::IsCancelled(status)) return PATCHVET_CANCELLED;
  if (absl::IsInvalidArgument(status)) return PATCHVET_INVALID_ARGUMENT;
  return absl::IsInternal(status) ? PATCHVET_INTERNAL : PATCHVET_UNAVAILABLE;
}

// No exception crosses into C.
patchvet_error* Boundary(const auto& work) noexcept {
  try {
    absl::Status status;
    try {
      status = work();
    } catch (const std::exception& error) {
      status = absl::InternalError(error.what());
    }
    return status.ok() ? nullptr : new patchvet_error{CodeOf(status), ToValidUtf8(Message(status))};
  } catch (...) {
    return OutOfMemory();
  }
}

Call CallOf(const patchvet_call* call) {
  if (call == nullptr) return {};
  Call converted{.stop = call->stop.get_token()};
  if (call->on_progress != nullptr) {
    converted.on_progress = [callback = call->on_progress,
                             user = call->user](const v1::Progress& progress) {
      if (const auto json = ToJson(progress); json.ok()) callback(user, json->c_str());
    };
  }
  return converted;
}

// `job` takes the engine, the request and the call, and returns a message.
patchvet_error* Perform(patchvet_engine* engine, const char* request_json,
                        const patchvet_call* call, patchvet_buffer** out, const auto& job) {
  return Boundary([&]() -> absl::Status {
    if (out == nullptr) return InvalidArgument("the pointer for the result is NULL");
    *out = nullptr;
    if (engine == nullptr) return InvalidArgument("the engine is NULL");
    if (request_json == nullptr) return InvalidArgument("the request is NULL");
    v1::Request request;
    RETURN_IF_ERROR(FromJson(request_json, "the request", request));
    ASSIGN_OR_RETURN(const auto message, job(*engine->engine, request, CallOf(call)));
    ASSIGN_OR_RETURN(std::string json, ToJson(message));
    *out = new patchvet_buffer{std::move(json)};
    return absl::OkStatus();
  });
}

// For the jobs that take one patch.
auto OnPatch(decltype(&Engine::Verify) job, const void* patch, size_t size) {
  return [=](Engine& engine, const v1::Request& request,
             const Call& call) -> absl::StatusOr<v1::Verdict> {
    if (patch != nullptr) {
      return (engine.*job)(request, std::string_view(static_cast<const char*>(patch), size), call);
    }
    if (size != 0) return InvalidArgument("the patch is NULL, but its size is {}", size);
    return (engine.*job)(request, std::nullopt, call);
  };
}

}  // namespace
}  // namespace patchvet

using patchvet::Engine;
using patchvet::InvalidArgument;
using patchvet::OnPatch;
using patchvet::Perform;

const char* patchvet_version(void) {
  return patchvet::Version().data();
}  // NOLINT: it is a literal.

patchvet_error* patchvet_engine_new(const char* options_json, patchvet_engine** out) {
  return patchvet::Boundary([&]() -> absl::Status {
    if (out == nullptr) return InvalidArgument("the pointer for the engine is NULL");
    *out = nullptr;
    patchvet::v1::EngineOptions options;
    if (options_json != nullptr) {
      RETURN_IF_ERROR(patchvet::FromJson(options_json, "the options' text", options));
    }
    ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(options));
    *out = new patchvet_engine{std::move(engine)};
    return absl::OkStatus();
  });
}

void patchvet_engine_free(patchvet_engine* engine) { delete engine; }

patchvet_error* patchvet_verify(patchvet_engine* engine, const char* request_json,
                                const void* patch, size_t patch_size, patchvet_call* call,
                                patchvet_buffer** out_verdict_json) {
  return Perform(engine, request_json, call, out_verdict_json,
                 OnPatch(&Engine::Verify, patch, patch_size));
}

patchvet_error* patchvet_check(patchvet_engine* engine, const char* request_json, const void* patch,
                               size_t patch_size, patchvet_call* call,
                               patchvet_buffer** out_verdict_json) {
  return Perform(engine, request_json, call, out_verdict_json,
                 OnPatch(&Engine::Check, patch, patch_size));
}

patchvet_error* patchvet_apply(patchvet_engine* engine, const char* request_json, const void* patch,
                               size_t patch_size, patchvet_call* call,
                               patchvet_buffer** out_verdict_json) {
  return Perform(engine, request_json, call, out_verdict_json,
                 OnPatch(&Engine::Apply, patch, patch_size));
}

patchvet_error* patchvet_verify_many(patchvet_engine* engine, const char* request_json,
                                     const void* const* patches, const size_t* patch_sizes,
                                     size_t count, patchvet_call* call,
                                     patchvet_buffer** out_verdicts_json) {
  const auto job = [&](Engine& inner, const auto& request,
                       const auto& inner_call) -> absl::StatusOr<patchvet::v1::Verdicts> {
    if (count != 0 && (patches == nullptr || patch_sizes == nullptr)) {
      return InvalidArgument("the list of patches, or of their sizes, is NULL");
    }
    std::vector<std::string_view> texts;
    for (size_t i = 0; i < count; ++i) {
      if (patches[i] == nullptr) return InvalidArgument("patch {} is NULL", i);
      texts.emplace_back(static_cast<const char*>(patches[i]), patch_sizes[i]);
    }
    return inner.VerifyMany(request, texts, inner_call);
  };
  return Perform(engine, request_json, call, out_verdicts_json, job);
}

patchvet_error* patchvet_run(patchvet_engine* engine, const char* request_json, patchvet_call* call,
                             patchvet_buffer** out_result_json) {
  return Perform(engine, request_json, call, out_result_json, std::mem_fn(&Engine::Run));
}

patchvet_error* patchvet_doctor(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_diagnosis_json) {
  return Perform(engine, request_json, call, out_diagnosis_json, std::mem_fn(&Engine::Doctor));
}

patchvet_error* patchvet_trust(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_grant_json) {
  return Perform(engine, request_json, call, out_grant_json, std::mem_fn(&Engine::Trust));
}

patchvet_call* patchvet_call_new(void) {
  try {
    return new patchvet_call;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void patchvet_call_cancel(patchvet_call* call) {
  if (call != nullptr) call->stop.request_stop();
}

void patchvet_call_set_progress(patchvet_call* call, patchvet_progress_callback callback,
                                void* user) {
  if (call == nullptr) return;
  call->on_progress = callback;
  call->user = user;
}

void patchvet_call_free(patchvet_call* call) { delete call; }

const char* patchvet_buffer_data(const patchvet_buffer* buffer) {
  return buffer != nullptr ? buffer->bytes.c_str() : "";
}

size_t patchvet_buffer_size(const patchvet_buffer* buffer) {
  return buffer != nullptr ? buffer->bytes.size() : 0;
}

void patchvet_buffer_free(patchvet_buffer* buffer) { delete buffer; }

int patchvet_error_code(const patchvet_error* error) {
  return error != nullptr ? error->code : PATCHVET_OK;
}

const char* patchvet_error_message(const patchvet_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void patchvet_error_free(patchvet_error* error) {
  if (error != patchvet::OutOfMemory()) delete error;
}
