#include "generator/secrets.h"

#include <unistd.h>

#include "base/text.h"

namespace patchvet {

std::string WithoutSecrets(std::string text, std::string_view key) {
  // Local servers are given keys such as "none" or "ollama", which are ordinary words.
  constexpr size_t kShortest = 12;

  const auto hide = [&](std::string_view secret) {
    for (size_t at = 0; secret.size() >= kShortest && (at = text.find(secret, at)) != text.npos;
         at += kSecretMask.size()) {
      text.replace(at, secret.size(), kSecretMask);
    }
  };
  hide(key);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('='));
    for (const char* ending : {"KEY", "_TOKEN", "_SECRET", "_PASSWORD"}) {
      if (name.ends_with(ending) && name.size() < variable.size())
        hide(Trim(variable.substr(name.size() + 1)));
    }
  }
  return text;
}

}  // namespace patchvet
