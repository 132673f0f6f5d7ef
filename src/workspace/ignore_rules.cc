#include "workspace/ignore_rules.h"

#include <fnmatch.h>

#include <ranges>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::scratch {
namespace {

constexpr std::string_view kAnyFolders = "**";

bool NameMatches(const std::string& pattern, std::string_view name) {
  return fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

bool Matches(const std::vector<std::string>& parts, const std::vector<std::string_view>& names) {
  // After a mismatch, the last "**" takes one name more.
  size_t part = 0;
  size_t part_after_any = 0;
  size_t taken_by_any = 0;
  for (size_t name = 0; name < names.size();) {
    if (part < parts.size() && parts[part] == kAnyFolders) {
      part_after_any = ++part;
      taken_by_any = name;
    } else if (part < parts.size() && NameMatches(parts[part], names[name])) {
      ++part;
      ++name;
    } else if (part_after_any != 0) {
      part = part_after_any;
      name = ++taken_by_any;
    } else {
      return false;
    }
  }
  // A "**" that is left over is a final one, which needs a name.
  return part == parts.size();
}

}  // namespace

void IgnoreRules::Add(std::string_view folder, std::string_view text) {
  const std::string decoded = DecodeSavedText(text);
  for (std::string_view line : Lines(decoded)) {
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#')) continue;
    Rule rule{.folder = std::string(folder),
              .negated = line.starts_with('!'),
              .folders_only = line.ends_with('/')};
    if (rule.negated) line.remove_prefix(1);
    if (rule.folders_only) line.remove_suffix(1);
    if (line.empty()) continue;
    if (!Contains(line, "/")) rule.parts.emplace_back(kAnyFolders);
    if (line.starts_with('/')) line.remove_prefix(1);
    for (const std::string_view part : Split(line, '/')) rule.parts.emplace_back(part);
    rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::Ignores(std::string_view path, bool is_folder) const {
  for (const Rule& rule : std::views::reverse(rules_)) {
    if ((rule.folders_only && !is_folder) || !IsWithin(Parent(path), rule.folder)) continue;
    // Most rules fail here, at little cost.
    if (!NameMatches(rule.parts.back(), BaseName(path))) continue;
    const std::string inner = RelativePath(path, rule.folder);
    if (Matches(rule.parts, Split(inner, '/'))) return !rule.negated;
  }
  return false;
}

}  // namespace patchvet::scratch
