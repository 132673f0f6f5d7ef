#pragma once

#include <string>
#include <string_view>

#include "base/secrets.h"

namespace patchvet {

inline std::string WithoutSecrets(std::string_view text) {
  return Secrets::OfHost().Mask(text, TextKind::kPatch);
}

}  // namespace patchvet
