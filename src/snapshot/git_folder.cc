#include "snapshot/git_folder.h"

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Follows a file that holds a path, as `.git` does in a linked worktree or a submodule.
std::string FollowPointer(const std::string& file, std::string_view prefix) {
  const std::string text = ReadFile(file, 4096).value_or("");
  if (text.empty() || !text.starts_with(prefix)) return "";
  const std::string_view target = Trim(std::string_view(text).substr(prefix.size()));
  return RealPath(target.starts_with('/') ? std::string(target) : JoinPath(Parent(file), target))
      .value_or("");
}

}  // namespace

std::string GitFolderOf(const std::string& checkout) {
  const std::string path = JoinPath(checkout, ".git");
  return Exists(path + "/HEAD") ? path : FollowPointer(path, "gitdir:");
}

std::string CommonFolderOf(const std::string& git_folder) {
  const std::string common = FollowPointer(git_folder + "/commondir", "");
  return common.empty() ? git_folder : common;
}

std::string ObjectFolderOf(const std::string& git_folder) {
  return JoinPath(CommonFolderOf(git_folder), "objects");
}

}  // namespace patchvet
