#include "workspace/store.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "project/file_conventions.h"
#include "snapshot/cache_use.h"

namespace patchvet::scratch {
namespace {

constexpr uint64_t kBytesOfAnEntry = 512;
// With the cache's own path before it, a path must still be one that the kernel takes.
constexpr size_t kLongestStoredPath = 3000;
constexpr int kDeepest = 128;

struct Measurer {
  uint64_t most_bytes;
  bool open_up;
  Extent extent;

  absl::Status Visit(int folder, const std::string& folder_path, int depth) {
    for (const std::string& name : ListFolder(".", folder)) {
      const std::string path = JoinPath(folder_path, name);
      if (depth > kDeepest || path.size() > kLongestStoredPath) {
        return absl::ResourceExhaustedError("its folders are nested too deeply");
      }
      struct stat info{};
      if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) {
        return ErrnoError("cannot look at {}", path);
      }
      const bool is_folder = S_ISDIR(info.st_mode);
      const bool is_file = S_ISREG(info.st_mode);
      ++extent.entries;
      extent.bytes += kBytesOfAnEntry + (is_file ? static_cast<uint64_t>(info.st_size) : 0);
      if (extent.bytes > most_bytes) {
        return Error(absl::StatusCode::kResourceExhausted, "it is more than the disk limit of {}",
                     FormatSize(most_bytes));
      }
      const mode_t needed = is_folder ? S_IRUSR | S_IXUSR : is_file ? S_IRUSR : 0;
      if (open_up && (info.st_mode & needed) != needed) {
        fchmodat(folder, name.c_str(), (info.st_mode & ACCESSPERMS) | needed, 0);
      }
      const FileConventions* files = ConventionsListing(&FileConventions::sources, Extension(name));
      if (is_file && files != nullptr && !files->bytecode.folder.empty())
        extent.sources.push_back(path);
      if (!is_folder) continue;
      ASSIGN_OR_RETURN(const UniqueFd inner, OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY));
      RETURN_IF_ERROR(Visit(inner.get(), path, depth + 1));
    }
    return absl::OkStatus();
  }
};

// Whatever the umask: the sandbox's user passes through.
absl::StatusOr<UniqueFd> MakeOpenFolder(const std::string& path) {
  RETURN_IF_ERROR(MakeFolders(path));
  UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fchmod(folder.get(), 0755) != 0) return ErrnoError("cannot open {}", path);
  return folder;
}

}  // namespace

absl::StatusOr<Extent> Measure(int folder, uint64_t most_bytes, bool open_up) {
  Measurer measurer{.most_bytes = most_bytes, .open_up = open_up};
  RETURN_IF_ERROR(measurer.Visit(folder, "", 0));
  return std::move(measurer.extent);
}

Layer::~Layer() { RemoveTree(folder).IgnoreError(); }

absl::Status Layer::Check() const {
  const absl::StatusOr<uint64_t> now = store->FingerprintOf(*this);
  if (!now.ok() && !absl::IsNotFound(now.status())) return now.status();
  if (now.ok() && *now == fingerprint) return absl::OkStatus();
  return Unavailable("files of the workspace were lost: something changed or removed them in {}",
                     folder);
}

Store::Store(Cache cache, Sandbox::User owner)
    : cache_(std::move(cache)),
      layer_folder_(cache_.LayerFolder()),
      name_(JoinPath(kLiveLayersFolder, RandomHex(8))),
      owner_(owner) {}

Store::~Store() { RemoveTree(JoinPath(layer_folder_, name_)).IgnoreError(); }

absl::StatusOr<std::shared_ptr<const Store>> Store::Create(const Cache& cache) {
  ASSIGN_OR_RETURN(const Sandbox::User owner, Sandbox::Owner());
  std::shared_ptr<Store> store(new Store(cache, owner));
  ASSIGN_OR_RETURN(store->lock_, MakeOpenFolder(JoinPath(store->layer_folder_, store->name_)));
  if (flock(store->lock_.get(), LOCK_SH | LOCK_NB) != 0) {
    return ErrnoError("cannot lock {}", store->name_);
  }
  return store;
}

absl::StatusOr<std::shared_ptr<const Layer>> Store::NewLayer(const Fill& fill) const {
  const std::string name = fmt::format("{}/{}", name_, layers_made_++);
  auto layer = std::make_shared<Layer>(shared_from_this(), name, JoinPath(layer_folder_, name));
  ASSIGN_OR_RETURN(const UniqueFd folder, MakeOpenFolder(layer->folder));
  if (fchown(folder.get(), owner_.uid, owner_.gid) != 0) {
    return ErrnoError("cannot hand {} to the sandbox's user", layer->folder);
  }
  LayerWriter writer(folder.get(), owner_);
  RETURN_IF_ERROR(fill(writer, layer->folder));
  ASSIGN_OR_RETURN(layer->extent, Measure(folder.get(), UINT64_MAX));
  ASSIGN_OR_RETURN(layer->fingerprint, FingerprintOf(*layer));
  return layer;
}

absl::StatusOr<uint64_t> Store::FingerprintOf(const Layer& layer) const {
  const UniqueFd folder(open(layer.folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return ErrnoError("cannot open {}", layer.folder);
  ASSIGN_OR_RETURN(const FolderFingerprint fingerprint,
                   cache_.use().checks().fingerprints().Of(folder.get()));
  return fingerprint.hash_without_ctime;  // Layers are merged by hard links.
}

}  // namespace patchvet::scratch
