#include "job/calls.h"

namespace patchvet {

absl::Status Refuse(const v1::Request& request, std::string_view job,
                    std::initializer_list<const char*> names) {
  const auto* reflection = v1::Request::GetReflection();
  for (const char* name : names) {
    const auto* field = v1::Request::descriptor()->FindFieldByName(name);
    if (field->is_repeated() ? reflection->FieldSize(request, field) > 0
                             : reflection->HasField(request, field)) {
      return InvalidArgument("`{}` has no use for `{}`", job, name);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRunRequest(const v1::Request& request) {
  RETURN_IF_ERROR(
      Refuse(request, "run",
             {"require", "select", "test_patch", "test_command", "fail_fast", "exclude", "edits",
              "dry_run", "may_change", "hidden_tests", "intent", "review", "coverage", "mutations",
              "test_reports", "test_patch_text", "hidden_tests_text", "affected"}));
  return request.command().empty() ? InvalidArgument("no command to run") : absl::OkStatus();
}

void Announce(const Call& call, const char* stage) {
  if (!call.on_progress) return;
  v1::Progress progress;
  progress.set_stage(stage);
  call.on_progress(progress);
}

}  // namespace patchvet
