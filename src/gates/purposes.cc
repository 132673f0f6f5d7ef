#include "gates/purposes.h"

#include <algorithm>
#include <string>

#include "gates/file_kinds.h"
#include "gates/tree_text.h"

namespace patchvet {

bool IsToolingIn(const ChangedFile& file, const GateInput& input) {
  static const LazyRE2 kExperiment = {
      R"(^(repro\w*|(debug|scratch|verify|check|demo)([_-][\w-]*)?)\.\w+$)"};
  const std::string path = RelativePath(file.path, input.project);
  if (file.before == nullptr && IsScript(path) && Finds(kExperiment, path)) return true;
  // A package may be called `tools` too.
  const std::string_view top = Split(path, '/')[0];
  const bool is_package = IsOneOf(top, "tool tools support build") &&
                          IsImportPackage(input.base, JoinPath(input.project, top));
  return IsTooling(path) && !is_package;
}

bool IsTestTool(const GateInput& input, const Ecosystem& ecosystem) {
  const FileConventions& files = ConventionsOf(ecosystem);
  return std::ranges::any_of(Split(files.manifests, ' '), [&](std::string_view name) {
    return Finds(files.tests.tool_manifest, TextOf(input.base, input.project, name));
  });
}

}  // namespace patchvet
