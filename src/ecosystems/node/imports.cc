#include "syntax/imports.h"

#include "syntax/expressions.h"

namespace patchvet::node {
namespace {

using syntax::Import;
using syntax::Node;

// "fs" and "node:fs" are one module.
std::string Target(const Import& import, std::string_view member = {}) {
  constexpr std::string_view kBuiltIn = "node:";
  std::string target = import.module.substr(import.module.starts_with(kBuiltIn) * kBuiltIn.size());
  if (!member.empty() && member != "default") target.append(".").append(member);
  return target;
}

void Bind(Import& import, Node local, std::string_view member = {}) {
  if (local.Is("identifier shorthand_property_identifier_pattern")) {
    import.names.push_back({std::string(local.text()), Target(import, member)});
  }
}

void ReadStatement(Node statement, std::vector<Import>& imports) {
  const Node clause = statement.FirstNamedChild();
  const Node source = (clause.Is("import_require_clause") ? clause : statement).Child("source");
  if (!source) return;
  Import import{.module = std::string(syntax::PlainString(source)),
                .node = source,
                .type_only = statement.FirstChild().NextSibling().kind() == "type"};
  if (clause.Is("import_clause import_require_clause")) {
    for (const Node part : clause.Children()) {
      Bind(import, part.Is("namespace_import") ? part.FirstNamedChild() : part);
      if (!part.Is("named_imports")) continue;
      for (const Node specifier : part.Children()) {
        const Node name = specifier.Child("name");
        const Node alias = specifier.Child("alias");
        Bind(import, alias ? alias : name, name.text());
      }
    }
  }
  imports.push_back(std::move(import));
}

bool IsGuarded(Node call) {
  if (call.parent().Child("property").text() == "catch") return true;
  for (Node node = call; node; node = node.parent()) {
    const Node parent = node.parent();
    if (parent.Is("try_statement") && parent.Child("handler")) return true;
    if (parent.Is("if_statement ternary_expression") && node.field() != "condition") return true;
  }
  return false;
}

void ReadCall(Node call, std::vector<Import>& imports) {
  const std::string_view callee = call.FirstChild().text();
  if (callee != "require" && callee != "import") return;
  const Node source = call.Child("arguments").FirstNamedChild();
  if (!source.Is("string")) return;
  Import import{.module = std::string(syntax::PlainString(source)),
                .node = source,
                .guarded = IsGuarded(call)};

  const Node value = call.parent().Is("await_expression") ? call.parent() : call;
  const Node name =
      value.parent().Is("variable_declarator") ? value.parent().Child("name") : Node();
  Bind(import, name);
  if (name.Is("object_pattern")) {
    for (const Node item : name.Children()) {
      if (item.Is("pair_pattern")) {
        Bind(import, item.Child("value"), item.Child("key").text());
      } else {
        Bind(import, item, item.text());
      }
    }
  }
  imports.push_back(std::move(import));
}

}  // namespace

void ReadImports(Node node, std::vector<Import>& imports) {
  const std::string_view kind = node.kind();
  if (kind == "import_statement" || kind == "export_statement") ReadStatement(node, imports);
  if (kind == "call_expression") ReadCall(node, imports);
}

}  // namespace patchvet::node
