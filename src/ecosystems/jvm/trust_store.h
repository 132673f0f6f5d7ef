#pragma once

#include <string>

#include "sandbox/network/environment.h"

namespace patchvet::jvm {

// A JKS file, since Java reads no PEM. It has no checksum, which needs a password.
std::string JavaTrustStore(const Certificates& certificates);

}  // namespace patchvet::jvm
