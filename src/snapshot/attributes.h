// How a checkout's files differ from those that git stores: line ends, and the content of Git LFS.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"

namespace patchvet {

// The .gitattributes files of a tree. libgit2 reads them only for a commit or a folder on disk, and
// its globs can take exponential time.
class Attributes {
 public:
  enum class Conversion : char { kNone = '-', kCrlf = 't', kCrlfIfText = 'a', kLfs = 'l' };

  // `tree` must outlive this object.
  explicit Attributes(const FileTree& tree) : tree_(tree) {}

  Conversion Of(std::string_view path);

 private:
  struct Rule {
    std::string glob;
    std::map<std::string, std::string> values;  // "set", "unset", a value, or empty if reset.
  };

  const std::vector<Rule>& RulesOf(std::string_view folder);

  const FileTree& tree_;
  std::map<std::string, std::vector<Rule>, std::less<>> rules_;
  std::map<std::string, Rule> macros_ = {{"binary", {.values = {{"text", "unset"}}}}};
};

// The file in which the repository keeps what `pointer` stands for. Empty if it has none of that
// size, or one that is too large to show.
std::string LfsObject(const std::string& git_folder, std::string_view pointer);

// What a checkout has in place of `stored`. Empty if that is the same, or is not at hand.
std::optional<File> CheckedOut(const File& stored, Attributes::Conversion conversion,
                               const std::string& git_folder);

}  // namespace patchvet
