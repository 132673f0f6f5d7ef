#pragma once

#include <string>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"

namespace patchvet {

// A name for a folder of our own, which goes with this object.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& prefix) {
    const std::string parent = HostVariable("TMPDIR");
    path_ = JoinPath(parent.starts_with('/') ? parent : "/tmp", prefix + RandomHex(8));
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { RemoveTree(path_).IgnoreError(); }

  absl::Status Make() const { return MakeFolders(path_, 0700); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace patchvet
