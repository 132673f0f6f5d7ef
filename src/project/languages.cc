#include "project/languages.h"

#include <algorithm>

namespace patchvet {

const Ecosystem& EcosystemOf(const syntax::Language& language) {
  return *std::ranges::find_if(Ecosystems(), [&](const Ecosystem& ecosystem) {
    return ecosystem.languages != nullptr &&
           std::ranges::count(ecosystem.languages(), language.name, &syntax::Language::name) > 0;
  });
}

}  // namespace patchvet
