// The C ABI of gates that are callbacks.
#include "base/text.h"
#include "shim.h"

namespace patchvet::capi {
namespace {

v1::GateFile GateFileOf(const ChangedFile& changed) {
  v1::GateFile file;
  file.set_path(ToValidUtf8(changed.path));
  if (changed.before != nullptr) file.set_before(ToValidUtf8(changed.before->content));
  if (changed.after != nullptr) file.set_after(ToValidUtf8(changed.after->content));
  uint32_t number = 0;
  for (const std::string_view text : Lines(file.after())) {
    ++number;
    if (!changed.Adds(number, number)) continue;
    v1::AddedLine& line = *file.add_added_lines();
    line.set_number(number);
    line.set_text(std::string(text));
  }
  return file;
}

class CallbackGate final : public Gate {
 public:
  CallbackGate(std::string name, patchvet_gate_callback callback, void* user, std::stop_token stop)
      : name_(std::move(name)), callback_(callback), user_(user), stop_(std::move(stop)) {}

  std::string_view Name() const override { return name_; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    v1::GateRequest request;
    request.set_gate(name_);
    request.set_project(ToValidUtf8(input.project));
    for (const ChangedFile& changed : input.files) *request.add_files() = GateFileOf(changed);
    ASSIGN_OR_RETURN(const std::string json, ToJson(request));
    patchvet_reply reply{.stop = stop_, .of_gate = true};
    callback_(user_, json.c_str(), &reply);
    if (stop_.stop_requested()) return Cancelled();
    if (!reply.error.ok())
      return Error(reply.error.code(), "the gate `{}` failed: {}", name_, Message(reply.error));
    if (!reply.findings) return Unavailable("the gate `{}` gave no reply", name_);
    return std::vector(reply.findings->findings().begin(), reply.findings->findings().end());
  }

 private:
  const std::string name_;
  const patchvet_gate_callback callback_;
  void* const user_;
  const std::stop_token stop_;
};

}  // namespace
}  // namespace patchvet::capi

patchvet_error* patchvet_call_add_gate(patchvet_call* call, const char* name,
                                       patchvet_gate_callback callback, void* user) {
  return patchvet::capi::Boundary([&]() -> absl::Status {
    RETURN_IF_ERROR(patchvet::capi::CheckHandle(call));
    if (name == nullptr || *name == '\0' || !patchvet::IsValidUtf8(name) || callback == nullptr)
      return patchvet::InvalidArgument("a gate needs a name in UTF-8, and a callback");
    call->gates.push_back(std::make_shared<patchvet::capi::CallbackGate>(name, callback, user,
                                                                         call->stop.get_token()));
    return absl::OkStatus();
  });
}

void patchvet_reply_set_findings(patchvet_reply* reply, const char* gate_reply_json) {
  patchvet::capi::Change(reply, [&] {
    return patchvet::FromJson(gate_reply_json != nullptr ? gate_reply_json : "", "its reply",
                              reply->findings.emplace());
  });
}
