#include "syntax/imports.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet::python {
namespace {

using syntax::Import;
using syntax::IsOneOf;
using syntax::Node;

bool Mentions(Node node, std::string_view names) {
  return std::ranges::any_of(node.Subtree(), [&](Node part) {
    return part.kind() == "identifier" && IsOneOf(part.text(), names);
  });
}

bool CoversImportError(Node types) {
  return Mentions(types, "ImportError ModuleNotFoundError Exception BaseException");
}

bool Guards(Node statement, Node part) {
  if (statement.Is("try_statement")) {
    return std::ranges::any_of(statement.Children(), [](Node clause) {
      const Node caught = clause.FirstNamedChild();
      return clause.Is("except_clause") && (caught.Is("block") || CoversImportError(caught));
    });
  }
  if (statement.Is("with_statement")) {
    const Node managers = statement.FirstNamedChild();
    return Mentions(managers, "suppress raises") && CoversImportError(managers);
  }
  if (!statement.Is("if_statement") || part.field() == "condition") return false;
  const Node condition = statement.Child("condition");
  // Within a function, most conditions are ordinary logic that says nothing of what is installed.
  if (!statement.Enclosing("function_definition")) return !Mentions(condition, "__name__");
  return Mentions(condition, "TYPE_CHECKING sys os platform find_spec");
}

bool IsGuarded(Node node) {
  for (; node; node = node.parent()) {
    if (Guards(node.parent(), node)) return true;
  }
  return false;
}

std::string DottedName(Node node) {
  std::string name(node.text());
  std::erase_if(name, [](char c) { return Contains(" \t\r\n\\", {&c, 1}); });
  return name;
}

void ReadPlainImport(Node statement, std::vector<Import>& imports) {
  for (const Node item : statement.Children()) {
    const Node alias = item.Child("alias");
    const Node name = alias ? item.Child("name") : item;
    const std::string module = DottedName(name);
    const std::string package = module.substr(0, module.find('.'));
    imports.push_back({.module = module,
                       .node = name,
                       .guarded = IsGuarded(statement),
                       .names = {alias ? syntax::ImportedName{std::string(alias.text()), module}
                                       : syntax::ImportedName{package, package}}});
  }
}

void ReadFromImport(Node statement, std::vector<Import>& imports) {
  const Node source = statement.Child("module_name");
  Import import{.module = DottedName(source), .node = source, .guarded = IsGuarded(statement)};
  const std::string prefix = import.module.ends_with('.') ? import.module : import.module + '.';
  for (const Node item : statement.Children()) {
    if (item.Is("wildcard_import")) {
      import.names.push_back({"*", import.module});
    } else if (const Node alias = item.Child("alias")) {
      import.names.push_back({std::string(alias.text()), prefix + DottedName(item.Child("name"))});
    } else if (item != source) {
      import.names.push_back({DottedName(item), prefix + DottedName(item)});
    }
  }
  imports.push_back(std::move(import));
}

}  // namespace

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() == "import_statement") ReadPlainImport(node, imports);
  if (node.kind() == "import_from_statement") ReadFromImport(node, imports);
}

}  // namespace patchvet::python
