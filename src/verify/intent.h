// What a patch is meant to be, and whether it is.
#pragma once

#include <optional>
#include <string_view>

#include "base/status.h"
#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

class TestRunner;

enum class Intent { kBugFix, kFeature, kRefactor, kTests, kChore };

// Empty if `word` is. InvalidArgument names a word that is no intent.
absl::StatusOr<std::optional<Intent>> ReadIntent(std::string_view word);

struct IntentInput {
  std::optional<Intent> stated;
  const ChangeSet& changes;
  const FileTree& base;
  std::string_view project;
  const TestRunner* runner = nullptr;  // Null where no tests ran.
};

// Records the intent in the verdict's analysis, and adds the findings of its rules: errors for one
// that is stated, and notes for one that is inferred. The verdict must have its tests' results.
void HoldToIntent(const IntentInput& input, v1::Verdict& verdict);

}  // namespace patchvet
