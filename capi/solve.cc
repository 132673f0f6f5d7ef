// The C ABI of the jobs that ask a generator.
#include "base/text.h"
#include "patchvet/eval.h"
#include "shim.h"

namespace patchvet::capi {
namespace {

class CallbackGenerator final : public Generator {
 public:
  explicit CallbackGenerator(const patchvet_call* call) : call_(call) {}

  Generator* IfGiven() { return call_ != nullptr && call_->generator != nullptr ? this : nullptr; }

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const std::string json, ToJson(request));
    patchvet_reply reply{stop};
    call_->generator(call_->generator_user, json.c_str(), &reply);
    RETURN_IF_ERROR(reply.error);
    if (!reply.answered) return Unavailable("the generator gave no reply");
    return std::move(reply.message);
  }

 private:
  const patchvet_call* call_;
};

}  // namespace
}  // namespace patchvet::capi

using patchvet::capi::Change;

patchvet_error* patchvet_solve(patchvet_engine* engine, const char* request_json,
                               patchvet_call* call, patchvet_buffer** out_solution_json) {
  patchvet::capi::CallbackGenerator generator(call);
  const auto job = [&](patchvet::Engine& inner, const auto& request, const auto& inner_call) {
    return inner.Solve(request, generator.IfGiven(), inner_call);
  };
  return patchvet::capi::Perform(engine, request_json, call, out_solution_json, job);
}

patchvet_error* patchvet_evaluate(patchvet_engine* engine, const char* request_json,
                                  patchvet_call* call, patchvet_buffer** out_summary_json) {
  patchvet::capi::CallbackGenerator generator(call);
  const auto job = [&](patchvet::Engine& inner, const auto& request, const auto& inner_call) {
    return patchvet::Evaluate(inner, request, generator.IfGiven(), inner_call);
  };
  return patchvet::capi::Perform<patchvet::v1::EvalRequest>(engine, request_json, call,
                                                            out_summary_json, job);
}

patchvet_error* patchvet_rewards(patchvet_engine* engine, const char* request_json,
                                 patchvet_call* call, patchvet_buffer** out_rewards_json) {
  return patchvet::capi::Perform<patchvet::v1::RewardRequest>(
      engine, request_json, call, out_rewards_json, patchvet::ComputeRewards);
}

void patchvet_call_set_generator(patchvet_call* call, patchvet_generator_callback callback,
                                 void* user) {
  if (call == nullptr) return;
  call->generator = callback;
  call->generator_user = user;
}

void patchvet_reply_set_text(patchvet_reply* reply, const void* text, size_t size) {
  Change(reply, [&] {
    if (text == nullptr && size != 0) return patchvet::InvalidArgument("the reply's text is NULL");
    reply->message.set_text(patchvet::ToValidUtf8({static_cast<const char*>(text), size}));
    reply->answered = true;
    return absl::OkStatus();
  });
}

void patchvet_reply_set_metadata(patchvet_reply* reply, const char* reply_json) {
  Change(reply, [&] {
    patchvet::v1::Reply metadata;
    RETURN_IF_ERROR(patchvet::FromJson(reply_json != nullptr ? reply_json : "",
                                       "the reply's metadata", metadata));
    reply->message.MergeFrom(metadata);
    reply->answered = true;
    return absl::OkStatus();
  });
}

void patchvet_reply_set_error(patchvet_reply* reply, const char* message, int too_long) {
  Change(reply, [&] {
    const std::string text = patchvet::ToValidUtf8(message != nullptr ? message : "");
    if (reply->of_gate) return absl::UnavailableError(text);
    return patchvet::Error(
        too_long != 0 ? absl::StatusCode::kOutOfRange : absl::StatusCode::kUnavailable,
        "the generator failed: {}", text);
  });
}

int patchvet_reply_cancelled(const patchvet_reply* reply) {
  return reply == nullptr || reply->stop.stop_requested() ? 1 : 0;
}
