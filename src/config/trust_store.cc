#include "config/trust_store.h"

#include <sys/stat.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet {
namespace {

// With the project's path, for a person who looks through the folder.
std::string RecordOf(const std::string& project, const std::string& key) {
  return fmt::format("{}\n{}\n", key, project);
}

}  // namespace

TrustStore::TrustStore(const std::string& home)
    // With no home at all, a relative path would look for grants in the repository itself.
    : folder_((home.empty() ? UserFolder("XDG_CONFIG_HOME", ".config") : home) + "/trusted") {}

std::string TrustStore::FileFor(const std::string& project) const {
  return JoinPath(folder_, KeyBuilder().Add(project).Key());
}

bool TrustStore::Holds(const std::string& project, const std::string& key) const {
  const UniqueFd file(open(FileFor(project).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  struct stat info{};
  return file && fstat(file.get(), &info) == 0 && info.st_uid == geteuid() &&
         ReadAll(file.get()).value_or("") == RecordOf(project, key);
}

// A record that is cut short matches nothing, so it needs no rename to be safe.
absl::Status TrustStore::Record(const std::string& project, const std::string& key) const {
  RETURN_IF_ERROR(MakeFolders(folder_, 0700));
  return WriteFile(FileFor(project), RecordOf(project, key), 0600);
}

absl::Status TrustStore::Revoke(const std::string& project) const {
  return RemoveTree(FileFor(project));
}

}  // namespace patchvet
