#include "base/file_system.h"
#include "patchvet/gates.h"

namespace patchvet {

bool Tools::HasInstalled(const std::string& path) { return Exists(path); }

}  // namespace patchvet
