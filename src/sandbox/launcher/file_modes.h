// Under root, a run may keep a capability to pass through the host's closed folders. That would
// also open the files that it has closed itself, so init checks their modes.
//
// This is not what confines it: tests expect the error.
#pragma once

#include <string>

#include "base/unique_fd.h"

namespace patchvet::launcher {

class FileModes {
 public:
  explicit FileModes(const std::string& run_folder);

  // Whether only the capability would let the run reach `real`, or use it as `access` says, which
  // is made of R_OK, W_OK and X_OK.
  bool Forbid(const std::string& real, int access) const;

 private:
  std::string prefix_;
  UniqueFd run_folder_;
  uint32_t capabilities_ = 0;
};

}  // namespace patchvet::launcher
