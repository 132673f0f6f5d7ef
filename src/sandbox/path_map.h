// At the process level nothing can be mounted, so a run has its folders at paths of its own. This
// translates between those and the paths that callers know. The launcher compiles it too.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace patchvet {

// Within a run's own folder.
inline constexpr const char* kRunOwnFolder = "run";
inline constexpr const char* kRunTemporaryFolder = "tmp";
std::string RunWorkspaceFolder(std::string_view workspace);

class PathMap {
 public:
  PathMap() = default;  // Changes nothing.
  static PathMap IntoRun(const std::string& workspace, const std::string& run_folder,
                         std::vector<std::string> files_with_paths = {});
  PathMap Reversed() const;

  bool empty() const { return pairs_.empty(); }

  // Replaces each path in `text` that is within a mapped folder.
  std::string Apply(std::string_view text) const;

  // The same for a stream. What may be the start of such a path is kept in `held`, for next time.
  std::string Feed(std::string_view bytes, std::string& held) const;

  // Whether installers write absolute paths into such a file, as they do into scripts in bin/.
  bool AppliesToFile(std::string_view folder, const std::string& name, size_t size) const;

 private:
  std::vector<std::string> files_with_paths_;
  std::vector<std::pair<std::string, std::string>> pairs_;
  std::string temporary_;  // Only translated back: a path in the caller's /tmp may be the host's.
  bool reversed_ = false;  // A run's own path is unique, and so counts wherever it stands.
};

bool MatchesAnyGlob(const std::vector<std::string>& globs, const std::string& name);

}  // namespace patchvet
