#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "snapshot/cache.h"
#include "snapshot/git_view.h"
#include "snapshot/snapshot.h"

namespace patchvet {

// Whether a folder of this name holds dependencies or a tool's cache.
bool IsToolFolder(std::string_view name);

// How much uncommitted work may be read. A folder past the defaults is no project, but a home
// folder or a disk named by mistake.
struct ScanLimits {
  uint64_t largest_file = uint64_t{256} << 20;
  uint64_t most_bytes = uint64_t{2} << 30;
  uint64_t most_files = 300'000;
  // A working file for which this holds is not read, and stays as it is in the index.
  std::function<bool(const std::string& path)> is_excluded;
};

// For the finding of a scan that went past its limits, which then has read no large file.
inline constexpr std::string_view kTooLargeRule = "edit-too-large";
// For a change that git shows and that tests cannot be given.
inline constexpr std::string_view kNotJudgedRule = "change-not-judged";

struct FolderScan {
  GitView::Checkout checkout;
  const git_oid* head = nullptr;               // The tree of the checkout's commit.
  std::span<const std::string> private_files;  // Absolute. They are never read.
  ScanLimits limits;
};

// The tree that `git add -A` would stage, without untracked dependency folders and tools' caches.
// A submodule with uncommitted work is a folder in it. Its findings say what else it lacks.
absl::StatusOr<std::shared_ptr<const Snapshot>> ScanFolder(
    const FolderScan& scan, const Cache& cache, const std::shared_ptr<ObjectStore>& store,
    const std::stop_token& stop);

}  // namespace patchvet
