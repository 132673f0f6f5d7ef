#include "gates/references/dialect.h"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/document.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/python/references/scopes.h"
#include "gates/tree_text.h"

namespace patchvet::python {
namespace {

using references::Location;

Location LocateBelow(const FileTree& tree, std::string_view folder, std::string_view module) {
  const std::string stem = JoinPath(folder, absl::StrReplaceAll(std::string(module), {{".", "/"}}));
  for (const std::string& path : {JoinPath(stem, "__init__.py"), stem + ".py"}) {
    if (tree.Mode(path)) return {Location::kFound, path};
  }
  // A package without __init__.py, an extension's source, or a stub of something built.
  const auto next = std::ranges::lower_bound(tree.Paths(), stem + '.');
  const bool may_exist = tree.Mode(stem) || stem.ends_with("_pb2") || stem.ends_with("version") ||
                         (next != tree.Paths().end() && next->starts_with(stem + '.'));
  return {may_exist ? Location::kUnknown : Location::kMissing, stem + ".py"};
}

Location Locate(const FileTree& tree, std::string_view importer, std::string_view module) {
  if (module.starts_with('.')) {
    std::string_view folder = importer;
    while (ConsumePrefix(module, ".")) folder = Parent(folder);
    return LocateBelow(tree, folder, module);
  }
  for (const std::string_view above : FoldersUpFrom(Parent(importer))) {
    // Within a package, a neighbour does not hide another module of its name.
    const auto has = [&](const char* name) { return tree.Mode(JoinPath(above, name)).has_value(); };
    const bool is_root = above.empty() || above == Parent(importer) || has("pyproject.toml") ||
                         has("setup.py") || has("setup.cfg");
    if (!is_root || has("__init__.py")) continue;
    for (const char* layout : {"", "src", "lib"}) {
      const std::string root = JoinPath(above, layout);
      const Location top = LocateBelow(tree, root, SplitOnce(module, ".").first);
      if (top.kind != Location::kFound) continue;
      // A script beside the importer may share its name with a package that it imports.
      const bool is_package = BaseName(top.path) == "__init__.py";
      if (!is_package && top.path == importer) return {};
      return LocateBelow(tree, root, module);
    }
  }
  return {};
}

std::string Submodule(std::string_view module, std::string_view member) {
  return fmt::format("{}{}{}", module, module.ends_with('.') ? "" : ".", member);
}

std::string Misfit(syntax::Node function, syntax::Node call) {
  const syntax::Node list = call.Child("arguments");
  if (!list.Is("argument_list")) return "";
  size_t unplaced = 0;
  std::set<std::string_view> keywords;
  for (const syntax::Node argument : list.Children()) {
    if (argument.Is("list_splat dictionary_splat")) return "";
    if (argument.Is("keyword_argument")) {
      keywords.insert(argument.Child("name").text());
    } else {
      ++unplaced;
    }
  }
  std::string_view missing;
  bool by_keyword_only = false;
  for (const syntax::Node parameter : function.Child("parameters").Children()) {
    const std::string_view text = parameter.text();
    const std::string_view name = Trim(text.substr(0, text.find_first_of(":=")));
    if (name.starts_with("**")) {
      keywords.clear();
    } else if (name.starts_with('*')) {
      by_keyword_only = true;
      if (name != "*") unplaced = 0;
    } else if (name != "/" && unplaced > 0 && !by_keyword_only) {
      --unplaced;
    } else if (name != "/" && keywords.erase(name) == 0 && !parameter.Child("value")) {
      missing = name;
    }
  }
  if (!keywords.empty())
    return fmt::format("passes `{}`, which it does not take", *keywords.begin());
  if (!missing.empty()) return fmt::format("lacks the argument `{}`", missing);
  return unplaced > 0 ? "has too many arguments" : "";
}

std::vector<references::Use> ReadEntryPoints(std::string_view text) {
  const Document file = ParseToml(text).value_or(Document());
  std::vector<const Document*> tables = {&file["project"]["scripts"],
                                         &file["project"]["gui-scripts"],
                                         &file["tool"]["poetry"]["scripts"]};
  for (const Document& group : file["project"]["entry-points"].items) tables.push_back(&group);
  std::vector<references::Use> uses;
  for (const Document* table : tables) {
    for (const Document& entry : table->items) {
      const auto [module, object] = SplitOnce(SplitOnce(entry.text, "[").first, ":");
      if (Trim(module).empty()) continue;
      uses.push_back({.module = std::string(Trim(module)), .line = entry.line});
      if (object.empty()) continue;
      uses.push_back(references::Use(uses.back()));
      uses.back().members = {std::string(Trim(SplitOnce(object, ".").first))};
    }
  }
  return uses;
}

}  // namespace

extern const references::Dialect kReferences = {.read = ReadModule,
                                                .locate = Locate,
                                                .submodule = Submodule,
                                                .misfit = Misfit,
                                                .manifest = "pyproject.toml",
                                                .read_entry_points = ReadEntryPoints};

}  // namespace patchvet::python
