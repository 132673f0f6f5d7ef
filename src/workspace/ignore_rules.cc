#include "workspace/ignore_rules.h"

#include <fnmatch.h>

#include <ranges>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::scratch {

void IgnoreRules::Add(std::string_view folder, std::string_view text) {
  const std::string decoded = DecodeSavedText(text);
  for (std::string_view line : Lines(decoded)) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#')) continue;
    const bool negated = ConsumePrefix(line, "!");
    const bool folders_only = line.ends_with('/');
    if (folders_only) line.remove_suffix(1);
    if (!line.empty())
      rules_.push_back({std::string(folder), std::string(line), negated, folders_only});
  }
}

bool IgnoreRules::Ignores(std::string_view path, bool is_folder) const {
  const std::string name(BaseName(path));
  for (const Rule& rule : std::views::reverse(rules_)) {
    if ((rule.folders_only && !is_folder) || !IsWithin(Parent(path), rule.folder)) continue;
    // Most rules fail here, at little cost.
    if (fnmatch(std::string(BaseName(rule.glob)).c_str(), name.c_str(), 0) != 0) continue;
    if (GlobMatchesWhole(rule.glob, RelativePath(path, rule.folder))) return !rule.negated;
  }
  return false;
}

}  // namespace patchvet::scratch
