// The JSON form of messages. Where protobuf's versions differ, this is the file that knows.
#pragma once

#include <string>
#include <string_view>

#include <google/protobuf/message.h>

#include "base/status.h"

namespace patchvet {

// snake_case names; scalars and lists always present.
absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool indented = false);

// InvalidArgument names the unknown field or the wrong value. `what` is for that message.
absl::Status FromJson(std::string_view json, std::string_view what, google::protobuf::Message& out);

}  // namespace patchvet
