#pragma once

#include <vector>

#include "edit/operation.h"
#include "edit/report.h"
#include "patchvet/v1/edit.pb.h"

namespace patchvet::edit {

// The operations point into `edits`.
std::vector<Operation> OperationsOfList(const std::vector<v1::FileEdit>& edits, Report& report);

}  // namespace patchvet::edit
