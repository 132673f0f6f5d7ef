#include "gates/file_kinds.h"

#include <algorithm>
#include <string>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool HasFolderAmong(std::string_view path, std::string_view names) {
  const std::string folders = AsciiLower(Parent(path));
  return std::ranges::any_of(Split(folders, '/'),
                             [&](std::string_view folder) { return IsAmong(folder, names); });
}

std::string_view Stem(std::string_view path) {
  const std::string_view name = BaseName(path);
  return name.substr(0, name.size() - Extension(name).size());
}

}  // namespace

bool IsAmong(std::string_view word, std::string_view words) {
  if (word.empty() || Contains(word, " ")) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

bool IsProse(std::string_view path) {
  const std::string name = AsciiLower(BaseName(path));
  if (name == "cmakelists.txt" || (name.ends_with(".txt") && Contains(path, "requirements"))) {
    return false;
  }
  return IsAmong(Extension(name), ".md .markdown .mdx .rst .txt .adoc .org .tex .pod .rdoc") ||
         IsAmong(name, "readme changelog changes news authors contributors license notice");
}

bool IsTestPath(std::string_view path) {
  const std::string_view stem = Stem(path);
  const auto ends_with = [&](std::string_view suffix) { return stem.ends_with(suffix); };
  return stem.starts_with("test_") || IsAmong(stem, "test tests conftest") ||
         std::ranges::any_of(std::initializer_list<std::string_view>{"_test", "_tests", ".test",
                                                                     ".spec", "_spec", "Test"},
                             ends_with) ||
         HasFolderAmong(path, "test tests testing __tests__ spec specs e2e runtime-tests");
}

bool IsSampleMaterial(std::string_view path) {
  return IsAmong(Extension(path), ".snap .golden .diff .patch .example .sample .template") ||
         (IsTestPath(path) && HasFolderAmong(path, "data cases resources files inputs")) ||
         Contains(Parent(path), "{{") ||
         HasFolderAmong(path,
                        "testdata test_data test-data fixture fixtures __fixtures__ snapshots "
                        "__snapshots__ corpus golden example examples sample samples doc docs "
                        "template templates vendor _vendor third_party node_modules");
}

bool IsTranslation(std::string_view path) {
  return IsAmong(Extension(path), ".po .pot .ftl .xlf .xliff .arb .strings .resx") ||
         HasFolderAmong(path, "locale locales i18n l10n translations");
}

bool IsGenerated(std::string_view path) {
  return IsAmong(Extension(path), ".lock .map") || Stem(path).ends_with(".min") ||
         IsAmong(BaseName(path), "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum");
}

}  // namespace patchvet
