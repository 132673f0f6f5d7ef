#include "ecosystems/ruby/frameworks.h"

#include "base/tree_lookups.h"
#include "base/trees.h"
#include "project/file_conventions.h"

namespace patchvet::ruby {

Framework FindFramework(const FileTree& tree, std::string_view project) {
  static const LazyRE2 kMinitest = {
      R"(require[ (]*['"](minitest|maxitest|rails/test_help)|< *Mini[tT]est::)"};
  for (const std::string_view folder : {"spec", "test"}) {
    bool has_tests = false;
    for (const std::string& path : PathsBelow(tree.Paths(), JoinPath(project, folder))) {
      if (!path.ends_with(".rb")) continue;
      if (folder == "spec" && HasAnyOf(tree, project, ".rspec")) return Framework::kRSpec;
      const std::string text = ContentOf(tree, path);
      if (text.find("RSpec.") != std::string::npos && folder == "spec") return Framework::kRSpec;
      if (Finds(kMinitest, text)) return Framework::kMinitest;
      has_tests |= Finds(ConventionsOf(path).tests.definition, text);
    }
    // RSpec needs no `require`.
    if (has_tests) return folder == "spec" ? Framework::kRSpec : Framework::kOther;
  }
  return Framework::kNone;
}

}  // namespace patchvet::ruby
