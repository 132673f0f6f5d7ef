#pragma once

#include <string>
#include <string_view>

namespace patchvet {

inline constexpr std::string_view kSecretMask = "[secret]";

// `text` without `key`, or the value of any host variable whose name says that it is a secret.
std::string WithoutSecrets(std::string text, std::string_view key = "");

}  // namespace patchvet
