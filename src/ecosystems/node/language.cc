#include "syntax/language.h"

namespace patchvet::node {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(1, 3); }

}  // namespace patchvet::node
