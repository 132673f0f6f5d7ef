#include "project/ecosystem.h"

namespace patchvet::shell {

std::span<const syntax::Language> Languages();

Ecosystem Describe() { return {.name = "shell", .languages = Languages}; }

}  // namespace patchvet::shell
