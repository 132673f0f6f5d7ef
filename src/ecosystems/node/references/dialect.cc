#include "gates/references/dialect.h"

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "syntax/imports.h"

namespace patchvet::node {
namespace {

using references::Location;
using references::Module;
using references::Use;
using syntax::Node;

void AddExport(Node statement, Module& module) {
  const Node declaration = statement.Child("declaration");
  const Node list = statement.FirstNamedChild();
  if (statement.FirstChild().NextSibling().kind() == "default") return;
  if (declaration.Child("name")) {
    module.names.emplace(declaration.Child("name").text());
  } else if (declaration.Is("lexical_declaration variable_declaration") ||
             list.Is("export_clause")) {
    for (const Node item : list.Children()) {
      const Node name = item.AnyChild({"alias", "name"});
      module.is_open |= !name.Is("identifier");
      module.names.emplace(name.text());
    }
  } else {
    module.is_open = true;
  }
}

// `object` is `exports` or `module.exports`.
void AddCommonExport(Node object, Module& module) {
  if (object.field() == "object") {
    module.is_open |= !object.parent().Is("member_expression");
    module.names.emplace(object.parent().Child("property").text());
    return;
  }
  const Node value = object.field() == "left" ? object.parent().Child("right") : Node();
  // An object that has a name too may gain members by that.
  module.is_open |= !value.Is("object") || !object.parent().parent().Is("expression_statement");
  for (const Node item : value.Children()) {
    const Node name =
        item.Is("shorthand_property_identifier") ? item : item.AnyChild({"key", "name"});
    module.is_open |= !name.Is("shorthand_property_identifier property_identifier");
    module.names.emplace(name.text());
  }
}

Module Read(const syntax::Tree& tree) {
  Module module;
  std::set<std::string_view> mentioned;  // Other than by being called.
  std::vector<Node> callees;
  for (const Node node : tree.root().Subtree()) {
    if (node.Is("export_statement")) AddExport(node, module);
    if (node.Is("function_declaration")) module.functions.emplace(node.Child("name").text(), node);
    if (node.Is("member_expression") && node.text() == "module.exports")
      AddCommonExport(node, module);
    if (!node.Is("identifier shorthand_property_identifier_pattern")) continue;
    if (node.text() == "exports") AddCommonExport(node, module);
    if (node.field() == "function") {
      callees.push_back(node);
    } else {
      mentioned.insert(node.text());
    }
  }
  module.is_open |= module.names.empty();
  for (const Node callee : callees) {
    if (mentioned.contains(callee.text())) continue;
    module.uses.push_back(
        {.members = {std::string(callee.text())}, .line = callee.line(), .may_be_global = true});
  }
  for (const syntax::Import& import : syntax::FindImports(tree)) {
    if (import.guarded || import.module.empty()) continue;
    module.uses.push_back({.module = import.module, .line = import.line});
    for (const syntax::ImportedName& name : import.names) {
      if (name.target.size() <= import.module.size()) continue;
      module.uses.push_back({import.module, {syntax::LastPart(name.target, '.')}, import.line});
    }
  }
  return module;
}

Location Locate(const FileTree& tree, std::string_view importer, std::string_view module) {
  constexpr const char* kEndings[] = {".js",  ".ts",  ".tsx",  ".jsx",  ".mjs", ".cjs",
                                      ".mts", ".cts", ".json", ".d.ts", ".vue"};
  if (!module.starts_with("./") && !module.starts_with("../")) return {};
  const std::string path =
      NormalPath(JoinPath(Parent(importer), module.substr(0, module.find_first_of("?#"))));
  if (HasComponent(path, "..")) return {};
  if (tree.Mode(path).value_or(FileMode::kFolder) != FileMode::kFolder) {
    return {Location::kFound, path};
  }
  // TypeScript's imports name the file that it will write.
  const bool is_output = syntax::IsOneOf(Extension(path), ".js .jsx .mjs .cjs");
  const std::string stem = is_output ? path.substr(0, path.rfind('.')) : path;
  for (const std::string& start : {stem, JoinPath(path, "index")}) {
    for (const char* ending : kEndings) {
      if (tree.Mode(start + ending)) return {Location::kFound, start + ending};
    }
  }
  // Bundlers know further endings, such as ".ios.js", and a folder may have a manifest.
  const auto next = std::ranges::lower_bound(tree.Paths(), stem + '.');
  if (tree.Mode(path) || (next != tree.Paths().end() && next->starts_with(stem + '.'))) return {};
  return {Location::kMissing, Extension(path).empty() ? path + ".js" : path};
}

void AddTargets(const Document& value, std::string_view text, std::vector<Use>& uses) {
  for (const Document& item : value.items) AddTargets(item, text, uses);
  if (!Contains(value.text, ".") || Contains(value.text, "*")) return;
  const std::string_view before = text.substr(0, text.find('"' + value.text + '"'));
  uses.push_back({.module = value.text.starts_with("./") ? value.text : "./" + value.text,
                  .line = static_cast<uint32_t>(std::ranges::count(before, '\n')) + 1});
}

std::vector<Use> ReadEntryPoints(std::string_view text) {
  const Document manifest = ParseJson(text).value_or(Document());
  std::vector<Use> uses;
  for (const char* key : {"main", "module", "types", "bin", "exports"}) {
    AddTargets(manifest[key], text, uses);
  }
  return uses;
}

}  // namespace

extern const references::Dialect kReferences = {.read = Read,
                                                .locate = Locate,
                                                .manifest = "package.json",
                                                .read_entry_points = ReadEntryPoints};

}  // namespace patchvet::node
