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
                             [&](std::string_view folder) { return IsOneOf(folder, names); });
}

}  // namespace

bool IsProse(std::string_view path) {
  const std::string name = AsciiLower(BaseName(path));
  if (name.ends_with(".txt") && (IsProjectSettings(path) || Contains(path, "requirements")))
    return false;
  return IsOneOf(Extension(name), ".md .markdown .mdx .rst .txt .adoc .org .tex .pod .rdoc") ||
         IsOneOf(name, "readme changelog changes news authors contributors license notice");
}

bool IsSampleMaterial(std::string_view path) {
  return IsOneOf(Extension(path), ".snap .golden .diff .patch .example .sample .template") ||
         Contains(Parent(path), "{{") || IsTestData(path) || IsInDependencyFolder(Parent(path)) ||
         HasFolderAmong(path,
                        "golden example examples sample samples doc docs template templates "
                        "vendor _vendor third_party");
}

bool IsScript(std::string_view path) {
  return IsOneOf(Extension(path), ConventionsOf(path).scripts);
}

bool IsTranslation(std::string_view path) {
  return IsOneOf(Extension(path), ".po .pot .ftl .xlf .xliff .arb .strings .resx") ||
         HasFolderAmong(path, "locale locales i18n l10n translations");
}

bool IsGenerated(std::string_view path) {
  return IsOneOf(Extension(path), ".lock .map") || FileStem(path).ends_with(".min") ||
         IsLockFile(path);
}

}  // namespace patchvet
