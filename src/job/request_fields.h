// What the schema's options say of the request's fields.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "patchvet/v1/request.pb.h"

namespace patchvet {

using FieldFilter = std::function<bool(const v1::FieldUse&)>;

bool Takes(v1::JobKind::Value job, const v1::FieldUse& use);

// The name of the first such field that is set. Empty if none is.
std::string FirstField(const v1::Request& request, const FieldFilter& filter);

// Refuses a field that `job` would silently ignore. The error calls the job `name`, if one is
// given.
absl::Status CheckFields(const v1::Request& request, v1::JobKind::Value job,
                         std::string_view name = "");

v1::Request WithoutFields(v1::Request request, const FieldFilter& filter);

// Each path of the host that is set, but for `repo`, becomes what `change` makes of it.
void ChangePaths(v1::Request& request,
                 const std::function<std::string(const std::string&)>& change);

}  // namespace patchvet
