// The ids of a further suite start with its folder or its label. These add that, and take it off.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/suite_map.h"

namespace patchvet {

// The file or folder, from the tree's root, that the id of a test in `folder` starts with.
std::optional<std::string> PlaceInId(std::string_view id, std::string_view folder,
                                     const FileTree& base, const FileTree& patched);

// Gives the tests of a further suite the ids that they have among all the project's.
void QualifyIds(const SuiteMap::Part& suite, std::string_view project, const FileTree& base,
                const FileTree& patched, v1::Verdict& found);

// What a caller's name of tests comes to in each suite that has some of them. Empty if it tells of
// no suite.
std::map<const SuiteMap::Part*, std::string> RouteName(std::string_view name, const SuiteMap& map,
                                                       const ProjectPlace& place,
                                                       const FileTree& base,
                                                       const FileTree& patched);

}  // namespace patchvet
