// Reading patchvet.toml. The schema is v1::Settings: a new key is a new field there.
#pragma once

#include <string_view>

#include "base/status.h"
#include "patchvet/v1/settings.pb.h"

namespace patchvet {

inline constexpr std::string_view kSettingsFileName = "patchvet.toml";
inline constexpr size_t kLargestSettingsFile = 1 << 20;

// InvalidArgument names `file_name`, the line, and the key that is unknown or of the wrong type.
absl::StatusOr<v1::Settings> ParseSettings(std::string_view bytes, std::string_view file_name);

// The same, for a file whose schema is any message.
absl::Status ParseTomlMessage(std::string_view bytes, std::string_view file_name,
                              google::protobuf::Message& out);

}  // namespace patchvet
