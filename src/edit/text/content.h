#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "edit/limits.h"
#include "edit/operation.h"
#include "edit/report.h"

namespace patchvet::edit {

// What `content` makes of the bytes of the file at `path`. Empty if it is refused.
std::optional<std::string> ApplyContent(const Operation::Content& content, std::string_view path,
                                        std::string_view bytes, SearchBudget& budget,
                                        Report& report);

}  // namespace patchvet::edit
