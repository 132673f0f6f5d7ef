#include "syntax/language.h"

namespace patchvet::python {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(0, 1); }

}  // namespace patchvet::python
