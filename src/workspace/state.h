#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workspace/layer_stack.h"
#include "workspace/store.h"

namespace patchvet::scratch {

// By path from the root: the new file, or nothing to remove a file or a whole folder.
using Edits = std::map<std::string, std::optional<File>, std::less<>>;

// A workspace's files at one moment: layers of its own, on a ground of layers that it shares.
// A copy is cheap, and later changes to either do not reach the other.
//
// Layers are merged like the digits of a binary counter. So their number, and the times that a
// file is linked anew, grow only with the logarithm of the number of files.
class State {
 public:
  // `ground` names layers of the cache, topmost first, which the caller holds.
  State(std::shared_ptr<const Store> store, std::vector<std::string> ground, uint64_t most_bytes)
      : store_(std::move(store)), ground_(std::move(ground)), most_bytes_(most_bytes) {}

  // Both give ResourceExhausted if the result would be too large; the message says why.
  // `written` is a SandboxedProcess::WrittenFolder of a run on this state.
  absl::StatusOr<State> WithWritten(int written) const;
  absl::StatusOr<State> With(const Edits& edits) const;

  // With one more layer on top of the ground, unless it is there already.
  State OnImage(const std::string& layer) const;

  // On other layers, which hold the same files.
  State WithImage(std::vector<std::string> ground) const;

  // As Layer::Check, for the layers that are not the ground's.
  absl::Status CheckOwnLayers() const;

  const std::vector<std::string>& ground_names() const { return ground_; }
  std::vector<std::string> LayerNames() const;
  LayerStack Stack() const { return LayerStack(Folders()); }
  LayerStack BaseImage() const;
  // How many of the stack's layers are not the ground's.
  size_t depth() const { return own_.size(); }

  // Returns once a file that is written will be newer than all of this state's. The kernel stamps
  // files by a clock that moves only every few milliseconds.
  void AwaitLaterTime() const;

 private:
  std::vector<std::string> Folders() const;
  uint64_t Bytes() const;
  absl::StatusOr<State> WithLayer(const Store::Fill& fill) const;
  absl::Status Push(const Store::Fill& fill);
  absl::Status Merge(size_t depth);
  absl::Status Compact();

  std::shared_ptr<const Store> store_;
  std::vector<std::string> ground_;
  uint64_t most_bytes_;
  std::vector<std::shared_ptr<const Layer>> own_;  // Topmost first.
  timespec changed_{};
};

}  // namespace patchvet::scratch
