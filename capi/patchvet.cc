// The C ABI over the C++ API. No logic lives here.
#include "patchvet/patchvet.h"

#include <functional>
#include <new>

#include "shim.h"

using patchvet::Engine;
using patchvet::InvalidArgument;
using patchvet::capi::Boundary;
using patchvet::capi::OnPatch;
using patchvet::capi::Perform;

const char* patchvet_version(void) {
  return patchvet::Version().data();
}  // NOLINT: it is a literal.

patchvet_error* patchvet_engine_new(const char* options_json, patchvet_engine** out) {
  return Boundary([&]() -> absl::Status {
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

patchvet_error* patchvet_backtest(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_backtest_json) {
  const auto job = [](Engine& inner, const v1::Request& request, const Call& inner_call) {
    return inner.Backtest(request, inner_call);
  };
  return Perform(engine, request_json, call, out_backtest_json, job);
}

patchvet_error* patchvet_doctor(patchvet_engine* engine, const char* request_json,
                                patchvet_call* call, patchvet_buffer** out_diagnosis_json) {
  return Perform(engine, request_json, call, out_diagnosis_json, std::mem_fn(&Engine::Doctor));
}

patchvet_error* patchvet_trust(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_grant_json) {
  return Perform(engine, request_json, call, out_grant_json, std::mem_fn(&Engine::Trust));
}

patchvet_error* patchvet_cache(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_report_json) {
  return Perform<patchvet::v1::CacheRequest>(engine, request_json, call, out_report_json,
                                             std::mem_fn(&Engine::ManageCache));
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
  call->progress_user = user;
}

void patchvet_call_set_output(patchvet_call* call, patchvet_output_callback callback, void* user) {
  if (call == nullptr) return;
  call->on_output = callback;
  call->output_user = user;
}

void patchvet_call_set_input(patchvet_call* call, int descriptor) {
  if (call != nullptr) call->input = descriptor;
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
  if (error != patchvet::capi::OutOfMemory()) delete error;
}
