// From what a model wrote to the changes that it means.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/files.h"
#include "patchvet/gates.h"
#include "patchvet/v1/edit.pb.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// A patch's text may be this long. Callers that read one from a stream need read no further.
inline constexpr size_t kLargestPatch = 64 << 20;

// Paths in `changes` and in `findings` start at the tree's root.
struct ReadEdit {
  ChangeSet changes;  // Empty if the edit is refused.
  // The leniencies used, as notes; or why the edit is refused, as errors with the failure EDIT.
  std::vector<v1::Finding> findings;

  bool refused() const { return changes.empty(); }
};

struct EditTarget {
  const FileTree& base;
  // The project's folder within `base`. An edit's paths may start from it or from the root.
  std::string_view project;
  // Globs of files to drop, from either place. They are dropped before they are applied.
  std::vector<std::string> exclude;
};

// Detects the format. The edit is applied whole or refused; one that changes nothing is refused.
ReadEdit ReadEditText(std::string_view text, const EditTarget& target);
ReadEdit ReadEditList(const std::vector<v1::FileEdit>& edits, const EditTarget& target);

// Holds changes that were found by comparing trees to the same rules on paths and sizes.
ReadEdit ReadEditChanges(ChangeSet changes, const EditTarget& target);

// A diff that `git apply` takes, always valid UTF-8: other content is given in binary form.
absl::StatusOr<std::string> RenderDiff(const ChangeSet& changes);

// The lines of `after` that are new against `before`.
std::vector<LineRange> AddedLines(std::string_view before, std::string_view after);

// Writes `changes` below the host folder `root`, whole or not at all. FailedPrecondition, with
// nothing written, if a file there is not as `before` says.
absl::Status WriteChanges(const std::string& root, const ChangeSet& changes);

}  // namespace patchvet
