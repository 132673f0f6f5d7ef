#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "patchvet/files.h"
#include "patchvet/sandbox.h"

namespace patchvet {

// Every file of a layer has this modification time, so that a patched file always looks newer,
// to Python's bytecode check and to make, however soon after it is written.
inline constexpr int64_t kLayerTime = 1'600'000'000;

// In the layer folder, but no layer: each folder in it belongs to whoever holds a shared flock on
// it, and is swept up like a draft when nobody does.
inline constexpr std::string_view kLiveLayersFolder = "live";

// Fills a layer that is not yet visible. Folders are made as needed, and no symlink is followed.
class LayerWriter {
 public:
  LayerWriter(int root, Sandbox::User owner) : root_(root), owner_(owner) {}

  absl::Status AddFile(std::string_view path, FileMode mode, std::string_view content);
  absl::Status AddFolder(std::string_view path);
  // Hides `path` of the layers below.
  absl::Status AddWhiteout(std::string_view path);
  // Copies what a run wrote (SandboxedProcess::WrittenFolder), with its modification times and
  // removals. `keep` is asked about each path; a folder that it refuses is not entered.
  // The copy goes into the layer's folder `at`.
  absl::Status AddWritten(int written, const std::function<bool(const std::string& path)>& keep,
                          std::string_view at = "");

  uint64_t files() const { return files_; }  // All that it has added, but for folders.

 private:
  absl::StatusOr<int> OpenFolder(std::string_view path);

  int root_;
  Sandbox::User owner_;
  std::string open_path_;
  UniqueFd open_folder_;
  uint64_t files_ = 0;
};

// Unlocks by itself: closing would not, while a fork of the host holds a copy of the descriptor.
class CacheLock {
 public:
  explicit CacheLock(UniqueFd file, std::shared_ptr<void> heartbeat = nullptr)
      : file_(std::move(file)), heartbeat_(std::move(heartbeat)) {}
  CacheLock(CacheLock&&) = default;
  CacheLock& operator=(CacheLock&&) = delete;
  ~CacheLock();

 private:
  UniqueFd file_;
  std::shared_ptr<void> heartbeat_;
};

// A folder in the cache that no other user of it sees, and that goes away with this object, or
// after a kill.
class CacheDraft {
 public:
  CacheDraft(CacheDraft&&) = default;
  CacheDraft& operator=(CacheDraft&&) = delete;
  ~CacheDraft();

  const std::string& path() const { return path_; }
  int folder() const { return folder_.get(); }
  Sandbox::User owner() const { return owner_; }  // Who must own what is put there.

 private:
  friend class Cache;
  CacheDraft(std::string path, UniqueFd folder, Sandbox::User owner)
      : path_(std::move(path)), folder_(std::move(folder)), owner_(owner) {}

  std::string path_;
  UniqueFd folder_;
  Sandbox::User owner_;
};

class CacheUse;

// What Patchvet keeps between calls. Any number of threads and processes may share one: an entry
// appears whole, by a rename, and never changes afterwards. All of it can be made again, and
// whatever is not held may be evicted at any time. An entry that is damaged counts as absent.
class Cache {
 public:
  // Where one project's git objects go. They refer to each other, so they are evicted together.
  struct Objects {
    std::string folder;
    std::shared_ptr<const void> hold;
    std::function<void(uint64_t bytes)> on_written;
  };

  // An empty `home` means $PATCHVET_HOME, or else the XDG cache folder.
  static absl::StatusOr<Cache> Open(const std::string& home);

  // Makes its folders again, if they were removed since.
  absl::Status Restore() const;

  const std::string& root() const { return root_; }
  std::string LayerFolder() const { return root_ + "/layers"; }
  std::string ScratchFolder() const { return root_ + "/scratch"; }
  std::string ObjectFolder() const { return root_ + "/objects"; }

  // A layer that these find or add is reserved for a Hold that follows within a minute.
  bool HasLayer(const std::string& name) const;
  absl::Status AddLayer(const std::string& name,
                        const std::function<absl::Status(LayerWriter&)>& fill) const;
  absl::Status AddLayer(const std::string& name, CacheDraft draft) const;

  absl::StatusOr<CacheDraft> NewDraft() const;

  // Keeps layers from being evicted for as long as the result lives. NotFound if one is gone.
  // They are checked now, and again when the result ends.
  absl::StatusOr<std::shared_ptr<const void>> Hold(const std::vector<std::string>& layers) const;
  absl::StatusOr<Objects> HoldObjects(const std::string& project) const;

  // Small values by name. A later Put replaces the whole value.
  std::optional<std::string> Get(const std::string& name) const;
  absl::Status Put(const std::string& name, std::string_view value) const;

  // Held by one caller at a time, across processes, unless that one is suspended. It saves doing
  // the same work twice; nothing is wrong without it.
  absl::StatusOr<CacheLock> Lock(const std::string& name, const std::stop_token& stop) const;

  // For eviction.
  CacheUse& use() const { return *use_; }
  void RemoveAbandonedDrafts() const;

 private:
  explicit Cache(std::string root);

  absl::Status Publish(const std::string& name, CacheDraft draft,
                       std::optional<uint64_t> files) const;

  std::string root_;
  std::shared_ptr<CacheUse> use_;
};

}  // namespace patchvet
