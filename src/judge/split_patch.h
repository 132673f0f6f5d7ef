#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gates/analysis/blunted_tests.h"
#include "judge/judge.h"
#include "judge/results.h"

namespace patchvet {

// A file that has both source and tests or settings is on both sides, each time with the rest as
// the base has it. Lists of paths are sorted.
struct SplitPatch {
  ChangeSet source;
  ChangeSet tests;                    // With the settings.
  std::vector<std::string> settings;  // But for those that only follow tests to their new place.
  bool touches_tests = false;
  // Those among `tests` that only a name or folder marks as such. They may be product code, so a
  // change to one proves no tampering.
  std::vector<std::string> tests_by_name;
  // The files that the patch adds, or first gives tests to, and that should yield results.
  std::vector<std::string> new_test_files;
  std::map<std::string, std::string> moved_files;  // Among `tests`: the base's path by the new one.
  std::vector<BluntedTest> blunted;
};

SplitPatch SplitByRole(const Trial& trial, const Results& base);

// What the patch blunts of a test, or of a helper that it calls. Null if nothing. `file` is the
// test's own, and may be empty.
const BluntedTest* FindBlunting(const SplitPatch& patch, const FileTree& base,
                                std::string_view file, std::string_view id);

}  // namespace patchvet
