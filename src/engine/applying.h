#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "job/resources.h"

namespace patchvet {

absl::Status CheckApplyRequest(const v1::Request& request);

// Reads the edit against `files`, and hands it to `write` unless this is a dry run.
absl::StatusOr<v1::Verdict> ApplyEdit(const v1::Request& request,
                                      std::optional<std::string_view> patch, const FileTree& files,
                                      std::string_view project,
                                      const std::function<absl::Status(const ChangeSet&)>& write);

}  // namespace patchvet
