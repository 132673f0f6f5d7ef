#include "shim.h"

#include "base/text.h"

namespace patchvet::capi {
namespace {

int CodeOf(const absl::Status& status, Missing missing) {
  if (absl::IsCancelled(status)) return PATCHVET_CANCELLED;
  if (absl::IsInvalidArgument(status)) return PATCHVET_INVALID_ARGUMENT;
  if (absl::IsNotFound(status) && missing == Missing::kIsNotFound) return PATCHVET_NOT_FOUND;
  return absl::IsInternal(status) ? PATCHVET_INTERNAL : PATCHVET_UNAVAILABLE;
}

}  // namespace

// Short enough to need no allocation.
patchvet_error* OutOfMemory() {
  static patchvet_error error{PATCHVET_INTERNAL, "out of memory"};
  return &error;
}

patchvet_error* ErrorOf(const absl::Status& status, Missing missing) {
  if (status.ok()) return nullptr;
  return new patchvet_error{CodeOf(status, missing), ToValidUtf8(Message(status))};
}

Call CallOf(const patchvet_call* call) {
  if (call == nullptr) return {};
  Call converted{.stop = call->stop.get_token(), .input = call->input, .gates = call->gates};
  if (call->on_progress != nullptr) {
    converted.on_progress = [callback = call->on_progress,
                             user = call->progress_user](const v1::Progress& progress) {
      if (const auto json = ToJson(progress); json.ok()) callback(user, json->c_str());
    };
  }
  if (call->on_output != nullptr) {
    converted.on_output = [callback = call->on_output, user = call->output_user](
                              int stream, std::string_view bytes) {
      callback(user, stream, bytes.data(), bytes.size());
    };
  }
  return converted;
}

}  // namespace patchvet::capi
