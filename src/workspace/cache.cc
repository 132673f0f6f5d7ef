#include "workspace/cache.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <thread>

#include <absl/cleanup/cleanup.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet {
namespace {

// A change of layout takes a new name, and leaves the old folder to older versions.
constexpr std::string_view kLayoutFolder = "cache-1";

}  // namespace

absl::StatusOr<int> LayerWriter::OpenFolder(std::string_view path) {
  if (path.empty()) return root_;
  if (open_folder_ && path == open_path_) return open_folder_.get();
  auto folder = OpenBeneath(root_, std::string(path), O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) {
    ASSIGN_OR_RETURN(const int parent, OpenFolder(Parent(path)));
    const std::string name(BaseName(path));
    if (mkdirat(parent, name.c_str(), 0755) != 0) return ErrnoError("cannot create {}", path);
    ASSIGN_OR_RETURN(folder, OpenBeneath(parent, name, O_RDONLY | O_DIRECTORY));
    if (fchmod(folder->get(), 0755) != 0 || fchown(folder->get(), owner_.uid, owner_.gid) != 0) {
      return ErrnoError("cannot hand {} to the sandbox's user", path);
    }
  }
  open_folder_ = *std::move(folder);
  open_path_ = path;
  return open_folder_.get();
}

absl::Status LayerWriter::AddFolder(std::string_view path) { return OpenFolder(path).status(); }

absl::Status LayerWriter::AddFile(std::string_view path, FileMode mode, std::string_view content) {
  ASSIGN_OR_RETURN(const int folder, OpenFolder(Parent(path)));
  const std::string name(BaseName(path));
  if (mode == FileMode::kSymlink) {
    if (symlinkat(std::string(content).c_str(), folder, name.c_str()) != 0) {
      return ErrnoError("cannot create the link {}", path);
    }
  } else {
    const UniqueFd file(
        openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file || fchmod(file.get(), static_cast<mode_t>(mode) & 0755) != 0) {
      return ErrnoError("cannot create {}", path);
    }
    RETURN_IF_ERROR(WriteAll(file.get(), content));
  }
  constexpr std::array<timespec, 2> kTimes = {{{kLayerTime, 0}, {kLayerTime, 0}}};
  if (utimensat(folder, name.c_str(), kTimes.data(), AT_SYMLINK_NOFOLLOW) != 0 ||
      fchownat(folder, name.c_str(), owner_.uid, owner_.gid, AT_SYMLINK_NOFOLLOW) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", path);
  }
  return absl::OkStatus();
}

absl::Status LayerWriter::AddWhiteout(std::string_view path) {
  ASSIGN_OR_RETURN(const int folder, OpenFolder(Parent(path)));
  if (mknodat(folder, std::string(BaseName(path)).c_str(), S_IFCHR, 0) == 0) return {};
  return ErrnoError("cannot hide {}", path);
}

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
  for (const char* name : {"layers", "scratch", "objects", "values", "drafts", "locks"}) {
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
  for (const std::string& name : ListFolder(root_ + "/drafts")) {
    const std::string path = fmt::format("{}/drafts/{}", root_, name);
    const UniqueFd draft(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat info{};
    if (draft && fstat(draft.get(), &info) == 0 && time(nullptr) - info.st_mtime > kSecondsToLock &&
        flock(draft.get(), LOCK_EX | LOCK_NB) == 0) {
      RemoveTree(path).IgnoreError();
    }
  }
}

bool Cache::HasLayer(const std::string& name) const {
  return IsFolder(JoinPath(LayerFolder(), name));
}

absl::Status Cache::AddLayer(const std::string& name,
                             const std::function<absl::Status(LayerWriter&)>& fill) const {
  ASSIGN_OR_RETURN(const Sandbox::User owner, Sandbox::Owner());
  const std::string draft = fmt::format("{}/drafts/{}", root_, RandomHex(8));
  RETURN_IF_ERROR(MakeFolders(draft));
  const absl::Cleanup discard = [&] { RemoveTree(draft).IgnoreError(); };
  const UniqueFd folder(open(draft.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fchmod(folder.get(), 0755) != 0 ||
      fchown(folder.get(), owner.uid, owner.gid) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", draft);
  }
  flock(folder.get(), LOCK_SH);

  LayerWriter writer(folder.get(), owner);
  RETURN_IF_ERROR(fill(writer));
  // If another maker was faster, its layer is as good.
  if (HasLayer(name) || rename(draft.c_str(), JoinPath(LayerFolder(), name).c_str()) == 0 ||
      errno == ENOTEMPTY || errno == EEXIST) {
    return absl::OkStatus();
  }
  return ErrnoError("cannot add a layer to {}", LayerFolder());
}

absl::StatusOr<std::shared_ptr<const void>> Cache::Hold(
    const std::vector<std::string>& layers) const {
  auto held = std::make_shared<std::vector<UniqueFd>>();
  for (const std::string& name : layers) {
    const UniqueFd& folder = held->emplace_back(
        open(JoinPath(LayerFolder(), name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder || flock(folder.get(), LOCK_SH) != 0)
      return ErrnoError("cannot hold the layer {}", name);
  }
  return held;
}

std::optional<std::string> Cache::Get(const std::string& name) const {
  absl::StatusOr<std::string> value = ReadFile(fmt::format("{}/values/{}", root_, name));
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

absl::Status Cache::Put(const std::string& name, std::string_view value) const {
  const std::string draft = fmt::format("{}/drafts/{}", root_, RandomHex(8));
  absl::Status status = WriteFile(draft, value, 0600);
  if (status.ok() && rename(draft.c_str(), fmt::format("{}/values/{}", root_, name).c_str()) != 0) {
    status = ErrnoError("cannot write to the cache {}", root_);
  }
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

CacheLock::~CacheLock() {
  if (file_) flock(file_.get(), LOCK_UN);
}

absl::StatusOr<CacheLock> Cache::Lock(const std::string& name, const std::stop_token& stop) const {
  const std::string path = fmt::format("{}/locks/{}", root_, name);
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return ErrnoError("cannot create {}", path);
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (stop.stop_requested()) return Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return CacheLock(std::move(file));
}

}  // namespace patchvet
