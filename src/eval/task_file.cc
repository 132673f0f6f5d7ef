#include "eval/task_file.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "config/grants.h"
#include "config/job_settings.h"

namespace patchvet::eval {
namespace {

// A task file may be a stranger's, like a repository's settings.
absl::Status RefuseAsks(const v1::Request& request) {
  const auto from_host = [](const std::string& entry) { return !Contains(entry, "="); };
  const std::pair<const char*, bool> asks[] = {
      {"read_only", !request.read_only().empty()},
      {"allow_hosts", !request.allow_hosts().empty()},
      {"setup_allow_hosts", !request.setup_allow_hosts().empty()},
      {"setup", Trim(request.setup()) == kUsualSetup},
      {"rootfs", !request.rootfs().empty()},
      {"config", !request.config().empty()},
      {"env", std::ranges::any_of(request.env(), from_host)},
      {"generator_command", !request.generator_command().empty()},
      {"agent_command", !request.agent_command().empty()},
      {"base_url", !request.base_url().empty()},
      {"models", !request.models().empty()},
      {"templates", !request.templates().empty()},
  };
  for (const auto& [name, asked] : asks) {
    if (!asked) continue;
    return InvalidArgument(
        "its `{}` asks something of the host, which a task may not; give that by a flag, or with "
        "--environments",
        name);
  }
  return absl::OkStatus();
}

}  // namespace

void StartPathsAt(const std::string& folder, v1::Request& request) {
  for (std::string* path :
       {request.mutable_repo(), request.mutable_config(), request.mutable_rootfs(),
        request.mutable_test_patch(), request.mutable_hidden_tests()}) {
    if (!path->empty()) *path = AbsolutePath(*path, folder);
  }
  for (std::string& path : *request.mutable_read_only()) {
    if (!path.empty()) path = AbsolutePath(path, folder);
  }
}

absl::StatusOr<v1::Task> ReadTask(const Row& row, const std::string& folder) {
  JsonObject own;
  JsonObject of_request;
  for (const JsonMember& member : row.members) {
    if (member.key == "task_id" || member.key == "instance_id") continue;
    const bool is_own = v1::Task::descriptor()->FindFieldByName(member.key) != nullptr;
    (is_own ? own : of_request).Add(member.key, member.value);
  }
  v1::Task task;
  v1::Request flat;
  RETURN_IF_ERROR(FromJson(own.Text(), "the task", task));
  RETURN_IF_ERROR(FromJson(of_request.Text(), "the task", flat));
  v1::Request& request = *task.mutable_request();
  request.MergeFrom(flat);
  RETURN_IF_ERROR(RefuseAsks(request));
  if (task.task().empty()) task.set_task(request.task());
  // These were about the run that the task may have come from.
  request.clear_task();
  request.clear_model();
  request.clear_edits();
  StartPathsAt(folder, request);
  return task;
}

}  // namespace patchvet::eval
