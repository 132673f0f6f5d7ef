#include "setup/rebuilds.h"

#include <algorithm>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "project/file_conventions.h"

namespace patchvet {

bool IsCompiledSource(std::string_view path) {
  return ConventionsListing(&FileConventions::compiled_sources, Extension(path)) != nullptr;
}

bool MatchesFrom(const std::string& folder, std::string_view glob, std::string_view path) {
  if (glob.starts_with("../")) return GlobMatches(NormalPath(JoinPath(folder, glob)), path);
  return IsWithin(path, folder) && GlobMatches(glob, RelativePath(path, folder));
}

Rebuilds::Rebuilds(const ProjectFolder& project, const ManagerList& managers)
    : folder_(project.folder) {
  for (const PackageManager* manager : managers) {
    Rebuild rebuild = manager->rebuild != nullptr ? manager->rebuild(project) : Rebuild();
    if (rebuild.command.empty()) continue;
    steps_.push_back(
        {std::move(rebuild), manager->compiles != nullptr && manager->compiles(project)});
  }
}

std::string Rebuilds::Command(bool for_base) const {
  std::vector<std::string> lines;
  for (const Step& step : steps_) {
    if (for_base && !step.rebuild.for_base) continue;
    const std::string& line = step.rebuild.command;
    lines.push_back(steps_.size() > 1 ? fmt::format("({})", line) : line);
  }
  return Join(lines, " && ");
}

bool Rebuilds::Lists(std::string_view path, bool by_setup) const {
  return std::ranges::any_of(steps_, [&](const Step& step) {
    if (by_setup && step.rebuild.for_base) return false;
    bool listed = step.compiles && IsWithin(path, folder_) && IsCompiledSource(path);
    for (std::string_view glob : step.rebuild.sources) {
      const bool takes_out = ConsumePrefix(glob, "!");
      if (listed == takes_out && MatchesFrom(folder_, glob, path)) listed = !takes_out;
    }
    return listed;
  });
}

}  // namespace patchvet
