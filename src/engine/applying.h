#pragma once

#include <optional>
#include <string_view>

#include "engine/resources.h"

namespace patchvet {

// Engine::Apply.
absl::StatusOr<v1::Verdict> ApplyToWorktree(Resources& resources, const v1::Request& request,
                                            std::optional<std::string_view> patch);

}  // namespace patchvet
