#include "syntax/language.h"

namespace patchvet::shell {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(9, 1); }

}  // namespace patchvet::shell
