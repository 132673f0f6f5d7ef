#include "syntax/language.h"

namespace patchvet::rust {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(5, 1); }

}  // namespace patchvet::rust
