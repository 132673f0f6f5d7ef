#include "workspace/cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <thread>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "workspace/cache_use.h"

namespace patchvet {
namespace {

// A change of layout takes a new name, and leaves the old folder to older versions.
constexpr std::string_view kLayoutFolder = "cache-1";

}  // namespace

CacheDraft::~CacheDraft() {
  if (folder_) RemoveTree(path_).IgnoreError();
}

Cache::Cache(std::string root) : root_(std::move(root)), use_(std::make_shared<CacheUse>()) {}

absl::StatusOr<Cache> Cache::Open(const std::string& home) {
  const std::string folder = home.empty() ? UserFolder("XDG_CACHE_HOME", ".cache") : home;
  if (folder.empty()) {
    return InvalidArgument("there is no place for the cache: set PATCHVET_HOME or HOME");
  }
  // Closed to other users: it holds copies of private code, and results that are believed.
  const std::string root = JoinPath(folder, kLayoutFolder);
  absl::Status made = MakeFolders(root, 0700);
  struct stat info{};
  if (made.ok() && (stat(root.c_str(), &info) != 0 || info.st_uid != geteuid())) {
    made = Unavailable("{} belongs to another user", root);
  }
  for (const char* name :
       {"layers", "layers/live", "scratch", "objects", "values", "drafts", "locks", "sizes"}) {
    if (!made.ok()) break;
    const std::string path = JoinPath(root, name);
    made = MakeFolders(path);
    chmod(path.c_str(), 0755);  // Whatever the umask: the sandbox's user passes through.
  }
  if (!made.ok()) {
    return InvalidArgument("cannot use the cache ({}); set PATCHVET_HOME to a writable folder",
                           Message(made));
  }
  ASSIGN_OR_RETURN(std::string real_root, RealPath(root));
  Cache cache(std::move(real_root));
  cache.RemoveAbandonedDrafts();
  return cache;
}

// A draft's maker holds a lock on it from just after its creation, until it is done or dies.
void Cache::RemoveAbandonedDrafts() const {
  constexpr time_t kSecondsToLock = 10;
  for (const std::string& folder :
       {root_ + "/drafts", JoinPath(LayerFolder(), kLiveLayersFolder)}) {
    for (const std::string& name : ListFolder(folder)) {
      const std::string path = JoinPath(folder, name);
      const UniqueFd draft(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      struct stat info{};
      if (draft && fstat(draft.get(), &info) == 0 &&
          time(nullptr) - info.st_mtime > kSecondsToLock &&
          flock(draft.get(), LOCK_EX | LOCK_NB) == 0) {
        RemoveTree(path).IgnoreError();
      }
    }
  }
}

bool Cache::HasLayer(const std::string& name) const {
  absl::StatusOr<CacheUse::Hold> hold = use_->Take(JoinPath(LayerFolder(), name));
  if (!hold.ok()) return false;
  use_->Reserve(*std::move(hold));
  return true;
}

absl::StatusOr<CacheDraft> Cache::NewDraft() const {
  ASSIGN_OR_RETURN(const Sandbox::User owner, Sandbox::Owner());
  std::string path = fmt::format("{}/drafts/{}", root_, RandomHex(8));
  RETURN_IF_ERROR(MakeFolders(path));
  UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  CacheDraft draft(std::move(path), std::move(folder), owner);
  if (draft.folder() < 0 || fchmod(draft.folder(), 0755) != 0 ||
      fchown(draft.folder(), owner.uid, owner.gid) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", draft.path());
  }
  flock(draft.folder(), LOCK_SH);
  return draft;
}

absl::Status Cache::AddLayer(const std::string& name,
                             const std::function<absl::Status(LayerWriter&)>& fill) const {
  ASSIGN_OR_RETURN(CacheDraft draft, NewDraft());
  LayerWriter writer(draft.folder(), draft.owner());
  RETURN_IF_ERROR(fill(writer));
  return AddLayer(name, std::move(draft));
}

absl::Status Cache::AddLayer(const std::string& name, CacheDraft draft) const {
  const std::string path = JoinPath(LayerFolder(), name);
  // If another maker was faster, its layer is as good.
  constexpr int kTries = 3;  // That one may be evicted just then.
  for (int tries = 0; tries < kTries; ++tries) {
    if (HasLayer(name)) return absl::OkStatus();
    if (renameat2(AT_FDCWD, draft.path().c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0 ||
        (errno == EINVAL && rename(draft.path().c_str(), path.c_str()) == 0)) {
      // The draft's lock went with it, and keeps it until it is reserved.
      const CacheLock lock(std::move(draft.folder_));
      use_->NoteNewLayer(name);
      return HasLayer(name) ? absl::OkStatus() : Unavailable("cannot open the layer {}", path);
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
      return ErrnoError("cannot add a layer to {}", LayerFolder());
    }
  }
  return Unavailable("cannot open the layer {}", path);
}

absl::StatusOr<std::shared_ptr<const void>> Cache::Hold(
    const std::vector<std::string>& layers) const {
  auto held = std::make_shared<std::vector<CacheUse::Hold>>();
  for (const std::string& name : layers) {
    ASSIGN_OR_RETURN(held->emplace_back(), use_->Take(JoinPath(LayerFolder(), name)));
    use_->Redeem(held->back());
  }
  return held;
}

absl::StatusOr<Cache::Objects> Cache::HoldObjects(const std::string& project) const {
  const std::string folder = JoinPath(ObjectFolder(), KeyBuilder().Add(project).Key());
  while (true) {
    absl::StatusOr<CacheUse::Hold> hold = use_->Take(folder);
    if (hold.ok()) {
      return Objects{folder, *std::move(hold),
                     [use = use_](uint64_t bytes) { use->NoteNewFile(bytes); }};
    }
    if (!absl::IsNotFound(hold.status())) return hold.status();
    RETURN_IF_ERROR(MakeFolders(folder));
  }
}

std::optional<std::string> Cache::Get(const std::string& name) const {
  const UniqueFd file(open(fmt::format("{}/values/{}", root_, name).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  futimens(file.get(), nullptr);  // Its last use.
  absl::StatusOr<std::string> value = ReadAll(file.get());
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

absl::Status Cache::Put(const std::string& name, std::string_view value) const {
  const std::string draft = fmt::format("{}/drafts/{}", root_, RandomHex(8));
  absl::Status status = WriteFile(draft, value, 0600);
  if (status.ok() && rename(draft.c_str(), fmt::format("{}/values/{}", root_, name).c_str()) != 0) {
    status = ErrnoError("cannot write to the cache {}", root_);
  }
  if (status.ok()) {
    use_->NoteNewFile(value.size());
  } else {
    unlink(draft.c_str());
  }
  return status;
}

CacheLock::~CacheLock() {
  if (file_) flock(file_.get(), LOCK_UN);
}

absl::StatusOr<CacheLock> Cache::Lock(const std::string& name, const std::stop_token& stop) const {
  const std::string path = fmt::format("{}/locks/{}", root_, name);
  while (true) {
    UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file) return ErrnoError("cannot create {}", path);
    while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      if (stop.stop_requested()) return Cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    // Else it was swept away just before we locked it.
    if (IsStillAt(file.get(), path)) return CacheLock(std::move(file));
  }
}

}  // namespace patchvet
