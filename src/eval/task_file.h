// Patchvet's own tasks.
#pragma once

#include <optional>
#include <string>

#include "eval/rows.h"

namespace patchvet::eval {

// Relative paths start at `folder`. InvalidArgument for an unknown field, and for one that asks
// something of the host.
absl::StatusOr<v1::Task> ReadTask(const Row& row, const std::string& folder);

// Adds `task` as a line, whole or not at all, and makes the file if need be. If the file has a task
// of that id already, it adds nothing and gives that one's `source_run`.
absl::StatusOr<std::optional<std::string>> AppendTask(const std::string& path,
                                                      const v1::Task& task);

// Makes the request's host paths absolute.
void StartPathsAt(const std::string& folder, v1::Request& request);

}  // namespace patchvet::eval
