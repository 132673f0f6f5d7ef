#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "setup/package_manager.h"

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
              std::vector<std::string> globs);

  Role RoleOf(std::string_view path) const;

 private:
  void AddNamed(const FileTree& tree, const std::string& path);

  std::string project_;
  std::vector<std::string> globs_;
  std::set<std::string, std::less<>> named_;
  bool compiles_ = false;
};

// Whether a build turns the file into machine code.
bool IsCompiledSource(std::string_view path);

}  // namespace patchvet
