#include "snapshot/cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <list>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "snapshot/cache_use.h"
#include "snapshot/checked_file.h"

namespace patchvet {
namespace {

// A change of layout takes a new name, and leaves the old folder to older versions.
constexpr std::string_view kLayoutFolder = "cache-2";

// Where a folder belongs. It fails on a folder, so one that another process has just made stays.
void RemoveFileAt(const std::string& path) { unlink(path.c_str()); }

// Returns whether any was missing.
absl::StatusOr<bool> MakeCacheFolders(const std::string& root) {
  // Closed to other users: it holds copies of private code, and results that are believed.
  struct stat info{};
  if (stat(root.c_str(), &info) != 0) RETURN_IF_ERROR(MakeFolders(root, 0700));
  if (stat(root.c_str(), &info) != 0 || info.st_uid != geteuid()) {
    return Unavailable("{} belongs to another user", root);
  }
  if ((info.st_mode & S_IRWXO) != 0) chmod(root.c_str(), 0700);
  bool missing = false;
  for (const char* name : {"layers", "layers/live", "scratch", "objects", "values", "drafts",
                           "locks", "sizes", "seals"}) {
    const std::string path = JoinPath(root, name);
    // Whatever the umask: the sandbox's user passes through.
    if (stat(path.c_str(), &info) == 0 && (info.st_mode & ~S_ISGID) == (S_IFDIR | 0755)) continue;
    missing = true;
    if (!IsFolder(path)) RemoveFileAt(path);
    RETURN_IF_ERROR(MakeFolders(path));
    chmod(path.c_str(), 0755);
  }
  return missing;
}

struct WholeLayer {
  CacheUse::Hold hold;
  FolderFingerprint fingerprint;
};

absl::StatusOr<WholeLayer> TakeLayer(const Cache& cache, const std::string& name) {
  if (name.empty() || name == kLiveLayersFolder) return NotFound("`{}` is no layer", name);
  ASSIGN_OR_RETURN(CacheUse::Hold hold, cache.use().Take(JoinPath(cache.LayerFolder(), name)));
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint,
                   cache.use().checks().Check(name, hold->folder.get()));
  return WholeLayer{std::move(hold), fingerprint};
}

class LayerInUse {
 public:
  LayerInUse(std::shared_ptr<CacheUse> cache, const std::string& name, WholeLayer layer)
      : cache_(std::move(cache)),
        hold_(std::move(layer.hold)),
        use_(cache_->checks().BeginUse(name, layer.fingerprint)) {}
  LayerInUse(const LayerInUse&) = delete;
  LayerInUse& operator=(const LayerInUse&) = delete;
  ~LayerInUse() { cache_->checks().EndUse(use_, hold_->folder.get()); }

 private:
  const std::shared_ptr<CacheUse> cache_;
  const CacheUse::Hold hold_;
  const LayerChecks::Uses::iterator use_;
};

}  // namespace

CacheDraft::~CacheDraft() {
  if (folder_) RemoveTree(path_).IgnoreError();
}

Cache::Cache(std::string root) : root_(std::move(root)), use_(std::make_shared<CacheUse>(root_)) {}

absl::StatusOr<Cache> Cache::Open(const std::string& home) {
  const std::string folder = home.empty() ? UserFolder("XDG_CACHE_HOME", ".cache") : home;
  if (folder.empty()) {
    return InvalidArgument("there is no place for the cache: set PATCHVET_HOME or HOME");
  }
  const std::string root = JoinPath(folder, kLayoutFolder);
  if (const absl::Status made = MakeCacheFolders(root).status(); !made.ok()) {
    return InvalidArgument("cannot use the cache ({}); set PATCHVET_HOME to a writable folder",
                           Message(made));
  }
  ASSIGN_OR_RETURN(std::string real_root, RealPath(root));
  Cache cache(std::move(real_root));
  cache.RemoveAbandonedDrafts();
  return cache;
}

absl::Status Cache::Restore() const {
  ASSIGN_OR_RETURN(const bool was_missing, MakeCacheFolders(root_));
  if (was_missing) use_->checks().NoteDamage();
  return absl::OkStatus();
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
  absl::StatusOr<WholeLayer> layer = TakeLayer(*this, name);
  if (!layer.ok()) return false;
  use_->Reserve(std::move(layer->hold));
  return true;
}

absl::StatusOr<CacheDraft> Cache::NewDraft() const {
  ASSIGN_OR_RETURN(const Sandbox::User owner, Sandbox::Owner());
  RETURN_IF_ERROR(Restore());
  std::string path = NewDraftPath(root_);
  RETURN_IF_ERROR(MakeFolders(path));
  UniqueFd folder = OpenFolderAt(AT_FDCWD, path);
  CacheDraft draft(std::move(path), std::move(folder), owner);
  if (draft.folder() < 0 || fchmod(draft.folder(), 0755) != 0 ||
      fchown(draft.folder(), owner.uid, owner.gid) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", draft.path());
  }
  flock(draft.folder(), LOCK_SH | LOCK_NB);
  return draft;
}

absl::Status Cache::AddLayer(const std::string& name,
                             const std::function<absl::Status(LayerWriter&)>& fill) const {
  ASSIGN_OR_RETURN(CacheDraft draft, NewDraft());
  LayerWriter writer(draft.folder(), draft.owner());
  RETURN_IF_ERROR(fill(writer));
  return Publish(name, std::move(draft), writer.files());
}

absl::Status Cache::AddLayer(const std::string& name, CacheDraft draft) const {
  return Publish(name, std::move(draft), std::nullopt);
}

absl::Status Cache::Publish(const std::string& name, CacheDraft draft,
                            std::optional<uint64_t> files) const {
  const std::string path = JoinPath(LayerFolder(), name);
  // If another maker was faster, its layer is as good.
  constexpr int kTries = 3;  // That one may be evicted just then.
  for (int tries = 0; tries < kTries; ++tries) {
    if (HasLayer(name)) return absl::OkStatus();
    RemoveFileAt(path);
    RETURN_IF_ERROR(use_->checks().Seal(name, draft.folder(), files));
    if (renameat2(AT_FDCWD, draft.path().c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0 ||
        (errno == EINVAL && rename(draft.path().c_str(), path.c_str()) == 0)) {
      // The draft's lock went with it, and keeps it until it is reserved.
      const CacheLock lock(std::move(draft.folder_));
      use_->NoteNewLayer(name);
      use_->checks().NoteAdded(path);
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
  auto held = std::make_shared<std::list<LayerInUse>>();
  for (const std::string& name : layers) {
    ASSIGN_OR_RETURN(WholeLayer layer, TakeLayer(*this, name));
    use_->Redeem(layer.hold);
    held->emplace_back(use_, name, std::move(layer));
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
    if (!absl::IsNotFound(hold.status()) && IsFolder(folder)) return hold.status();
    RETURN_IF_ERROR(Restore());
    RemoveFileAt(folder);
    RETURN_IF_ERROR(MakeFolders(folder));
  }
}

std::optional<std::string> Cache::Get(const std::string& name) const {
  const std::string path = fmt::format("{}/values/{}", root_, name);
  std::optional<std::string> value = ReadCheckedFile(path);
  if (value) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Its last use.
  return value;
}

absl::Status Cache::Put(const std::string& name, std::string_view value) const {
  const std::string path = fmt::format("{}/values/{}", root_, name);
  RETURN_IF_ERROR(WriteCheckedFile(path, NewDraftPath(root_), value));
  use_->NoteNewFile(value.size());
  use_->checks().NoteAdded(path);
  return absl::OkStatus();
}

}  // namespace patchvet
