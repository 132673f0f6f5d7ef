#include "cli/mcp/edit_guard.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "project/file_conventions.h"
#include "snapshot/folder_scan.h"

namespace patchvet::mcp {
namespace {

// Ignored files hold secrets, and the installed packages that judge a patch.
bool IsOutOfSight(const std::string& path, const ProjectPlace& place, const FileTree& visible) {
  if (visible.Mode(path)) return false;
  const std::string on_disk = JoinPath(place.root, path);
  if (Exists(on_disk) || ReadLink(on_disk).ok()) return true;
  for (std::string_view folder = Parent(path); !folder.empty() && !visible.Mode(folder);
       folder = Parent(folder)) {
    const auto has = [&](std::string_view name) {
      return Exists(JoinPath(JoinPath(place.root, folder), name));
    };
    if (IsToolFolder(BaseName(folder)) ||
        std::ranges::any_of(AllListed(&FileConventions::dependency_markers), has)) {
      return true;
    }
  }
  return false;
}

bool OnlyIgnoresMore(const FileChange& change) {
  if (!change.after || change.after->mode == FileMode::kSymlink) return false;
  const std::string old_text = DecodeSavedText(change.before.value_or(File{}).content);
  const std::string new_text = DecodeSavedText(change.after->content);
  const std::vector<std::string_view> before = Lines(old_text);
  const std::vector<std::string_view> after = Lines(new_text);
  const auto [removed, added] = std::ranges::mismatch(before, after);
  return removed == before.end() && std::none_of(added, after.end(), [](std::string_view line) {
           return line.starts_with('!');
         });
}

// Empty if there is none.
std::string_view Objection(const FileChange& change, const ProjectPlace& place,
                           const FileTree& visible, std::span<const std::string> server_files) {
  const std::string name = AsciiLower(BaseName(change.path));
  const auto holds_it = [&](const std::string& file) {
    return IsWithin(JoinPath(place.root, change.path), file);
  };
  if (!IsWithin(change.path, place.folder)) return "it is outside the project's folder";
  if (name == kSettingsFileName || std::ranges::any_of(server_files, holds_it)) {
    return "it decides how patches are judged, so only the user may change it";
  }
  if (IsOutOfSight(change.path, place, visible)) {
    return "git ignores it, or it belongs to the installed packages";
  }
  if (name == ".gitignore" && !OnlyIgnoresMore(change)) {
    return "patterns may only be added at its end, and none with `!`, so that ignored files stay "
           "so";
  }
  return {};
}

}  // namespace

absl::Status GuardEdit(const ChangeSet& changes, const ProjectPlace& place, const FileTree& visible,
                       std::span<const std::string> server_files) {
  for (const FileChange& change : changes) {
    if (const auto why = Objection(change, place, visible, server_files); !why.empty()) {
      return InvalidArgument("nothing was written, because of {}: {}",
                             RelativePath(change.path, place.folder), why);
    }
  }
  return absl::OkStatus();
}

}  // namespace patchvet::mcp
