// Which suites a change can reach. It reads text and runs nothing, and in doubt a suite is reached.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "job/suite_map.h"

namespace patchvet {

struct SuiteReach {
  std::set<const SuiteMap::Part*> reached;
  std::set<const SuiteMap::Part*> touched;  // Those whose own code, settings or data changed.
  std::set<const SuiteMap::Part*> used;     // Changed parts that a part with a suite depends on.
};

// A change reaches the main suite, its own, those around it that can load it, and those that depend
// on any of these or name a path to it.
SuiteReach FindReach(const SuiteMap& map, const FileTree& base, std::string_view project,
                     const std::vector<std::string>& changed);

// Documents, and the files of forges and editors.
bool IsBesideTheCode(std::string_view path, std::string_view project);

// Whether it is in a language that is only known by its name.
bool IsCodeOfNoSuite(std::string_view path, std::string_view project);

}  // namespace patchvet
