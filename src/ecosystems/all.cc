// The only list of ecosystems.
#include "project/ecosystem.h"

#define PATCHVET_ECOSYSTEMS(X) \
  X(python)                    \
  X(node)                      \
  X(go)                        \
  X(rust)                      \
  X(jvm)                       \
  X(native)                    \
  X(ruby)                      \
  X(shell)

namespace patchvet {

#define PATCHVET_DECLARE(name) \
  namespace name {             \
  Ecosystem Describe();        \
  }
PATCHVET_ECOSYSTEMS(PATCHVET_DECLARE)

std::span<const Ecosystem> Ecosystems() {
#define PATCHVET_DESCRIBE(name) name::Describe(),
  static const Ecosystem kAll[] = {PATCHVET_ECOSYSTEMS(PATCHVET_DESCRIBE)};
  return kAll;
}

}  // namespace patchvet
