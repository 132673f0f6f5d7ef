#pragma once

#include "gates/references/dialect.h"

namespace patchvet::python {

references::Module ReadModule(const syntax::Tree& tree);

}  // namespace patchvet::python
