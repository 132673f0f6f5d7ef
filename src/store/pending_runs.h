// Runs that wait beside the store, in files of their own, while another process holds its lock.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "store/packed_run.h"

namespace patchvet::store {

// Takes no lock. Two processes may move the same file into the store, which skips a known id.
class PendingRuns {
 public:
  explicit PendingRuns(std::string folder) : folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }

  // All or none, as one file.
  absl::Status Add(std::span<const PackedRun> runs) const;

  std::vector<std::string> Files() const;
  // Empty if the file has gone meanwhile, or is damaged.
  std::vector<PackedRun> Read(const std::string& file) const;
  void Remove(const std::string& file) const;

  // The newest first, each id once.
  std::vector<PackedRun> ReadAll() const;

 private:
  const std::string folder_;
};

}  // namespace patchvet::store
