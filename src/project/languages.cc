#include "project/languages.h"

#include <algorithm>

#include "base/path.h"

namespace patchvet {

const Ecosystem& EcosystemOf(const syntax::Language& language) {
  return *std::ranges::find_if(Ecosystems(), [&](const Ecosystem& ecosystem) {
    return ecosystem.languages != nullptr &&
           std::ranges::count(ecosystem.languages(), language.name, &syntax::Language::name) > 0;
  });
}

std::span<const syntax::Language* const> syntax::Languages() {
  return AllOf<&Ecosystem::languages>();
}

const syntax::Language* syntax::FindLanguage(std::string_view name) {
  const auto found = std::ranges::find(Languages(), name, &Language::name);
  return found == Languages().end() ? nullptr : *found;
}

const syntax::Language* syntax::LanguageOf(std::string_view path, std::string_view content) {
  const std::string_view extension = Extension(path);
  const std::string_view interpreter = Interpreter(content);
  for (const Language* language : Languages()) {
    if (extension.empty() ? IsOneOf(interpreter, language->interpreters)
                          : IsOneOf(extension, language->extensions)) {
      return language->is_foreign != nullptr && language->is_foreign(content) ? nullptr : language;
    }
  }
  return nullptr;
}

}  // namespace patchvet
