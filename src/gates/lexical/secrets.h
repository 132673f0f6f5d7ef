#pragma once

#include <string>
#include <string_view>

namespace patchvet {

// `text` with "[secret]" for everything that looks like a credential.
std::string RedactSecrets(std::string_view text);

}  // namespace patchvet
