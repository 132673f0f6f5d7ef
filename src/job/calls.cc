#include "job/calls.h"

namespace patchvet {

absl::Status CheckRunRequest(const v1::Request& request) {
  RETURN_IF_ERROR(CheckFields(request, v1::JobKind::RUN));
  return request.command().empty() ? InvalidArgument("no command to run") : absl::OkStatus();
}

void Announce(const Call& call, const char* stage) {
  if (!call.on_progress) return;
  v1::Progress progress;
  progress.set_stage(stage);
  call.on_progress(progress);
}

}  // namespace patchvet
