#pragma once

#include "project/ecosystem.h"
#include "syntax/language.h"

namespace patchvet {

// The one that lists `language`.
const Ecosystem& EcosystemOf(const syntax::Language& language);

}  // namespace patchvet
