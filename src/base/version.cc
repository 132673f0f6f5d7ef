#include "patchvet/version.h"

namespace patchvet {

std::string_view Version() { return PATCHVET_VERSION; }

}  // namespace patchvet
