// A workspace against its base.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "workspace/state.h"

namespace patchvet::scratch {

// Says which paths are no part of the work, beside those that .gitignore files name.
using LeftOut = std::function<bool(const std::string& path)>;

// What turns `base` into `state`, as `git add -A` would see it, but without tools' caches and
// installed packages. It takes time in proportion to what was written.
// ResourceExhausted if that is more than an edit may hold.
absl::StatusOr<ChangeSet> ChangesOf(const State& state, const FileTree& base,
                                    const LeftOut& left_out);

// The files of a state, for an edit to be read against. The arguments must outlive it.
class StateTree final : public FileTree {
 public:
  StateTree(const State& state, const FileTree& base, const LeftOut& left_out)
      : state_(state), stack_(state.Stack()), base_(base), left_out_(left_out) {}

  std::optional<FileMode> Mode(std::string_view path) const override;
  absl::StatusOr<File> Read(std::string_view path) const override;
  const std::vector<std::string>& Paths() const override;  // Without the ignored ones.

  // `changes`, and the removal of each folder below `kept` that they leave empty, as in git.
  Edits EditsFor(const ChangeSet& changes, std::string_view kept) const;

 private:
  const State& state_;
  const LayerStack stack_;
  const FileTree& base_;
  const LeftOut& left_out_;
  mutable std::once_flag listed_;
  mutable std::vector<std::string> paths_;
};

}  // namespace patchvet::scratch
