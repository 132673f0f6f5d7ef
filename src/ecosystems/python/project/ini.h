// tox.ini and setup.cfg.
#pragma once

#include <string_view>

#include "base/document.h"

namespace patchvet::python {

// The sections by their names, and in each the values by their keys. A value keeps its lines.
Document ParseIni(std::string_view bytes);

}  // namespace patchvet::python
