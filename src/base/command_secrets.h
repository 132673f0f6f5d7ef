#pragma once

#include <string_view>

#include "base/secrets.h"

namespace patchvet {

// Adds what a shell command gives under a secret's name: DB_PASSWORD=X, --token X, "X-Api-Key: X".
// Only for commands: in code and its output, `password=word` names a variable.
void AddSecretsOfCommand(std::string_view command, Secrets& secrets);

}  // namespace patchvet
