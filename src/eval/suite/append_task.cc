#include "eval/suite/append_task.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/rows.h"

namespace patchvet::eval {
namespace {

// People read and edit these files, and a request has sixty fields.
absl::StatusOr<std::string> WithoutDefaults(std::string_view json) {
  constexpr std::string_view kDefaults[] = {R"("")", "[]", "{}", "0", "false"};
  ASSIGN_OR_RETURN(const std::vector<JsonMember> members, JsonMembers(json));
  JsonObject object;
  for (const JsonMember& member : members) {
    if (member.key == "request") {
      ASSIGN_OR_RETURN(const std::string request, WithoutDefaults(member.value));
      object.Add(member.key, request);
    } else if (std::ranges::count(kDefaults, member.value) == 0) {
      object.Add(member.key, member.value);
    }
  }
  return object.Text();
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

absl::StatusOr<std::optional<std::string>> AppendTask(const std::string& path,
                                                      const v1::Task& task) {
  const auto cannot_write = [&](const absl::Status& why) {
    return InvalidArgument("cannot add the task: {}", Message(why));
  };
  ASSIGN_OR_RETURN(const std::string json, ToJson(task));
  ASSIGN_OR_RETURN(std::string line, WithoutDefaults(json));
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
