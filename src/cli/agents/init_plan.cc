#include "cli/agents/init_plan.h"

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/status.h"
#include "edit/edit.h"

namespace patchvet::cli {

// Named after what `init` wrote, it holds what was there before.
std::string InitPlan::RecordOf(const std::string& path, const std::string& content) const {
  return JoinPath(records_, KeyBuilder().Add(path).Add(content).Key());
}

void InitPlan::Edit(const std::string& path, const SettingsFile::Edit& edit) {
  const auto change = [&]() -> absl::Status {
    const std::string whole = JoinPath(root_, path);
    for (std::string_view part = path; !part.empty(); part = Parent(part)) {
      if (ReadLink(JoinPath(root_, part)).ok()) return InvalidArgument("{} is a link", part);
    }
    if (!files_.contains(path)) {
      std::optional<File> before;
      if (Exists(whole)) {
        ASSIGN_OR_RETURN(before.emplace().content, ReadFile(whole, kLargestSettingsFile));
        if (IsExecutableFile(whole)) before->mode = FileMode::kExecutable;
      }
      files_[path] = {path, before, before};
    }
    std::optional<File>& file = files_[path].after;
    File now = file.value_or(File());
    ASSIGN_OR_RETURN(std::string text, edit(now.content));
    if (text == now.content) return absl::OkStatus();
    now.content = std::move(text);
    file = now.content.empty() ? std::nullopt : std::optional(std::move(now));
    return absl::OkStatus();
  };
  if (const absl::Status status = change(); !status.ok()) {
    std::string note = fmt::format("{} is left to you: {}", path, Message(status));
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
}

void InitPlan::Remove(const SettingsFile& file) {
  Edit(file.path, [&](std::string text) {
    // Each run of `init` that changed it has left a record.
    for (int runs = 0; runs < 100; ++runs) {
      absl::StatusOr<std::string> earlier = ReadFile(RecordOf(file.path, text));
      if (!earlier.ok()) break;
      text = *std::move(earlier);
    }
    return file.remove(text);
  });
}

ChangeSet InitPlan::Changes() const {
  ChangeSet changes;
  for (const auto& [path, change] : files_) {
    if (change.before != change.after) changes.push_back(change);
  }
  return changes;
}

absl::Status InitPlan::Write(bool is_undoing) const {
  const ChangeSet changes = Changes();
  RETURN_IF_ERROR(MakeFolders(records_, 0700));
  for (const FileChange& change : changes) {
    if (is_undoing || !change.after) continue;
    RETURN_IF_ERROR(WritePrivateFile(RecordOf(change.path, change.after->content),
                                     change.before.value_or(File()).content));
  }
  RETURN_IF_ERROR(WriteChanges(root_, changes));
  return is_undoing ? RemoveTree(records_) : absl::OkStatus();
}

}  // namespace patchvet::cli
