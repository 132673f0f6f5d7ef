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

// Fills a layer that is not yet visible. Folders are made as needed, and no symlink is followed.
class LayerWriter {
 public:
  LayerWriter(int root, Sandbox::User owner) : root_(root), owner_(owner) {}

  absl::Status AddFile(std::string_view path, FileMode mode, std::string_view content);
  absl::Status AddFolder(std::string_view path);
  // Hides `path` of the layers below. Not every file system can hold that.
  absl::Status AddWhiteout(std::string_view path);
  // Copies what a run wrote (SandboxedProcess::WrittenFolder), with its modification times and
  // removals. `keep` is asked about each path; a folder that it refuses is not entered.
  absl::Status AddWritten(int written, const std::function<bool(const std::string& path)>& keep);

 private:
  absl::StatusOr<int> OpenFolder(std::string_view path);

  int root_;
  Sandbox::User owner_;
  std::string open_path_;
  UniqueFd open_folder_;
};

// Unlocks by itself: closing would not, while a fork of the host holds a copy of the descriptor.
class CacheLock {
 public:
  explicit CacheLock(UniqueFd file) : file_(std::move(file)) {}
  CacheLock(CacheLock&&) = default;
  CacheLock& operator=(CacheLock&&) = delete;
  ~CacheLock();

 private:
  UniqueFd file_;
};

// What Patchvet keeps between calls. Any number of threads and processes may share one: an entry
// appears whole, by a rename, and never changes afterwards. All of it can be made again.
class Cache {
 public:
  // An empty `home` means $PATCHVET_HOME, or else the XDG cache folder.
  static absl::StatusOr<Cache> Open(const std::string& home);

  const std::string& root() const { return root_; }
  std::string LayerFolder() const { return root_ + "/layers"; }
  std::string ScratchFolder() const { return root_ + "/scratch"; }
  std::string ObjectFolder() const { return root_ + "/objects"; }

  bool HasLayer(const std::string& name) const;
  absl::Status AddLayer(const std::string& name,
                        const std::function<absl::Status(LayerWriter&)>& fill) const;

  // Keeps layers from being evicted for as long as the result lives. NotFound if one is gone.
  absl::StatusOr<std::shared_ptr<const void>> Hold(const std::vector<std::string>& layers) const;

  // Small values by name. A later Put replaces the whole value.
  std::optional<std::string> Get(const std::string& name) const;
  absl::Status Put(const std::string& name, std::string_view value) const;

  // Held by one caller at a time, across processes. It saves
  // doing the same work twice; nothing is wrong without it.
  absl::StatusOr<CacheLock> Lock(const std::string& name, const std::stop_token& stop) const;

 private:
  explicit Cache(std::string root) : root_(std::move(root)) {}
  void RemoveAbandonedDrafts() const;

  std::string root_;
};

}  // namespace patchvet
