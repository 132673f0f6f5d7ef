#include "syntax/language.h"

namespace patchvet::go {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(4, 1); }

}  // namespace patchvet::go
