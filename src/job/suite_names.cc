#include "job/suite_names.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

std::string_view StartOfId(std::string_view id) { return id.substr(0, id.find("::")); }

// `tests::adds` is a module's path, though there is a folder `tests`.
bool StartsWithPlace(std::string_view id, const std::string& place, const FileTree& base,
                     const FileTree& patched) {
  const std::optional<FileMode> mode = base.Mode(place) ? base.Mode(place) : patched.Mode(place);
  return mode && (mode != FileMode::kFolder || StartOfId(id) == id);
}

}  // namespace

std::optional<std::string> PlaceInId(std::string_view id, std::string_view folder,
                                     const FileTree& base, const FileTree& patched) {
  // Ids start where the runner's settings are, which may be further up.
  for (std::string_view start = folder;; start = Parent(start)) {
    std::string place = NormalPath(JoinPath(start, StartOfId(id)));
    if (IsWithin(place, folder) && StartsWithPlace(id, place, base, patched)) return place;
    if (start.empty()) return std::nullopt;
  }
}

void QualifyIds(const SuiteMap::Part& suite, std::string_view project, const FileTree& base,
                const FileTree& patched, v1::Verdict& found) {
  if (suite.label.empty() || !found.has_tests()) return;
  v1::Tests& tests = *found.mutable_tests();
  std::map<std::string, std::string> ids;
  for (v1::TestResult& result : *tests.mutable_results()) {
    const std::string& id = result.id();
    const std::optional<std::string> place = PlaceInId(id, suite.folder, base, patched);
    const bool is_file = place && base.Mode(*place) != FileMode::kFolder;
    std::string qualified = is_file
                                ? RelativePath(*place, project) + id.substr(StartOfId(id).size())
                                : fmt::format("{}::{}", suite.label, id);
    std::string& entry = ids[id] = ToValidUtf8(qualified);
    result.set_id(entry);
  }
  for (auto* list : {tests.mutable_fixed(), tests.mutable_broken(), tests.mutable_still_failing(),
                     tests.mutable_added(), tests.mutable_missing(), tests.mutable_flaky(),
                     tests.mutable_blocking(), tests.mutable_proving()}) {
    for (std::string& id : *list) id = ids.try_emplace(id, id).first->second;
  }
  // A short id may be any word of a message, so only the place before a colon is taken for one.
  for (v1::Finding& finding : *found.mutable_findings()) {
    std::string& message = *finding.mutable_message();
    const std::pair<const std::string, std::string>* longest = nullptr;
    for (const auto& renaming : ids) {
      const std::string& id = renaming.first;
      const bool is_named =
          Contains(id, "::") ? Contains(message, id) : message.starts_with(fmt::format("{}: ", id));
      if (is_named && (longest == nullptr || id.size() > longest->first.size()))
        longest = &renaming;
    }
    if (longest == nullptr) continue;
    message.replace(message.find(longest->first), longest->first.size(), longest->second);
  }
}

std::map<const SuiteMap::Part*, std::string> RouteName(std::string_view name, const SuiteMap& map,
                                                       const ProjectPlace& place,
                                                       const FileTree& base,
                                                       const FileTree& patched) {
  name = Trim(name);
  std::string_view start = StartOfId(name);
  const std::string rest(name.substr(start.size()));
  for (const SuiteMap::Part& part : map.parts()) {
    if (part.suite == &part && !part.label.empty() && start == part.label && rest.size() > 2) {
      return {{&part, rest.substr(2)}};
    }
  }
  if (rest.empty() && start.ends_with("/...")) start.remove_suffix(4);
  std::map<const SuiteMap::Part*, std::string> routes;
  for (const std::string& from : {place.Path(), place.root}) {
    const std::string whole =
        NormalPath(start.starts_with('/') ? std::string(start) : JoinPath(from, start));
    const std::string path = RelativePath(whole, place.root);
    if (start.empty() || !IsWithin(whole, place.root) ||
        !StartsWithPlace(name, path, base, patched)) {
      continue;
    }
    const auto route = [&](const SuiteMap::Part* suite) {
      if (suite == nullptr) return;
      routes[suite] = suite == map.main()             ? std::string(name)
                      : IsWithin(suite->folder, path) ? JoinPath(place.root, suite->folder)
                                                      : whole + rest;
    };
    for (const std::string& file : PathsBelow(patched.Paths(), path)) {
      const SuiteMap::Part* owner = map.OwnerOf(file);
      if (owner != nullptr && !routes.contains(owner) && map.HoldsTests(file, *owner)) route(owner);
    }
    if (routes.empty()) route(map.OwnerOf(path));
    break;
  }
  return routes;
}

}  // namespace patchvet
