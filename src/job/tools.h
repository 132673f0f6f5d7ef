// The versions of its tools that a project asks for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "job/job.h"
#include "setup/package_manager.h"

namespace patchvet {

struct ProjectTools {
  std::vector<ChosenTool> chosen;    // For BaseImage::tools.
  std::vector<std::string> notes;    // Of versions that stand in for others.
  std::vector<std::string> missing;  // Of programs that are not there at all.
  // The notes of languages that are older than the project allows.
  std::map<const Ecosystem*, std::string> outdated;
};

// For `tree`. With `may_fetch` and a set-up, it may run the user's managers. It fails only for the
// interpreter that the caller named.
absl::StatusOr<ProjectTools> ChooseTools(const Job& job, const FileTree& tree, bool may_fetch);

}  // namespace patchvet
