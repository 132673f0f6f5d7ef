// What to keep of the files that a set-up wrote. Its layer outlasts changes to the source, so it
// may hold nothing that was copied or built from the source.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "setup/inputs.h"

namespace patchvet {

// Paths start at the tree's root, and a folder stands for all within it.
struct SetupOutput {
  std::set<std::string> dropped;             // All that is not kept, but for tracked files.
  std::set<std::string> build_output;        // Those of them that were built from the source.
  std::map<std::string, std::string> links;  // Those that are copies, and the way to the source.

  void Link(const std::string& copy, std::string_view source);
  void DropProduct(const std::string& path);
};

// SandboxedProcess::WrittenFolder, read through no link.
class WrittenFiles {
 public:
  explicit WrittenFiles(int folder) : folder_(folder) {}

  std::vector<std::string> List(const std::string& folder) const;
  // As in S_IFMT. 0 if there is nothing, or it is behind a link.
  mode_t TypeOf(const std::string& path) const;
  // Up to `limit` bytes of a file.
  std::string Start(const std::string& path, size_t limit) const;

 private:
  int folder_;
};

// Of a run on `tree`.
SetupOutput SortSetupOutput(WrittenFiles written, const FileTree& tree, const SetupInputs& inputs);

}  // namespace patchvet
