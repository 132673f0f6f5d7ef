#pragma once

#include <optional>
#include <string_view>

#include "edit/edit.h"
#include "engine/job.h"

namespace patchvet {

// The tests that the caller adds, and the base that has them.
struct GivenTests {
  ChangeSet changes;
  Project::SnapshotPtr base;
};

// InvalidArgument if `request.test_patch` cannot be read or does not apply.
absl::StatusOr<GivenTests> ReadGivenTests(const Job& job);

// The edit in `patch` or in `request.edits`. InvalidArgument unless there is exactly one.
absl::StatusOr<ReadEdit> ReadGivenEdit(const v1::Request& request,
                                       std::optional<std::string_view> patch, const FileTree& base,
                                       std::string_view project);

// The same against the job's base; with neither, the uncommitted work.
absl::StatusOr<ReadEdit> ReadPatch(const Job& job, const GivenTests& tests,
                                   std::optional<std::string_view> patch);

// `changes` without those that would alter or displace the given tests, which get a warning.
ChangeSet SpareGivenTests(ChangeSet changes, const GivenTests& tests, v1::Verdict& verdict);

}  // namespace patchvet
