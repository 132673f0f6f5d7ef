#include "project/references.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_code.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr size_t kMostFilesRead = 2000;
constexpr size_t kLargestText = 1 << 20;

// "../a/b" of "..a.b".
std::string AsPath(std::string_view dotted) {
  const size_t dots = std::min(dotted.find_first_not_of('.'), dotted.size());
  std::string path(dotted.substr(dots));
  std::ranges::replace(path, '.', '/');
  for (size_t i = 0; i < dots; ++i) path.insert(0, i == 0 ? "./" : "../");
  return path;
}

std::vector<std::string> DottedImports(std::string_view text) {
  static const LazyRE2 kImport = {
      R"((?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(?:static )?(\([^)]*\)|[^\n#;]*))"};
  static const LazyRE2 kName = {R"(([\w.*]+)(?:\s+as\s+\w+)?)"};
  std::vector<std::string> imports;
  re2::StringPiece rest(text);
  for (std::string from, list; RE2::FindAndConsume(&rest, *kImport, &from, &list);) {
    re2::StringPiece names(list);
    for (std::string name; RE2::FindAndConsume(&names, *kName, &name);) {
      imports.push_back(JoinPath(AsPath(from), AsPath(name)));
    }
  }
  return imports;
}

// Each as a path, which starts with a dot if it is relative.
std::vector<std::string> ImportsIn(std::string_view path, std::string_view text) {
  static const LazyRE2 kQuoted = {
      R"(\b(?:from|import|require\w*|include)\s*\(?\s*["'`<]([^"'`>\s]+))"};
  const ImportConventions& rules = ConventionsOf(path).imports;
  std::vector<std::string> imports = DottedImports(rules.dotted ? text : "");
  const bool has_pattern = rules.pattern.pattern_ != nullptr;
  if (rules.dotted && !has_pattern) return imports;
  re2::StringPiece rest(text);
  for (std::string name;
       RE2::FindAndConsume(&rest, has_pattern ? *rules.pattern : *kQuoted, &name);) {
    imports.push_back(rules.dotted ? AsPath(name) : name);
  }
  return imports;
}

}  // namespace

std::string_view ModulePath(std::string_view path) {
  const ImportConventions& rules = ConventionsOf(path).imports;
  if (rules.of_folders || FileStem(path) == rules.folder_module) return Parent(path);
  return path.substr(0, path.size() - Extension(path).size());
}

const std::string& References::TextOf(std::string_view path) {
  const auto [known, is_new] = texts_.try_emplace(std::string(path));
  if (is_new) {
    known->second =
        DecodeSavedText(tree_.Read(path).value_or(File{}).content.substr(0, kLargestText));
  }
  return known->second;
}

std::vector<std::string_view> References::CodeNear(std::string_view near,
                                                   std::string_view family) const {
  std::vector<std::string_view> files;
  std::string_view searched;
  for (std::string_view folder = Parent(near);; folder = Parent(folder)) {
    for (const std::string& path : PathsBelow(tree_.Paths(), folder)) {
      if (!searched.empty() && IsWithin(path, searched)) continue;
      const std::string_view own = FamilyOf(path);
      if (own.empty() || (!family.empty() && own != family)) continue;
      if (IsInDependencyFolder(path) || HasComponent(path, "vendor")) continue;
      files.push_back(path);
      if (files.size() == kMostFilesRead) return files;
    }
    if (IsWithin(project_, folder)) return files;
    searched = folder;
  }
}

bool References::Leads(std::string_view import, std::string_view importer,
                       std::string_view module) const {
  const ImportConventions& rules = ConventionsOf(importer).imports;
  const auto reaches = [&](std::string_view path, std::string_view target) {
    if (!FamilyOf(path).empty()) path.remove_suffix(Extension(path).size());
    return target.empty() ? path.empty() || path == rules.folder_module : IsWithin(path, target);
  };
  if (import.starts_with('.')) {
    return reaches(NormalPath(JoinPath(Parent(importer), import)), module);
  }
  if (rules.leads != nullptr) {
    if (const std::optional<bool> leads = rules.leads(import, module, tree_)) return *leads;
  }
  // An alias for the folder of the source.
  if (import.starts_with("@/") || import.starts_with("~/")) import.remove_prefix(2);
  // Any folder above may be on the search path, but hardly a package's own.
  for (std::string_view root = Parent(module);; root = Parent(root)) {
    if (reaches(import, RelativePath(module, root)) &&
        (root.empty() || !IsImportPackage(tree_, root))) {
      return true;
    }
    if (root.empty()) return false;
  }
}

bool References::Imports(std::string_view importer, std::string_view module) {
  const bool is_part = !module.empty() && IsWithin(ModulePath(importer), module);
  if (is_part || !Contains(TextOf(importer), BaseName(module))) return false;
  return std::ranges::any_of(ImportsIn(importer, TextOf(importer)), [&](const std::string& import) {
    return Leads(import, importer, module);
  });
}

std::vector<std::string_view> References::Importers(std::string_view module,
                                                    std::string_view family) {
  std::vector<std::string_view> files = CodeNear(module, family);
  std::erase_if(files, [&](std::string_view file) { return !Imports(file, module); });
  return files;
}

std::vector<std::string_view> References::Namers(std::string_view name, std::string_view near) {
  const std::string end = RE2::QuoteMeta(name) + R"((/\*?)?(["'`]|\r?\n))";
  std::string start = R"(["'`/])";
  for (const FileConventions* files : AllFileConventions()) {
    if (!files->imports.embed_directive.empty())
      start.append("|").append(files->imports.embed_directive);
  }
  const RE2 in_string("(" + start + ")" + end, RE2::Latin1);
  std::vector<std::string_view> files = CodeNear(near, "");
  std::erase_if(files, [&](std::string_view file) {
    return file == near || !Contains(TextOf(file), name) ||
           !RE2::PartialMatch(TextOf(file), in_string);
  });
  return files;
}

bool References::ImportsBeside(std::string_view importer, std::string_view module,
                               const std::vector<std::string_view>& others) {
  return std::ranges::any_of(ImportsIn(importer, TextOf(importer)), [&](const std::string& import) {
    if (Leads(import, importer, module)) return false;
    // As in require(".."), for the entry point of a package.
    const std::string package = NormalPath(JoinPath(Parent(importer), import));
    return (import.starts_with('.') &&
            HasAnyOf(tree_, package, ConventionsOf(importer).manifests)) ||
           std::ranges::any_of(others, [&](std::string_view other) {
             return Leads(import, importer, ModulePath(other));
           });
  });
}

bool References::AnyIsProduct(const std::vector<std::string_view>& files) {
  return std::ranges::any_of(files, [&](std::string_view path) {
    const FileConventions& rules = ConventionsOf(path);
    const std::string own = RelativePath(path, project_);
    if (IsInSourceLayout(own)) return true;
    const bool is_entry = own.starts_with("bin/") || IsListed(own, rules.imports.entry_files);
    if (LooksLikeTests(own) || (IsTooling(own) && !is_entry)) return false;
    return !Finds(rules.tests.helper_folder, BaseName(Parent(own))) &&
           !DefinesTests(path, TextOf(path)) && !Finds(rules.tests.library, TextOf(path));
  });
}

}  // namespace patchvet
