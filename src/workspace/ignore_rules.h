#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet::scratch {

// The rules of .gitignore files. libgit2 applies them only to a folder on disk.
class IgnoreRules {
 public:
  // Adds the file that `folder` has. Add a folder's after those of the folders above it.
  void Add(std::string_view folder, std::string_view text);

  // Of `path` itself. All that is in an ignored folder is ignored too, whatever this says.
  bool Ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    std::string folder;
    std::string glob;
    bool negated = false;
    bool folders_only = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace patchvet::scratch
