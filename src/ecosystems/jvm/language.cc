#include "syntax/language.h"

namespace patchvet::jvm {

std::span<const syntax::Language> Languages() { return syntax::Languages().subspan(6, 1); }

}  // namespace patchvet::jvm
