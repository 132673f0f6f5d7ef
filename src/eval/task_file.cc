#include "eval/task_file.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include <google/protobuf/util/json_util.h>

#include "base/file_system.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "config/grants.h"
#include "config/job_settings.h"
#include "job/request_fields.h"

namespace patchvet::eval {
namespace {

// A task file may be a stranger's, like a repository's settings.
absl::Status RefuseAsks(const v1::Request& request) {
  const auto from_host = [](const std::string& entry) { return !Contains(entry, "="); };
  std::string name = FirstField(request, &v1::FieldUse::grant);
  if (Trim(request.setup()) == kDefaultSetup) name = "setup";
  if (std::ranges::any_of(request.env(), from_host)) name = "env";
  if (name.empty()) return absl::OkStatus();
  return InvalidArgument(
      "its `{}` asks something of the host, which a task may not; give that by a flag, or with "
      "--environments",
      name);
}

// A list, a keyed object, UTF-16 and gzip would all be spoilt by a line at the end.
bool TakesAnotherLine(std::string_view content, const RowFile& file) {
  const std::string text = DecodeSavedText(content);
  const auto is_a_line = [](const Row& row) {
    return row.key.empty() && !Contains(row.json, "\n");
  };
  return IsValidUtf8(content) && (Trim(text).empty() || Trim(text).starts_with('{')) &&
         std::ranges::all_of(file.rows, is_a_line);
}

}  // namespace

void StartPathsAt(const std::string& folder, v1::Request& request) {
  if (!request.repo().empty()) request.set_repo(AbsolutePath(request.repo(), folder));
  ChangePaths(request, [&](const std::string& path) { return AbsolutePath(path, folder); });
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

absl::StatusOr<std::optional<std::string>> AppendTask(const std::string& path,
                                                      const v1::Task& task) {
  const auto cannot_write = [&](const absl::Status& why) {
    return InvalidArgument("cannot add the task: {}", Message(why));
  };
  // Without the defaults: people read and edit these files, and a request has sixty fields.
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string line;
  if (!google::protobuf::util::MessageToJsonString(task, &line, options).ok())
    return absl::InternalError("cannot write the task as JSON");
  if (!Parent(path).empty()) MakeFolders(std::string(Parent(path))).IgnoreError();
  const UniqueFd fd(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (fd.get() < 0) return cannot_write(ErrnoError("{}", path));
  while (flock(fd.get(), LOCK_EX) != 0) {
    if (errno != EINTR) return cannot_write(ErrnoError("locking {}", path));
  }
  ASSIGN_OR_RETURN(const std::string content, ReadAll(fd.get()));
  const RowFile file = ParseRows(path, content);
  if (!TakesAnotherLine(content, file))
    return InvalidArgument("cannot add a task to {}, which is not plain JSONL in UTF-8", path);
  const auto same = std::ranges::find(file.rows, task.task_id(), &Row::Id);
  if (same != file.rows.end()) return same->Text("source_run");

  if (!content.empty() && !content.ends_with('\n')) line.insert(0, "\n");
  const absl::Status written = WriteAll(fd.get(), line + '\n');
  if (written.ok()) return std::nullopt;
  if (ftruncate(fd.get(), static_cast<off_t>(content.size())) != 0)
    return cannot_write(ErrnoError("{} ends in half a line", path));
  return cannot_write(written);
}

}  // namespace patchvet::eval
