#pragma once

#include <span>
#include <string_view>

#include "edit/edit.h"
#include "edit/operation.h"
#include "edit/report.h"

namespace patchvet::edit {

// Whether one of the target's globs matches `path`, which starts at the root.
bool IsExcluded(const EditTarget& target, std::string_view path);

// Carries out `operations` in memory, with their paths starting at the folder `start`. The result
// means nothing if `report` then holds a refusal.
ChangeSet DraftChanges(std::span<const Operation> operations, std::string_view start,
                       const EditTarget& target, Report& report);

}  // namespace patchvet::edit
