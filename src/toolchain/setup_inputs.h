#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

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
  SetupInputs(const FileTree& tree, std::string project, const std::vector<std::string>& words,
              std::vector<std::string> globs);

  Role RoleOf(std::string_view path) const;

 private:
  void AddNamed(const FileTree& tree, const std::string& path);

  std::string project_;
  std::vector<std::string> globs_;
  std::set<std::string, std::less<>> named_;
  bool builds_extension_ = false;
};

// C, C++, Rust and the like.
bool IsCompiledSource(std::string_view path);

// Whether `word` is among the `words`, which have spaces between them.
bool IsAmong(std::string_view word, std::string_view words);

}  // namespace patchvet
