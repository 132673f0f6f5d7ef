#include "syntax/language.h"

namespace patchvet::native {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(7, 2); }

}  // namespace patchvet::native
