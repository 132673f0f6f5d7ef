#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "setup/rebuilds.h"

namespace patchvet {

// The files on which the result of a set-up depends.
class SetupInputs {
 public:
  enum class Role {
    kNone,
    kManifest,  // It says what to install.
    kSource,    // The set-up runs it, or builds something from it.
  };

  // `words` are those of the command, and `globs` the setting; both start in `project`.
  SetupInputs(const ProjectFolder& project, const std::vector<std::string>& words,
              std::vector<std::string> globs, Rebuilds rebuilds = {});

  Role RoleOf(std::string_view path) const;
  const Rebuilds& rebuilds() const { return rebuilds_; }

 private:
  void AddNamed(const FileTree& tree, const std::string& path);

  std::string project_;
  std::vector<std::string> globs_;
  std::set<std::string, std::less<>> named_;
  Rebuilds rebuilds_;
  bool compiles_ = false;
};

}  // namespace patchvet
