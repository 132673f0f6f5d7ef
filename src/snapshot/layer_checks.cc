#include "snapshot/layer_checks.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "snapshot/cache_use.h"

namespace patchvet {

std::string LayerChecks::SealPath(const std::string& name,
                                  const FolderFingerprint& fingerprint) const {
  return fmt::format("{}/seals/{}.{:x}", root_, name, fingerprint.hash);
}

std::string LayerChecks::LayerPath(std::string_view name) const {
  return fmt::format("{}/layers/{}", root_, name);
}

absl::Status LayerChecks::Seal(const std::string& name, int draft, std::optional<uint64_t> files) {
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint, FingerprintOf(draft));
  if (files && fingerprint.files != files) {
    NoteDamage();
    return Unavailable("files were removed from the cache {} as they were written", root_);
  }
  return WriteFile(SealPath(name, fingerprint), "");
}

void LayerChecks::RemoveUnusedSeals() const {
  constexpr time_t kSecondsToAppear = 60;
  for (const std::string& name : ListFolder(root_ + "/seals")) {
    const std::string path = fmt::format("{}/seals/{}", root_, name);
    struct stat info{};
    if (!Exists(LayerPath(name.substr(0, name.rfind('.')))) && lstat(path.c_str(), &info) == 0 &&
        time(nullptr) - info.st_mtime > kSecondsToAppear) {
      unlink(path.c_str());
    }
  }
}

absl::StatusOr<FolderFingerprint> LayerChecks::Check(const std::string& name, int folder) {
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint, fingerprints_.Of(folder));
  if (!Exists(SealPath(name, fingerprint))) {
    NoteDamage();
    if (IsStillAt(folder, LayerPath(name))) MoveToDrafts(root_, LayerPath(name));
    return NotFound("the layer {} was damaged", LayerPath(name));
  }
  constexpr size_t kMostRemembered = 100'000;
  const std::lock_guard lock(mutex_);
  if (last_seen_.size() == kMostRemembered) {
    last_seen_.clear();
    NoteDamage();
  }
  // Another process may have found it damaged, and made it again.
  FolderFingerprint& last = last_seen_.try_emplace(name, fingerprint).first->second;
  if (std::exchange(last, fingerprint) != fingerprint) NoteDamage();
  return fingerprint;
}

LayerChecks::Uses::iterator LayerChecks::BeginUse(const std::string& name,
                                                  const FolderFingerprint& fingerprint) {
  const std::lock_guard lock(mutex_);
  return uses_.insert(uses_.end(), {name, fingerprint});
}

void LayerChecks::EndUse(Uses::iterator use, int folder) {
  const bool is_whole = IsStillAt(folder, LayerPath(use->name)) &&
                        fingerprints_.Of(folder).value_or(use->fingerprint) == use->fingerprint;
  const std::lock_guard lock(mutex_);
  const std::vector<std::string> added = std::move(use->added);
  uses_.erase(use);
  if (is_whole) return;
  ++spoiled_uses_;
  NoteDamage();
  for (const std::string& path : added) {
    // To take a layer from its user would spoil that use in turn.
    if (std::ranges::count(uses_, BaseName(path), &Use::name) == 0) MoveToDrafts(root_, path);
  }
}

void LayerChecks::NoteAdded(const std::string& path) {
  const std::lock_guard lock(mutex_);
  for (Use& use : uses_) use.added.push_back(path);
}

}  // namespace patchvet
