#pragma once

#include <optional>
#include <string_view>

#include "edit/edit.h"
#include "job/given_tests.h"
#include "job/job.h"

namespace patchvet {

// The edit in `patch` or in `request.edits`. InvalidArgument unless there is exactly one.
absl::StatusOr<ReadEdit> ReadGivenEdit(const v1::Request& request,
                                       std::optional<std::string_view> patch, const FileTree& base,
                                       std::string_view project);

// The same against the job's base; with neither, the uncommitted work.
absl::StatusOr<ReadEdit> ReadPatch(const Job& job, const GivenTests& tests,
                                   std::optional<std::string_view> patch);

// Whether an error says that no patch was given, and that nothing has changed since the base.
bool IsNoWork(const absl::Status& status);

// The uncommitted work, with the edit of `patch` or `asked.edits` made on top of it.
absl::StatusOr<ReadEdit> ReadOnWorkingFiles(const Job& job, const v1::Request& asked,
                                            std::optional<std::string_view> patch);

// For a job that is to judge the uncommitted work. If that reaches into a submodule, the base gets
// the submodules' files, so that the patch can hold changes to them.
absl::Status PrepareForUncommittedWork(Job& job);

// Holds changes that were found by comparing trees to the rules for any patch.
ReadEdit ReadChanges(const Job& job, ChangeSet changes);

}  // namespace patchvet
